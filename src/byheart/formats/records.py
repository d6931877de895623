"""Streams the JSON values of a file: one to a line, pretty-printed, or the items of an array."""

import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TextIO

from pydantic_core import from_json

from byheart import limits
from byheart.errors import BadInput
from byheart.formats.shapes import DECODER, is_message

_CHUNK = 1 << 16
_DAMAGE = (EOFError, UnicodeError, gzip.BadGzipFile, lzma.LZMAError, zlib.error)
_GAP = re.compile(r"[\s,\ufeff]*")
_PRETTY = re.compile(r"[{\[][ \t]*\n([ \t]*)")


class Record(NamedTuple):
    line: int
    """Where it starts."""
    value: Any
    """A `BadInput` stands for what is no JSON."""
    length: int = 0


def records(file: io.BufferedReader) -> Iterator[Record]:
    stream: Any = file
    if file.peek().startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=file)
    elif file.peek().startswith(b"\xfd7zXZ\0"):
        stream = lzma.LZMAFile(file)  # noqa: SIM115 (closed with the text below)
    try:
        encoding = json.detect_encoding(stream.peek(4)[:4])
    except _DAMAGE as error:
        raise BadInput(f"the file is damaged ({error})") from error
    with io.TextIOWrapper(stream, encoding, errors="surrogateescape") as text:
        yield from _Scanner(text)


class _Scanner:
    """A window on the text, which holds little more than the record being read."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.text = ""
        self.at = 0
        self.line = 1
        self.damage: Exception | None = None

    def __iter__(self) -> Iterator[Record]:
        array = None  # The line on which the open array began.
        while first := self._skip_gap():
            line = self.line
            if first == "]" and array:
                array = None
                self._advance(1)
            elif first == "[" and not array and self._opens_records():
                array = line
                self._advance(1)
            elif first not in "{[" and not array:
                self._skip_line()
                yield Record(line, BadInput("not valid JSON here: a record must be an object"))
            elif not array and (record := self._whole_line()):
                yield record
            else:
                try:
                    value, length = self._decode(0)
                    self._advance(length)
                except BadInput as error:
                    value, length = error, 0
                    self._skip_record()
                    if line == array:
                        array, value = None, BadInput(f"{error}; the rest of the line is left out")
                yield Record(line, value, length)
        if self.damage:
            yield Record(self.line, BadInput(f"the file is damaged from here on ({self.damage})"))
        elif array:
            unclosed = BadInput(f"the array that began on line {array} is never closed")
            yield Record(self.line, unclosed)

    def _whole_line(self) -> Record | None:
        """The usual record, a line of strict JSON, which pydantic parses twice as fast."""
        if self.at and self.text[self.at - 1] != "\n":
            return None
        if (end := self.text.find("\n", self.at, self.at + limits.RECORD)) < 0:
            return None
        try:
            value = from_json(self.text[self.at : end], allow_inf_nan=False, cache_strings="keys")
        except ValueError, TypeError:  # The second is for bytes that were not text.
            return None
        record = Record(self.line, value, end - self.at)
        self.at = end
        return record

    def _opens_records(self) -> bool:
        """Whether the array here holds records, rather than the messages of one conversation."""
        if len(self.text) - self.at < 256:
            self._read_more()
        inside = self._end_of_gap(self.at + 1)
        if not self.text.startswith(("{", "[", "]"), inside):
            return False
        with suppress(BadInput):
            return not is_message(self._decode(inside - self.at)[0])
        return True

    def _decode(self, offset: int) -> tuple[Any, int]:
        """The value `offset` characters ahead, and how far ahead it ends."""
        while True:
            try:
                value, end = DECODER.raw_decode(self.text, self.at + offset)
                self.text[self.at : end].encode()  # Fails on bytes that were not text.
            except json.JSONDecodeError as error:
                # The window may end in the middle of a string, or of a word such as `false`.
                if error.msg.startswith("Unterminated") or error.pos > len(self.text) - 10:
                    _check_length(len(self.text) - self.at)
                    if self._read_more():
                        continue
                raise BadInput(self._describe(error)) from None
            except UnicodeEncodeError:
                raise BadInput("this is not UTF-8 text; save the file as UTF-8") from None
            except RecursionError:
                raise BadInput(limits.TOO_DEEP) from None
            except ValueError:
                raise BadInput("a number has too many digits") from None
            _check_length(end - self.at)
            return value, end - self.at

    def _describe(self, error: json.JSONDecodeError) -> str:
        reason = f"not valid JSON: {error.msg.removesuffix(' at').removesuffix(' starting')}"
        below = self.text.count("\n", self.at, error.pos)
        if below and _PRETTY.match(self.text, self.at):
            return f"{reason} on line {self.line + below}"
        if below or self.text[error.pos : error.pos + 1] in "\n":
            return "not valid JSON: the line is cut short"
        return f"{reason} at character {error.pos - self.at + 1}"

    def _skip_record(self) -> None:
        """Pass the line, and if the record is pretty-printed, its indented lines and its end."""
        pretty = _PRETTY.match(self.text, self.at)
        self._skip_line()
        if pretty and pretty[1]:
            while self.text.startswith((pretty[1], "\n"), self.at):
                self._skip_line()
            if self._skip_gap() == {"{": "}", "[": "]"}[pretty[0][0]]:
                self._advance(1)

    def _skip_line(self) -> None:
        while (end := self.text.find("\n", self.at)) < 0:
            self.at = len(self.text)
            if not self._read_more():
                return
        self._advance(end + 1 - self.at)
        if self.at == len(self.text):
            self._read_more()

    def _skip_gap(self) -> str:
        """Move to the next character that means something, and return it."""
        while True:
            self._advance(self._end_of_gap(self.at) - self.at)
            if self.at < len(self.text) or not self._read_more():
                return self.text[self.at : self.at + 1]

    def _end_of_gap(self, start: int) -> int:
        gap = _GAP.match(self.text, start)
        return gap.end() if gap else start

    def _advance(self, length: int) -> None:
        self.line += self.text.count("\n", self.at, self.at + length)
        self.at += length

    def _read_more(self) -> bool:
        """Drop what has been passed, and at least double the rest, so that retries stay linear."""
        pieces = [self.text[self.at :]]
        wanted = max(_CHUNK, len(pieces[0]))
        try:
            while wanted > 0 and not self.damage and (piece := self.stream.readline(16 * _CHUNK)):
                pieces.append(piece)
                wanted -= len(piece)
        except _DAMAGE as error:
            self.damage = error
        if len(pieces) > 1:
            self.text, self.at = "".join(pieces), 0
        return len(pieces) > 1


def _check_length(characters: int) -> None:
    limits.check_length("a record", characters, limits.RECORD)
