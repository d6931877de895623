"""`byheart serve`: a proxy for OpenAI's chat API that recalls and records."""

import argparse
import asyncio
import gc
import os
import signal

from byheart.agent.hints import BUDGET
from byheart.agent.memory import Memory
from byheart.cli.screen import Screen
from byheart.errors import BadInput, extra
from byheart.server import guard


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--upstream", required=True, metavar="URL", help="a base URL: https://api.openai.com/v1"
    )
    parser.add_argument("--port", type=int, default=8642, help="0 takes a free one (default: 8642)")
    parser.add_argument(
        "--host", default="127.0.0.1", help="any but loopback needs a token in BYHEART_TOKEN"
    )
    parser.add_argument(
        "--budget", type=int, default=BUDGET, help=f"tokens to add at most (default: {BUDGET})"
    )
    parser.add_argument(
        "--model",
        metavar="vllm:MODEL@URL",
        help="what answers with adapters (default: this process)",
    )


def run(args: argparse.Namespace, screen: Screen) -> None:
    if not 0 <= args.port < 2**16:
        raise BadInput(f"A port is a number from 0 to 65535, not {args.port}.")
    asyncio.run(_serve(args, screen))


async def _serve(args: argparse.Namespace, screen: Screen) -> None:
    with extra("serve"):
        from byheart.server.proxy import serving
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    token = os.environ.get("BYHEART_TOKEN", "").strip() or None
    with Memory(args.home) as memory:
        server = serving(
            memory, args.upstream, args.host, args.port, token, args.budget, args.model
        )
        async with server as url:
            # What is loaded by now stays for good, so no request need wait while it is searched.
            gc.freeze()
            lines = [f"Use {url} as your client's base URL. Ctrl-C stops."]
            lines += [f"Send the token in the header {guard.TOKEN_HEADER}."] * bool(token)
            screen.result({"url": url}, "\n".join(lines))
            print(end="", flush=True)
            await stop.wait()
