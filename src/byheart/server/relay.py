"""Carries a chat request upstream and its reply back, for the proxy and the wrapper alike.

It does no input or output itself. Whatever fails in byheart's part, the request goes through.
"""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from byheart import limits
from byheart.server.completions import (
    STREAM,
    Assembly,
    Events,
    Json,
    event_of,
    events_of,
    failure,
    without_role,
)
from byheart.server.conversations import Conversations
from byheart.server.exchange import Exchange
from byheart.server.recorder import complain
from byheart.store.quick_json import decoded, encoded

PATIENCE = 0.5
"""Seconds that a request waits for earlier turns to be written."""
NAME_HEADER = "X-Byheart-Id"
UNRECORDED = "a request went through as it was, and is not recorded"
# These describe one connection, or one encoding of the body.
_OWN_HEADERS = {
    "connection", "content-encoding", "content-length", "expect", "host", "keep-alive", "te",
    "proxy-authenticate", "proxy-authorization", "proxy-connection", "trailer", "transfer-encoding",
    "upgrade",
}  # fmt: skip

_JSON = ("Content-Type", "application/json")
_TOO_LARGE = f"The upstream sent more than {limits.RESPONSE // limits.MB} MB."
_CUT = "The upstream's stream ended before its reply did."

Headers = list[tuple[str, str]]


@dataclass(slots=True)
class Answer:
    status: int
    headers: Headers
    body: bytes | AsyncIterator[bytes]


Ask = Callable[[bytes], Awaitable[Answer]]
"""Sends a body upstream. The answer's body comes back unread."""
Block = Callable[..., Awaitable[Any]]
"""Calls a function that blocks, with its arguments."""


async def at_once(function: Callable[..., Any], /, *arguments: Any) -> Any:
    return function(*arguments)


def refusal(status: int, message: str) -> Answer:
    """byheart's own error, in the shape that OpenAI's clients read."""
    return Answer(status, [_JSON], encoded(failure(message, "byheart_error")))


async def _received(answer: Answer) -> Answer:
    """`answer`, read to its end unless it is a stream of events."""
    kinds = (value for name, value in answer.headers if name.lower() == "content-type")
    if isinstance(answer.body, bytes) or (answer.status == 200 and STREAM in next(kinds, "")):
        return answer
    body = bytearray()
    async for chunk in answer.body:
        body += chunk
        if len(body) > limits.RESPONSE:
            return refusal(502, _TOO_LARGE)
    return Answer(answer.status, answer.headers, bytes(body))


def forwarded(headers: Iterable[tuple[str, str]], *dropped: str) -> Headers:
    return [
        (name, value)
        for name, value in headers
        if (lower := name.lower()) not in _OWN_HEADERS and lower not in dropped
    ]


@dataclass(frozen=True, slots=True)
class Relay:
    conversations: Conversations
    block: Block
    read: Block
    """The same, for reading the store."""
    scope: str | None = None
    """Of requests that name none."""
    waits: bool = False
    """Whether a reply is stored before it is handed over."""

    async def chat(self, body: bytes, ask: Ask) -> Answer:
        try:
            exchange = Exchange(self.conversations, body, self.scope)
            await self._prepare(exchange)
        except Exception as error:
            complain(UNRECORDED, error)
            return await _received(await ask(body))
        answer = await (
            self._own(exchange, exchange.own) if exchange.own else self._ask(exchange, ask)
        )
        if answer.status == 200:
            answer.headers.append((NAME_HEADER, exchange.name))
        return answer

    async def _prepare(self, exchange: Exchange) -> None:
        if self.conversations.should_wait(exchange.scope, exchange.marks.replies):
            await self.block(self.conversations.recorder.flush, PATIENCE)
        await self.read(exchange.recall)
        await (self.block if exchange.is_slow else at_once)(exchange.prepare)

    async def _own(self, exchange: Exchange, completion: Json) -> Answer:
        await self._record(exchange, completion)
        if exchange.streams:
            return Answer(
                200, [("Content-Type", STREAM)], events_of(completion, exchange.with_usage)
            )
        return Answer(200, [_JSON], encoded(completion))

    async def _ask(self, exchange: Exchange, ask: Ask) -> Answer:
        answer = await _received(await ask(exchange.body))
        # The hints may be what overflowed the context, or a skill what the server cannot read.
        if answer.status in (400, 413, 422) and exchange.give_up():
            answer = await _received(await ask(exchange.body))
        if answer.status != 200:
            return answer
        if not isinstance(answer.body, bytes):
            answer.body = self._streamed(exchange, answer.body, ask)
            return answer
        try:
            completion = decoded(answer.body)
            calls_skill = exchange.calls_skill(completion)
        except Exception as error:
            complain("the upstream's reply is no chat completion", error)
            return answer
        if calls_skill:
            if not (completion := await self._expanded(exchange, completion)):
                return await self._ask(exchange, ask)
            answer.body = encoded(completion)
        await self._record(exchange, completion)
        return answer

    async def _streamed(
        self, exchange: Exchange, chunks: AsyncIterator[bytes], ask: Ask
    ) -> AsyncGenerator[bytes]:
        """Events pass as they come, but a call is held back while it might be a skill's."""
        events, assembly = Events(), Assembly()
        held: list[bytes] = []
        size = 0
        try:
            async for chunk in chunks:
                if (size := size + len(chunk)) > limits.RESPONSE:
                    yield event_of(failure(_TOO_LARGE, "upstream_error"))
                    return
                passed: list[bytes] = []
                for event in events.feed(chunk):
                    assembly.add(event)
                    holds = assembly.done or (assembly.calling and exchange.skills)
                    (held if holds else passed).append(event)
                if passed:
                    yield b"".join(passed)
                if assembly.done:
                    break
        except BaseException:
            # Many a client hangs up once it has the reply, without waiting for the stream's end.
            if not held and (whole := assembly.completion()):
                await self._record(exchange, whole)
            raise
        assembly.add(rest := bytes(events.rest))
        if assembly.is_cut:
            # A client would take the half that it has for the whole.
            yield event_of(failure(_CUT, "upstream_error"))
            return
        ending, completion = b"".join([*held, rest]), assembly.completion()
        if completion and exchange.calls_skill(completion):
            if not (completion := await self._expanded(exchange, completion)):
                again = await self._ask(exchange, ask)
                if isinstance(again.body, bytes):
                    said = again.body.decode(errors="replace")
                    yield event_of(failure(f"Status {again.status}: {said}", "upstream_error"))
                else:
                    async for chunk in again.body:
                        yield without_role(chunk) if assembly.named_role else chunk
                return
            choice = completion["choices"][0]
            unsent = assembly.unsent() | {"tool_calls": choice["message"]["tool_calls"]}
            remainder = completion | {"choices": [choice | {"message": unsent}]}
            ending = events_of(remainder, exchange.with_usage)
        if completion:
            await self._record(exchange, completion)
        yield ending
        # A connection can be used again only once it has been read to its end.
        async for chunk in chunks:
            yield chunk

    async def _expanded(self, exchange: Exchange, completion: Json) -> Json | None:
        """None where the model must be asked again, without skills."""
        expanded: Json | None = None
        try:
            expanded = await self.block(exchange.expanded, completion)
        except Exception as error:
            complain("a skill could not be started", error)
        if expanded is None:
            exchange.give_up()
        return expanded

    async def _record(self, exchange: Exchange, completion: Json) -> None:
        try:
            exchange.record(completion)
        except Exception as error:
            complain("a reply was not recorded", error)
        if self.waits or exchange.notes:
            await self.block(self.conversations.recorder.flush, 4 * PATIENCE)
