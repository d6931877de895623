"""Times each feature through each interface, at one size and at ten times it.

    python benchmarks/all.py [--size N] [--only Python,CLI,proxy,MCP]

Times are CPU-seconds of the process that does the work. It fails if any grows over twelvefold.
"""

import argparse
import asyncio
import gc
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import aiohttp
import psutil
from aiohttp import web
from mcp import Client, StdioServerParameters
from proxy import SYSTEM, TOOLS, VERBS, Stub, answer, free_port, listening, question

import byheart
from byheart import Call, Outcome, Task
from byheart.agent.evaluate import evaluate, replay_probes
from byheart.agent.routes import Player
from byheart.experience.episode import Usage
from byheart.experience.messages import assistant_message, tool_message
from byheart.formats.imports import import_log
from byheart.formats.logs import Log
from byheart.learner import Silent
from byheart.models.base import Reply
from byheart.report import render

BYHEART = [sys.executable, "-c", "import sys, byheart.cli; sys.exit(byheart.cli.main())"]
LIMIT = 12
FLOOR = 0.02
"""Seconds. A shorter time is mostly noise, so a ratio is taken against this."""
QUERIES = 100


def conversation(number):
    """Two reads, of which the second takes the first's result."""
    asked = question(Random(number))
    loan, reader = asked["content"].split()[-1].rstrip("."), f"reader_{7 * number}"
    messages = [SYSTEM, asked]
    for call, result in (
        (Call("get_loan", {"loan": loan}, "a"), {"reader_id": reader}),
        (Call("get_reader", {"reader_id": reader}, "b"), {"fines": number % 5}),
    ):
        messages += [assistant_message("", [call]), tool_message(call, json.dumps(result))]
    return [*messages, answer(number)]


def long_conversation(size):
    return [message for number in range(size // 2) for message in conversation(number)[1:]]


def log_of(folder, size):
    records = (
        {"messages": conversation(n), "success": n % 5 > 0, "scope": f"u{n % 10}"}
        for n in range(size)
    )
    (path := folder / "log.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    return path


class Lending:
    """An environment and its world, with a scripted model that answers at once."""

    name, tools, takes_adapters = "lending", (), False

    def tasks(self, split, seed):
        asked = (question(Random(f"{split} {n}"))["content"] for n in count())
        return (Task(f"{split}-{n}", text, VERBS[n % 8]) for n, text in enumerate(asked))

    def start(self, task):
        return self

    def outcome(self, answer):
        return Outcome(float(bool(answer)))

    def complete(self, prompt):
        return Reply("Done.", usage=Usage(1, 10, 1))


class Unseen(Silent):
    def note(self, text):
        pass


def python(folder, size, timing):
    conversations, long = list(map(conversation, range(size))), long_conversation(size)
    with byheart.Memory(folder / "recorded") as memory:
        with timing("record"):
            ids = [memory.record(messages) for messages in conversations]
        with timing("feedback"):
            for id in ids:
                memory.feedback(id, success=True)
        with timing("record one long episode"):
            memory.record(long, success=True)
    with byheart.Memory(folder / "home") as memory:
        log, store, env = log_of(folder, size), memory.store, Lending()
        with timing("import"):
            import_log(store, Log(log, None, None, None), Unseen().step)
        with timing(f"recall {QUERIES} times"):
            for n in range(QUERIES):
                memory.recall(question(Random(-n))["content"], scope="u1")
        with timing("status"):
            memory.status()
        with timing("learn skills from logs"):
            byheart.Agent(memory=memory).learn(forms=["skills"], read_only=["get_*"])
        assert memory.live.skills
        with timing("replay the probes"):
            replay_probes(store, memory.live)
        with timing("report"):
            render(store)
        with timing("forget a scope"):
            memory.forget("u1")
    with byheart.Memory(folder / "played") as memory:
        agent = byheart.Agent(model=env, memory=memory)
        with timing("practise"):
            agent.learn(env, forms=["skills"], episodes=size, progress=Unseen())
        with timing("evaluate"):
            evaluate(Player(memory.store, env), env, episodes=size)
        with timing("run an agent"):
            for messages in conversations:
                agent.run(messages[1]["content"])


def cli(folder, size, timing):
    for feature, *words in (
        ("import", "import", log_of(folder, size)),
        ("status", "status"),
        ("learn skills from logs", "learn", "--forms", "skills", "--read-only", "get_*"),
        ("replay the probes", "eval"),
        ("log", "log"),
        ("export", "export"),
        ("report", "report"),
        ("forget a scope", "forget", "--scope", "u1"),
    ):
        with timing(feature, lambda: os.times().children_user + os.times().children_system):
            subprocess.run([*BYHEART, *words], cwd=folder, check=True, capture_output=True)


def clock_of(process):
    def clock():
        time.sleep(0.2)  # for what is written in the background
        return sum(process.cpu_times()[:2])

    return clock


async def proxy(folder, size, timing):
    app, port = web.Application(client_max_size=2**30), free_port()
    app.router.add_post("/v1/chat/completions", Stub().chat)
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    upstream = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    command = [*BYHEART, "serve", "--upstream", upstream, "--port", str(port)]
    server = psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        await listening(port, server)
        async with aiohttp.ClientSession(raise_for_status=True) as session:

            async def chat(messages):
                body = {"model": "m", "messages": messages, "tools": TOOLS, "user": "u1"}
                url = f"http://127.0.0.1:{port}/v1/chat/completions"
                async with session.post(url, json=body) as response:
                    await response.read()

            await chat(conversation(-1)[:2])
            with timing("recall and record", clock_of(server)):
                for number in range(size):
                    await chat(conversation(number)[:2])
            with timing("record one long episode", clock_of(server)):
                await chat(long_conversation(size)[:-1])
    finally:
        server.terminate()
        server.communicate()
        await runner.cleanup()


async def mcp(folder, size, timing):
    words = [*BYHEART[1:], "mcp", "--home", str(folder / "home")]
    async with Client(StdioServerParameters(command=sys.executable, args=words)) as client:
        [server] = (child for child in psutil.Process().children() if "mcp" in child.cmdline())

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result
            return result.structured_content

        with timing("record", clock_of(server)):
            ids = [(await call("record", messages=conversation(n)))["id"] for n in range(size)]
        with timing("feedback", clock_of(server)):
            for id in ids:
                await call("feedback", id=id, success=True)
        with timing(f"recall {QUERIES} times", clock_of(server)):
            for n in range(QUERIES):
                await call("recall", request=question(Random(-n))["content"])
        with timing("record one long episode", clock_of(server)):
            await call("record", messages=long_conversation(size))


INTERFACES = {"Python": python, "CLI": cli, "proxy": proxy, "MCP": mcp}


def times(interface, size):
    taken = {}

    @contextmanager
    def timing(feature, clock=time.process_time):
        gc.collect()
        began = clock()
        yield
        taken[feature] = clock() - began

    with TemporaryDirectory() as folder:
        if waiting := INTERFACES[interface](Path(folder), size, timing):
            asyncio.run(waiting)
    return taken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=300, help="episodes, tasks or requests")
    parser.add_argument("--only", default=",".join(INTERFACES))
    args, steep = parser.parse_args(), []
    if unknown := set(args.only.split(",")) - set(INTERFACES):
        parser.error(f"there is no interface {unknown.pop()}")
    print(f"| Interface | Feature | {args.size:,} | {10 * args.size:,} | Ratio |")
    print("|---|---|---:|---:|---:|")
    for interface in args.only.split(","):
        if interface == "Python":
            times(interface, 60)  # or the first imports would flatter the ratios
        usual, large = times(interface, args.size), times(interface, 10 * args.size)
        for feature, seconds in usual.items():
            ratio = large[feature] / max(seconds, FLOOR)
            steep += [f"{feature} ({interface})"] * (ratio > LIMIT)
            shown = f"{ratio:.1f}" if seconds >= FLOOR or ratio > LIMIT else "–"
            row = f"| {interface} | {feature} | {seconds:.2f} | {large[feature]:.2f} | {shown} |"
            print(row, flush=True)
    sys.exit(f"Over {LIMIT} times: {', '.join(steep)}." if steep else 0)


if __name__ == "__main__":
    main()
