"""The router on held-out tasks whose topics are known. Prints the table in docs/routing.md."""

import argparse
import json
import lzma
import time
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

from byheart.envs.load import load_environment
from byheart.experience.episode import Episode
from byheart.experience.router import Router, accuracy
from byheart.experience.topics import find_topics

TASKS = 300
FOLDS = 5
UNRELATED = "webquestions"


def asked(request, topic=None, probe=False):
    return Episode([{"role": "user", "content": request}], topic=topic, probe=probe)


def tasks(name, data, split):
    return list(islice(load_environment(name, data).tasks(split, 0), TASKS))


def with_found_topics(train, test):
    found = find_topics([*train, *(replace(episode, probe=True) for episode in test)])
    return [[replace(e, topic=found[e.id]) for e in part] for part in (train, test)]


def hotpotqa_types(data, file):
    with lzma.open(data / "hotpotqa" / file) as stream:
        return [asked(row["question"], row["type"]) for row in json.load(stream)]


def retail(data):
    """Each fold's tasks in turn are held out, with topics found from the others."""
    with lzma.open(data / "logs/tau-bench/retail.jsonl.xz", "rt") as lines:
        rows = {row["task_id"]: row for row in map(json.loads, lines)}
    all = [Episode(row["messages"], created=at) for at, row in enumerate(rows.values())]
    for fold in range(FOLDS):
        train = [episode for at, episode in enumerate(all) if at % FOLDS != fold]
        yield with_found_topics(train, all[fold::FOLDS])


def report(name, folds, shared=False, whole=False):
    counts, fitting, routing = Counter(), 0, 0
    for train, test in folds:
        began = time.process_time()
        router = Router(train)
        fitted = time.process_time()
        alike = dict.fromkeys(router.topics, "one adapter") if shared else {}
        for found in accuracy(router, test, alike, whole).values():
            counts += found
        fitting, routing = fitted - began, routing + time.process_time() - fitted
    total = counts.total()
    shares = " | ".join(f"{counts[kind] / total:.1%}" for kind in ("right", "wrong", "unsure"))
    times = f"{1000 * fitting:.0f} | {1000 * routing / total:.2f}"
    print(f"| {name} | {len(router.topics)} | {total:,} | {shares} | {times} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    types = [hotpotqa_types(data, file) for file in ("train.json.xz", "dev.json.xz")]
    report("HotpotQA, its own types", [types])
    games = [tasks("alfworld", data, split) for split in ("train", "test")]
    games = [[asked(task.request, task.topic) for task in part] for part in games]
    report("ALFWorld, its own types", [games])
    for name in ("hotpotqa", "webquestions", "finqa"):
        parts = ([asked(task.request) for task in tasks(name, data, s)] for s in ("train", "test"))
        found = with_found_topics(*parts)
        print(" ", Counter(episode.topic for episode in found[0]))
        report(f"{name}, found topics", [found])
        report(f"{name}, all released to one adapter", [found], shared=True)
    folds = list(retail(data))
    report("τ-bench retail, found topics, first turn", folds)
    report("τ-bench retail, all released to one adapter", folds, shared=True)
    report("The same, at the last turn", folds, shared=True, whole=True)
    strangers = [asked(task.request, "none of these") for task in tasks(UNRELATED, data, "test")]
    report("WebQuestions, put to ALFWorld's router", [(games[0], strangers)], shared=True)
    report("WebQuestions, put to τ-bench's router", [(folds[0][0], strangers)], shared=True)


if __name__ == "__main__":
    main()
