"""Any server that speaks OpenAI's chat completions."""

import os
import re
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from byheart import limits
from byheart.errors import BadInput, ModelError
from byheart.experience.episode import Usage
from byheart.experience.messages import Call, Message, as_text, estimate_tokens, shorten, text_of
from byheart.models.base import Prompt, Reply
from byheart.models.calls import held_to, reply_from
from byheart.models.instructions import about_legal, about_schema, with_note
from byheart.models.reader import TOO_LONG, whole_characters, without_thoughts

_OPENAI = "https://api.openai.com/v1"
BROKEN_OFF = ("error", "abort", "aborted", "insufficient_system_resource")
"""The `finish_reason` of a reply that failed half-way: at OpenRouter, vLLM and DeepSeek."""
_REASONING_ROOM = 8192
"""Hidden reasoning counts against a limit on tokens, and would leave none for a short reply."""
# Each is a help that not every server takes, and the reply is checked without it anyway.
_OPTIONAL = ("parallel_tool_calls", "tool_choice", "response_format", "max_completion_tokens")


class Endpoint:
    takes_adapters = False

    def __init__(self, spec: str, *, timeout: float = 300, retries: int = 5) -> None:
        """`spec` is NAME or NAME@URL."""
        self._model, *url = re.split(r"@(?=\w+://)", spec, maxsplit=1)
        if not self._model.strip() or "://" in self._model:
            raise BadInput("Name the model, as in openai:NAME or openai:NAME@URL.")
        self.name = f"openai:{spec}"
        usual = os.environ.get("OPENAI_BASE_URL") or _OPENAI
        self._url = _checked(url[0]) if url else usual
        self._origin = _origin(self._url)
        self._is_usual = self._origin == _origin(usual)
        self._key = os.environ.get("OPENAI_API_KEY", "").strip() if self._is_usual else ""
        self.timeout, self.retries = timeout, retries
        self._refused: set[str] = set()
        self._reasons = False

    def complete(self, prompt: Prompt) -> Reply:
        reply, starved = self._ask(prompt)
        if starved and prompt.max_tokens and not self._reasons:
            self._reasons = True
            again, _ = self._ask(prompt)
            reply = Reply(again.text, again.calls, reply.usage + again.usage, again.unreadable)
        return held_to(prompt, reply)

    def _ask(self, prompt: Prompt) -> tuple[Reply, bool]:
        """The reply, and whether reasoning used up its tokens."""
        request = self._request(prompt)
        body = self._post(request)
        try:
            return _reply(whole_characters(limits.loads(body)), request, prompt)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise self._error(f"did not send a chat completion: {body}") from error

    def _request(self, prompt: Prompt) -> dict[str, Any]:
        # No temperature: reasoning models refuse any but their own.
        request: dict[str, Any] = {"model": self._model, "messages": list(prompt.messages)}
        if prompt.tools:
            request["tools"] = list(prompt.tools)
        if prompt.legal:
            request["messages"] = with_note(prompt.messages, about_legal(prompt.legal))
            if prompt.tools:
                request |= {"tool_choice": "required", "parallel_tool_calls": False}
        elif prompt.schema is not None:
            # Many servers enforce a schema without showing it to the model.
            request["messages"] = with_note(prompt.messages, about_schema(prompt.schema))
            shape = {"name": "reply", "schema": prompt.schema}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        if prompt.max_tokens:
            request["max_completion_tokens"] = prompt.max_tokens + self._reasons * _REASONING_ROOM
        return request

    def _post(self, request: dict[str, Any]) -> str:
        import openai

        request = whole_characters(request)
        while True:
            sent = {key: value for key, value in request.items() if key not in self._refused}
            if "max_completion_tokens" in request.keys() - sent.keys():
                sent["max_tokens"] = request["max_completion_tokens"]
            try:
                create = self._client.chat.completions.with_raw_response.create
                return str(create(**sent, extra_headers=self._withheld).text)
            except openai.APIStatusError as error:
                said, status = error.response.text, error.status_code
                refused = {key for key in _OPTIONAL if key in sent and key in said}
                if refused and status in (400, 422):
                    self._refused |= refused
                    continue
                if status in (401, 403) and not self._key:
                    said = f"{self._why_no_key()} {said}"
                raise self._error(f"answered {status}: {said}") from None
            except openai.APITimeoutError:
                raise self._too_slow() from None
            except openai.APIConnectionError as error:
                raise self._error(f"could not be reached: {error.__cause__}") from None

    @cached_property
    def _client(self) -> Any:
        import openai

        if self._origin == _origin(_OPENAI) and not self._key:
            raise self._error(f"needs a key. {self._why_no_key()}")
        if not (self._key.isascii() and self._key.isprintable()):
            raise BadInput("OPENAI_API_KEY holds a character that no key has.")
        return openai.OpenAI(
            api_key=self._key or "none",
            base_url=self._url,
            timeout=openai.Timeout(self.timeout, connect=min(self.timeout, 10)),
            max_retries=self.retries,
            http_client=openai.DefaultHttpxClient(event_hooks={"response": [self._bound]}),
        )

    def _bound(self, response: Any) -> None:
        """The SDK's timeout is for each read, so a server that trickles would never meet it."""
        chunks, end = response.iter_bytes, time.monotonic() + self.timeout

        def bounded() -> Iterator[bytes]:
            size = 0
            for chunk in chunks():
                if (size := size + len(chunk)) > limits.RESPONSE:
                    raise self._error(f"sent more than {limits.RESPONSE // limits.MB} MB.")
                if time.monotonic() > end:
                    raise self._too_slow()
                yield chunk

        response.iter_bytes = bounded

    def _too_slow(self) -> ModelError:
        return self._error(f"did not answer within {self.timeout:g} s.")

    @cached_property
    def _withheld(self) -> dict[str, Any]:
        """Headers that the SDK takes from the environment, where they are for another server."""
        from openai import omit

        if self._is_usual:
            return {}
        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
        names = [line.partition(":")[0].strip() for line in custom if ":" in line]
        return dict.fromkeys(
            [*names, "Authorization", "OpenAI-Organization", "OpenAI-Project"], omit
        )

    def _why_no_key(self) -> str:
        if self._is_usual:
            return "Set OPENAI_API_KEY."
        return f"To send it OPENAI_API_KEY, set OPENAI_BASE_URL={self._url}"

    def _error(self, what: str) -> ModelError:
        what = what.replace(self._key, "[key]") if self._key else what
        return ModelError(f"{self._model} at {self._origin} {shorten(what, 500)}")


def _checked(url: str) -> str:
    """A model's name is stored and shown, so its URL may have no room for a secret."""
    if not url.startswith(("http://", "https://")) or any(mark in url for mark in "@?#"):
        raise BadInput(
            "A model's URL must be http or https, with no user, password or query. "
            "Give a key in OPENAI_API_KEY, and its server in OPENAI_BASE_URL."
        )
    return url


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url)
        port = f":{parts.port}" if parts.port else ""
    except ValueError as error:
        raise BadInput(f"The model's URL cannot be read: {error}") from None
    if not parts.hostname:
        raise BadInput("The model's URL names no host. Write it as http://HOST:PORT/v1")
    return f"{parts.scheme}://{parts.hostname}{port}"


def _reply(body: dict[str, Any], request: dict[str, Any], prompt: Prompt) -> tuple[Reply, bool]:
    choice, counts = body["choices"][0], body.get("usage") or {}
    message: Message = choice["message"]
    too_long = len(text := text_of(message)) > limits.REPLY
    text = "" if too_long else without_thoughts(text)
    entries = message.get("tool_calls") or ()
    calls = tuple(call for entry in entries if (call := _call(entry)))
    # Where a server does not count, a budget must still run out.
    usage = Usage(
        1,
        int(counts.get("prompt_tokens") or estimate_tokens(as_text(request))),
        int(counts.get("completion_tokens") or estimate_tokens(as_text(message))),
    )
    cut = choice.get("finish_reason") == "length"
    fault = None
    if too_long:
        fault = TOO_LONG
    elif choice.get("finish_reason") in BROKEN_OFF:
        fault = "the server broke it off"
    elif message.get("refusal") or choice.get("finish_reason") == "content_filter":
        fault = f"the model declined ({shorten(message.get('refusal') or 'content filter', 200)})"
    # Only prose that was cut where the caller asked is of any use.
    elif cut and (entries or not text or prompt.schema is not None or not prompt.max_tokens):
        fault = "it was cut off at the limit on tokens"
    elif len(calls) < len(entries):
        fault = "the arguments of a call are not a JSON object"
    elif prompt.legal and not calls:
        # The legal calls are shown as text, and a model may answer in kind.
        calls = reply_from(text.strip("`\n "), prompt).calls
        text = "" if calls else text
    reasoned = (counts.get("completion_tokens_details") or {}).get("reasoning_tokens")
    return Reply(text, calls, usage, fault), cut and bool(reasoned or not (text or entries))


def _call(entry: dict[str, Any]) -> Call | None:
    function = entry["function"]
    if not isinstance(function["name"], str):
        raise TypeError("a call has no name")
    try:
        # Some servers send the arguments already parsed, and none as an empty string.
        arguments = limits.loads(as_text(function.get("arguments") or {}))
    except ValueError:
        return None
    if not isinstance(arguments, dict):
        return None
    return Call(function["name"], whole_characters(arguments), str(entry.get("id") or ""))
