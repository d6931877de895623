"""Holds many slow streams open through `byheart serve`, while a new version goes live.

    python benchmarks/soak.py [--streams 100] [--seconds 600]

Each client holds conversations of three turns with a stub on loopback, and gives feedback on each.
Half-way, `byheart approve` makes a lesson live. It fails unless every reply came whole, every
conversation was stored as it was held, and every request after the approval carried the lesson.
"""

import argparse
import asyncio
import json
import random
import signal
import sys
import time
from collections import Counter
from hashlib import sha256
from itertools import count
from statistics import median
from subprocess import PIPE
from tempfile import TemporaryDirectory

import aiohttp
import psutil
from aiohttp import web
from proxy import SYSTEM, TOOLS, fill, question

from byheart import Memory
from byheart.gate.versions import Lesson

TURNS, USERS = 3, 100
LESSON = Lesson(text="Say when the loan is due.")
BYHEART = (sys.executable, "-m", "byheart")


def pieces(asked, events):
    """A reply that belongs to its question alone, some 5 tokens to an event."""
    return [f" word {sha256(f'{asked}{n}'.encode()).hexdigest()[:12]}" for n in range(events)]


class Stub:
    def __init__(self, args):
        self.args, self.open, self.numbers = args, 0, count()

    async def chat(self, request):
        messages, id = (await request.json())["messages"], f"chatcmpl-{next(self.numbers)}"
        headers = {"Content-Type": "text/event-stream"}
        headers["X-Lesson"] = str(LESSON.text in messages[0]["content"])
        response = web.StreamResponse(headers=headers)
        await response.prepare(request)

        async def send(delta, reason=None):
            choice = {"index": 0, "delta": delta, "finish_reason": reason}
            chunk = {"id": id, "object": "chat.completion.chunk", "model": "m", "choices": [choice]}
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

        self.open += 1
        await send({"role": "assistant"})
        for piece in pieces(messages[-1]["content"], self.args.events):
            await asyncio.sleep(self.args.gap * random.uniform(0.5, 1.5))
            await send({"content": piece})
        await send({}, "stop")
        self.open -= 1
        await response.write(b"data: [DONE]\n\n")
        return response


class Clients:
    def __init__(self, args, session, url):
        self.args, self.session, self.url = args, session, url
        self.counts, self.errors, self.held = Counter(), Counter(), {}
        self.phase = "before"

    async def run(self, seed):
        rng = random.Random(seed)
        while self.phase != "over":
            try:
                await self.converse(rng, f"u{rng.randrange(USERS)}")
            except (aiohttp.ClientError, TimeoutError, ValueError, LookupError) as error:
                self.errors[repr(error)[:200]] += 1
                await asyncio.sleep(1)

    async def converse(self, rng, user):
        messages = [SYSTEM]
        for _ in range(TURNS):
            messages.append(question(rng))
            id, reply = await self.ask(messages, user)
            messages.append({"role": "assistant", "content": reply})
            if self.phase == "over":
                break
        outcome = {"id": id, "success": True}
        async with self.session.post(f"{self.url}/feedback", json=outcome) as response:
            self.held[(await response.json())["episode"]] = messages

    async def ask(self, messages, user):
        body = {"model": "m", "messages": messages, "tools": TOOLS, "user": user, "stream": True}
        phase = self.phase
        async with self.session.post(f"{self.url}/chat/completions", json=body) as response:
            taught, steady = response.headers["X-Lesson"] == "True", phase == self.phase
            *events, done, _ = (await response.read()).split(b"\n\n")
        chunks = [json.loads(event.removeprefix(b"data: ")) for event in events]
        reply = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
        wanted = "".join(pieces(messages[-1]["content"], self.args.events))
        if (reply, done) != (wanted, b"data: [DONE]"):
            raise ValueError("a reply was not whole")
        if (phase == "after" and not taught) or (phase == "before" and steady and taught):
            raise ValueError(f"a request {phase} the approval had the wrong version")
        self.counts.update(streams=1, with_new_version=taught)
        return chunks[0]["id"], reply


async def approve(clients, home, draft, after):
    await asyncio.sleep(after)
    clients.phase = "during"
    command = [*BYHEART, "approve", str(draft), "--home", home]
    process = await asyncio.create_subprocess_exec(*command, stdout=PIPE)
    await process.communicate()
    clients.phase = "after"
    await asyncio.sleep(after)
    clients.phase = "over"


async def soak(args, home, draft):
    stub, app = Stub(args), web.Application()
    app.router.add_post("/v1/chat/completions", stub.chat)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    upstream = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    command = [*BYHEART, "serve", "--upstream", upstream, "--port", "0", "--home", home, "--json"]
    server = await asyncio.create_subprocess_exec(*command, stdout=PIPE, stderr=PIPE)
    complaints = asyncio.create_task(server.stderr.read())
    samples, connector = [], aiohttp.TCPConnector(limit=0)
    try:
        url, process = json.loads(await server.stdout.readline())["url"], psutil.Process(server.pid)
        async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as session:
            clients, start = Clients(args, session, url), time.monotonic()
            work = asyncio.gather(*map(clients.run, range(args.streams)))
            course = asyncio.create_task(approve(clients, home, draft, args.seconds / 2))
            while not (await asyncio.wait([course], timeout=args.seconds / 100))[0]:
                samples.append((stub.open, process.memory_info().rss / 2**20))
            seconds = time.monotonic() - start
            await work
        cpu = sum(process.cpu_times()[:2])
    finally:
        server.send_signal(signal.SIGTERM)
        await server.wait()
        await runner.cleanup()
    clients.errors.update((await complaints).decode().splitlines())
    tenths = [samples[len(samples) * n // 10 - 1][1] for n in range(1, 11)]
    return clients, {
        "seconds": round(seconds),
        "median_open": median(open for open, _ in samples),
        "megabytes_by_tenth": [round(size, 1) for size in tenths],
        "proxy_cpu_seconds": round(cpu, 1),
    }


def main(args, home):
    fill(home, args.episodes, USERS)
    with Memory(home) as memory:
        changes = {LESSON.id: LESSON}
        draft = memory.store.verdicts.open("lessons", "A lesson", "", memory.live.id, changes).id
        clients, figures = asyncio.run(soak(args, home, draft))
        stored = memory.store.episodes.with_ids(list(clients.held))
        whole = sum(
            e.success is True and e.messages == clients.held[id] for id, e in stored.items()
        )
        new = memory.status()["episodes"] - args.episodes
    figures |= {**clients.counts, "conversations": len(clients.held), "stored_whole": whole}
    print(json.dumps(figures | {"new_episodes": new, "errors": clients.errors}))
    return int(bool(clients.errors) or not whole == new == len(clients.held))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--events", type=int, default=40, help="in each reply")
    parser.add_argument("--gap", type=float, default=0.25, help="mean seconds between events")
    parser.add_argument("--episodes", type=int, default=2000, help="in the store at the start")
    with TemporaryDirectory() as folder:
        sys.exit(main(parser.parse_args(), folder))
