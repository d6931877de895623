"""Calls written as text, and the check that a reply's calls are ones that its prompt allows."""

import ast
import json
import re
import threading
import warnings
from dataclasses import replace

from byheart import limits
from byheart.experience.messages import Call, shorten
from byheart.models.base import Prompt, Reply
from byheart.models.reader import whole_characters

_QUIET = threading.Lock()
"""Two threads that silence warnings at once can leave them silenced for good."""
_CALL = re.compile(r"([\w.-]+)\((.*)\)", re.DOTALL)
_WORD = re.compile(r"""'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?|([\w.$@-]++)(\s*=)?""")
_JSON_WORDS = {"true": "True", "false": "False", "null": "None"}


def reply_from(text: str, prompt: Prompt) -> Reply:
    """`text` as a call, if it starts as `str(call)` would for one of the prompt's tools."""
    names = {tool["function"]["name"] for tool in prompt.tools} | {c.name for c in prompt.legal}
    name, bracket, _ = text.partition("(")
    if prompt.schema is not None or not bracket or name not in names:
        return Reply(text)
    if call := parse_call(text):
        return Reply(calls=(call,))
    return Reply(text, unreadable=f"write the call as {name}(argument='value')")


def parse_call(text: str) -> Call | None:
    """The inverse of `str(call)`. It takes JSON values too, and evaluates nothing."""
    if len(text) > limits.REPLY or not (match := _CALL.fullmatch(text)):
        return None
    try:
        # Read as a dict, since an argument may be named `from` or `max-age`.
        with _QUIET, warnings.catch_warnings(action="ignore"):  # Of escapes such as `\d`.
            arguments = ast.literal_eval("{" + _WORD.sub(_in_dict, match[2]) + "}")
        arguments = limits.loads(json.dumps(arguments, allow_nan=False))
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError, OverflowError:
        return None
    return Call(match[1], whole_characters(arguments)) if isinstance(arguments, dict) else None


def _in_dict(word: re.Match[str]) -> str:
    return f"{word[1]!r}:" if word[2] else _JSON_WORDS.get(word[0], word[0])


def held_to(prompt: Prompt, reply: Reply) -> Reply:
    """`reply`, marked unreadable if it is empty or is not one of the legal calls."""
    if reply.unreadable:
        fault = reply.unreadable
    elif not reply.calls and not reply.text.strip():
        fault = "it is empty"
    elif prompt.legal and len(reply.calls) != 1:
        fault = f"it must make exactly one call, and made {len(reply.calls)}"
    elif prompt.legal and reply.calls[0] not in prompt.legal:
        fault = f"{shorten(str(reply.calls[0]), 120)} is not a legal call"
    else:
        return reply
    return replace(reply, calls=(), unreadable=fault)
