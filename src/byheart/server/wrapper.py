"""`byheart.wrap`: the proxy's work, done inside an `openai` client.

The copy of the client sends through an HTTP client that hands chat requests to the relay. So
`create`, `parse`, `stream`, raw responses, retries and errors all stay the SDK's own.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator
from datetime import timedelta
from importlib import import_module
from typing import Any, cast

import openai

from byheart import limits
from byheart.agent.hints import BUDGET
from byheart.agent.memory import Memory
from byheart.errors import BadInput
from byheart.experience.episode import check_label
from byheart.models.base import Model
from byheart.server.conversations import Conversations
from byheart.server.recorder import complain
from byheart.server.relay import UNRECORDED, Answer, Block, Relay, at_once, forwarded


def wrap[Client: openai.OpenAI | openai.AsyncOpenAI](
    client: Client,
    memory: Memory,
    *,
    scope: str | None = None,
    budget: int = BUDGET,
    model: str | Model | None = None,
) -> Client:
    """A copy of `client` whose chat completions recall from `memory`, and are recorded in it.

    A request's `user` is its scope, or else `scope`. Give feedback with
    `memory.feedback(response.id, ...)`. `model` answers with adapters, in place of this process.
    """
    if not isinstance(client, openai.OpenAI | openai.AsyncOpenAI):
        raise BadInput(f"wrap takes an OpenAI or AsyncOpenAI client, not {type(client).__name__}.")
    if not isinstance(memory, Memory):
        raise BadInput(f"wrap takes a byheart.Memory, not {type(memory).__name__}.")
    check_label("scope", scope)
    limits.check_episode((), (), scope, None)
    is_async = isinstance(client, openai.AsyncOpenAI)
    block: Block = asyncio.to_thread if is_async else at_once
    relay = Relay(Conversations(memory, budget, model), block, block, scope, waits=True)
    sender = (_Async if is_async else _Sync)(client._client, relay)
    return cast(Client, client.copy(http_client=sender.outer))


class _Async:
    client, close = "AsyncClient", "aclose"

    def __init__(self, inner: Any, relay: Relay) -> None:
        # Wrapping a wrapped client must not recall and record twice.
        self._inner = inner = getattr(inner, "byheart_inner", inner)
        self._relay = relay
        # The SDK takes clients of httpx2 and of httpx, whose objects do not mix.
        self._http = import_module(type(inner.base_url).__module__.partition(".")[0])
        self.outer = getattr(self._http, self.client)(transport=self._http.BaseTransport())
        vars(self.outer).update(
            {self.close: getattr(inner, self.close)},
            send=self.send, build_request=inner.build_request, byheart_inner=inner,
        )  # fmt: skip

    def send(self, request: Any, **options: Any) -> Any:
        return self._send(request, options)

    async def _send(self, request: Any, options: dict[str, Any]) -> Any:
        is_chat = request.method == "POST" and request.url.path.endswith("/chat/completions")
        if is_chat and len(request.content) > limits.REQUEST:
            is_chat, size = False, limits.REQUEST // limits.MB
            complain(UNRECORDED, BadInput(f"a request may be at most {size} MB"))
        if not is_chat:
            return await self._result(self._inner.send(request, **options))
        opened, start = [], time.monotonic()

        async def ask(body: bytes) -> Answer:
            sent = self._http.Request(
                "POST",
                request.url,
                content=body,
                headers=request.headers,
                extensions=request.extensions,
            )
            sent.headers["Content-Length"] = str(len(body))
            response = await self._result(self._inner.send(sent, **options | {"stream": True}))
            opened.append(response)
            headers = forwarded(response.headers.multi_items())
            return Answer(response.status_code, headers, self._chunks(response))

        async def close() -> None:
            for response in opened:
                await self._result(getattr(response, self.close)())

        try:
            answer = await self._relay.chat(request.content, ask)
        except BaseException:
            await close()
            raise
        body = answer.body
        if isinstance(body, bytes):
            await close()  # One that was too large has not been read to its end.
            stream = self._http.ByteStream(body)
        else:
            stream = self._stream(body, close)
        headers = [(name.encode(), value.encode()) for name, value in answer.headers]
        response = self._http.Response(
            answer.status, headers=headers, stream=stream, request=request
        )
        response.elapsed = timedelta(seconds=time.monotonic() - start)
        if not options.get("stream"):
            await self._read(response)
        return response

    def _stream(self, chunks: AsyncIterator[bytes], close: Callable[[], Awaitable[None]]) -> Any:
        class Stream(self._http.SyncByteStream, self._http.AsyncByteStream):  # type: ignore[name-defined,misc]
            def __aiter__(self) -> AsyncIterator[bytes]:
                return chunks

            def __iter__(self) -> Iterator[bytes]:
                while (chunk := _finished(anext(chunks, None))) is not None:
                    yield chunk

            async def aclose(self) -> None:
                await close()
                # Another thread or task may close a stream that is being read.
                if isinstance(chunks, AsyncGenerator) and not getattr(chunks, "ag_running", False):
                    await chunks.aclose()

            def close(self) -> None:
                _finished(self.aclose())

        return Stream()

    async def _result(self, call: Any) -> Any:
        return await call

    async def _read(self, response: Any) -> None:
        await response.aread()

    def _chunks(self, response: Any) -> AsyncIterator[bytes]:
        chunks: AsyncIterator[bytes] = response.aiter_bytes()
        return chunks


class _Sync(_Async):
    """The same steps with calls that block, so that none ever waits and no event loop is needed."""

    client, close = "Client", "close"

    def send(self, request: Any, **options: Any) -> Any:
        return _finished(self._send(request, options))

    async def _result(self, call: Any) -> Any:
        return call

    async def _read(self, response: Any) -> None:
        response.read()

    async def _chunks(self, response: Any) -> AsyncIterator[bytes]:
        for chunk in response.iter_bytes():
            yield chunk


def _finished[T](steps: Awaitable[T]) -> T:
    try:
        next(steps.__await__())
    except StopIteration as end:
        return cast(T, end.value)
    raise AssertionError("a blocking client has nothing to wait for")
