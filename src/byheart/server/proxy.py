"""The proxy: chat completions go through the relay, and the rest of /v1 straight upstream."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from yarl import URL

from byheart import limits
from byheart.agent.hints import BUDGET
from byheart.agent.memory import Memory
from byheart.errors import BadInput, StoreError
from byheart.experience.episode import Episode
from byheart.server import guard
from byheart.server.completions import Json
from byheart.server.conversations import Conversations
from byheart.server.relay import Answer, Relay, at_once, forwarded, refusal
from byheart.store.quick_json import decoded

THREADS = 64
"""So that requests which wait for a local model leave room for others."""
SILENCE = 900
"""Seconds for which the upstream may send nothing."""
GRACE = 20
"""Seconds that open requests get to finish at shutdown."""
_FEEDBACK = ("id", "success", "reward", "correction")


@asynccontextmanager
async def serving(
    memory: Memory,
    upstream: str,
    host: str = "127.0.0.1",
    port: int = 0,
    token: str | None = None,
    budget: int = BUDGET,
    model: str | None = None,
) -> AsyncIterator[str]:
    """Serve inside the block, which is given the base URL. After it, every turn is stored."""
    guard.check_upstream(upstream)
    guard.check_listening(host, token)
    conversations = Conversations(memory, budget, model)
    async with AsyncExitStack() as stack:
        stack.callback(conversations.recorder.flush)
        threads = stack.enter_context(ThreadPoolExecutor(THREADS, "byheart"))
        loop = asyncio.get_running_loop()
        block = partial(loop.run_in_executor, threads)
        # Reading SQLite waits for no one, and takes less time than handing it to a thread.
        relay = Relay(conversations, block, block if memory.store.shared else at_once)
        base = URL(upstream.rstrip("/"))
        session = await stack.enter_async_context(_session(base))
        proxy = _Proxy(relay, session, str(base).rstrip("/"), token)
        # A client that hangs up stops the upstream's work too.
        server = web.Server(
            proxy.handle,
            request_factory=partial(web.BaseRequest, loop=loop, client_max_size=limits.REQUEST),
            access_log=None,
            handler_cancellation=True,
        )
        runner = web.ServerRunner(server, shutdown_timeout=GRACE)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, host, port, backlog=1024).start()
        address, port = runner.addresses[0][:2]
        yield str(URL.build(scheme="http", host=address, port=port, path="/v1"))


def _session(base: URL) -> aiohttp.ClientSession:
    direct = guard.is_loopback(base.host or "") or proxy_bypass(base.host or "")
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=30, sock_read=SILENCE),
        proxy=None if direct else getproxies().get(base.scheme),
    )


class _Proxy:
    def __init__(
        self, relay: Relay, session: aiohttp.ClientSession, upstream: str, token: str | None
    ) -> None:
        self._relay = relay
        self._session = session
        self._upstream = upstream
        self._token = token

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if refused := guard.refusal(request.headers, self._token):
            return _error(*refused)
        path = request.path
        if not path.startswith("/v1/") or ".." in path.replace("\\", "/").split("/"):
            return _error(404, "This proxy serves paths under /v1. End the base URL in /v1.")
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            request.writer.output_size = 0
        opened: list[aiohttp.ClientResponse] = []
        ask = partial(self._ask, request, opened.append)
        try:
            match request.method, path:
                case "POST", "/v1/feedback":
                    return await self._feedback(await _body(request))
                case "POST", "/v1/chat/completions":
                    answer = await self._relay.chat(await _body(request), ask)
                case _:
                    answer = await ask(request.content if request.body_exists else None, False)
            return await _respond(request, answer)
        except web.HTTPRequestEntityTooLarge:
            return _error(413, f"A request may be at most {limits.REQUEST // limits.MB} MB.")
        except TimeoutError:
            return _error(504, f"The upstream {self._upstream} did not answer in time.")
        except aiohttp.ClientError as error:
            # The text of some of these holds the query, which may hold a key.
            cause = error if isinstance(error, OSError) else type(error).__name__
            return _error(502, f"The upstream {self._upstream} failed: {cause}")
        finally:
            for response in opened:
                response.release()

    async def _ask(
        self,
        request: web.BaseRequest,
        keep: Callable[[aiohttp.ClientResponse], None],
        body: bytes | aiohttp.StreamReader | None,
        is_chat: bool = True,
    ) -> Answer:
        headers = forwarded(request.headers.items(), "accept-encoding", guard.TOKEN_HEADER.lower())
        if not is_chat and request.content_length and "Content-Encoding" not in request.headers:
            headers.append(("Content-Length", str(request.content_length)))
        url = URL(self._upstream + request.rel_url.raw_path_qs.removeprefix("/v1"), encoded=True)
        response = await self._session.request(
            request.method, url, data=body, headers=headers, allow_redirects=False
        )
        keep(response)
        chunks = response.content.iter_any()
        return Answer(response.status, forwarded(response.headers.items()), chunks)

    async def _feedback(self, body: bytes) -> web.Response:
        try:
            limits.check_depth(given := decoded(body))
        except ValueError, RecursionError:
            given = None
        if not isinstance(given, dict) or not isinstance(given.get("id"), str):
            return _error(400, 'Feedback is a JSON object with the response\'s "id".')
        if unknown := [name for name in given if name not in _FEEDBACK]:
            return _error(400, f"Feedback takes {', '.join(_FEEDBACK)}, and not {unknown[0]!r}.")
        try:
            episode = await self._relay.block(self._store_feedback, given)
        except (BadInput, UnicodeError) as error:
            return _error(400, str(error))
        except StoreError as error:
            return _error(503, str(error))
        outcome = {"episode": episode.id, "success": episode.success, "reward": episode.reward}
        return web.json_response(outcome)

    def _store_feedback(self, given: Json) -> Episode:
        self._relay.conversations.recorder.flush()
        return self._relay.conversations.memory.feedback(**given)


async def _body(request: web.BaseRequest) -> bytes:
    if (size := request.content_length or 0) > limits.REQUEST:
        raise web.HTTPRequestEntityTooLarge(limits.REQUEST, size)
    return await request.read()


async def _respond(request: web.BaseRequest, answer: Answer) -> web.StreamResponse:
    if isinstance(answer.body, bytes):
        return _whole(answer)
    response = web.StreamResponse(status=answer.status, headers=answer.headers)
    try:
        await response.prepare(request)
        async for chunk in answer.body:
            await response.write(chunk)
    except aiohttp.ClientError, OSError:
        # A stream that broke must not look as if it had ended.
        if request.transport:
            request.transport.close()
    finally:
        if isinstance(answer.body, AsyncGenerator):
            await answer.body.aclose()
    return response


def _error(status: int, message: str) -> web.Response:
    return _whole(refusal(status, message))


def _whole(answer: Answer) -> web.Response:
    return web.Response(status=answer.status, headers=answer.headers, body=answer.body)
