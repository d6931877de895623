"""Crafter probes on one worker, on two, and on two Ray nodes: python benchmarks/workers.py"""

import argparse
import heapq
import json
import os
import subprocess
import sys
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from loopback_ray import ADDRESS, beside_cluster, lacking

import byheart
from byheart.agent.evaluate import tasks_of
from byheart.agent.examiners import Playing
from byheart.agent.kit import Kit
from byheart.agent.routes import Player
from byheart.agent.workers import Executor
from byheart.envs.crafter import Crafter
from byheart.experience.episode import Usage
from byheart.models.base import Prompt, Reply

EMPTY = 300
"""Tasks that do nothing, to time the way there and back."""


class Instant:
    name, takes_adapters = "instant", False

    def complete(self, prompt):
        return Reply(usage=Usage(1))


def probe(version, kit, task):
    began = time.perf_counter()
    score, _ = Playing(0).score(kit, task, version, "skills")
    return score, time.perf_counter() - began, os.getpid()


def nothing(version, kit, task):
    pass


def calls(kit, count):
    for _ in range(count):
        kit.player.meter.complete(Instant(), Prompt(()))


def timed(executor, work, items, wanted=None):
    """The results, the seconds, and this process's CPU-seconds."""
    began, used = time.perf_counter(), time.process_time()
    with executor.map(work, items, wanted) as results:
        return list(results), time.perf_counter() - began, time.process_time() - used


def measure(home, count, workers, cluster=None):
    store, env = byheart.Memory(home).store, Crafter()
    *tasks, spare = tasks_of(env, "train", 1, count + 1)
    play, began = partial(probe, store.versions.live), time.perf_counter()
    with Executor(Kit(Player(store, None), env), workers, cluster) as executor:
        # Until each worker has loaded the game and made a world.
        warm = set()
        while len(warm) < workers:
            warm |= {pid for *_, pid in timed(executor, play, [spare] * workers)[0]}
        start = time.perf_counter() - began
        results, seconds, _ = timed(executor, play, tasks)
        empty = partial(nothing, store.versions.live)
        _, waited, used = timed(executor, empty, [spare] * EMPTY, wanted=lambda: 0)
        _, asked, _ = timed(executor, calls, [EMPTY])
    return {
        "scores": [score for score, *_ in results],
        "lengths": [length for _, length, _ in results],
        "seconds": seconds,
        "warm_up_seconds": start,
        "ms_per_task": 1000 * waited / EMPTY,
        "parent_cpu_ms_per_task": 1000 * used / EMPTY,
        "ms_per_model_call": 1000 * asked / EMPTY,
    }


def estimate(lengths, run, workers, count):
    """The speed-up if probes as long as those measured went through one parent to `workers`."""
    free, parent, drawn = [0.0] * workers, 0.0, list(islice(cycle(lengths), count))
    for length in drawn:
        parent = max(parent, heapq.heappop(free)) + run["parent_cpu_ms_per_task"] / 1000
        heapq.heappush(free, parent + run["ms_per_task"] / 1000 + length)
    return round(sum(drawn) / max(free), 1)


def compare(home, seconds, practice):
    agent = byheart.Agent(memory=home)
    # Any skills will do for timing, so the gate is cut short.
    [verdict] = agent.learn(Crafter(), forms=["skills"], episodes=practice, max_probes=1).verdicts
    agent.memory.approve(verdict.id)
    count = max(round(seconds / fmean(measure(home, 3, 1)["lengths"])), 4)
    runs = {"one": measure(home, count, 1), "two processes": measure(home, count, 2)}
    if reason := lacking():
        print(f"Ray is left out: {reason}.", file=sys.stderr)
    else:
        command = beside_cluster([sys.executable, __file__, "--on-ray", home, str(count)])
        runs["two Ray nodes"] = json.loads(subprocess.check_output(command))
    one, figures = runs["one"], {"probes": count}
    for name, run in runs.items():
        figures[name] = {k: round(v, 2) for k, v in run.items() if isinstance(v, float)}
        if run is not one:
            figures[name] |= {
                "speed_up": round(one["seconds"] / run["seconds"], 2),
                "same_scores": run["scores"] == one["scores"],
                "estimated_speed_up_of_100": {
                    f"{n} probes": estimate(one["lengths"], run, 100, n) for n in (200, 10_000)
                },
            }
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="of probes on one worker")
    parser.add_argument("--practice", type=int, default=4, help="lives to learn the skills in")
    parser.add_argument("--on-ray", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.on_ray:
        print(json.dumps(measure(args.on_ray[0], int(args.on_ray[1]), 2, ADDRESS)))
        return
    with TemporaryDirectory() as folder:
        print(json.dumps(compare(str(Path(folder, "home")), args.seconds, args.practice), indent=2))


if __name__ == "__main__":
    # Under its own name, which a worker can import.
    import workers

    workers.main()
