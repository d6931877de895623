"""Reflection against blind retries: the same tasks, first trial and sampling in both arms.

A task gives four people's order in three shuffled comparisons, and asks for one end of it. One
answer ends a trial, and the only feedback is success or failure, as in EEAgent.

    python benchmarks/reflection.py --episodes 32
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice, pairwise
from math import comb
from random import Random
from tempfile import TemporaryDirectory

from byheart import Call, Memory, Outcome, Task
from byheart.agent.intervals import wilson
from byheart.agent.playing import play, usage_of
from byheart.agent.routes import Player
from byheart.agent.tactics import RETRIES, Tactics
from byheart.experience.messages import steps_of
from byheart.gate.versions import Version
from byheart.models.load import load_model
from byheart.models.recorded import prompt_key

NAMES = ("Ann", "Ben", "Kim", "Tom", "Eve", "Max", "Joe", "Sam")
SCALES = (("old", "young"), ("tall", "short"), ("fast", "slow"), ("rich", "poor"))


class Riddle:
    def __init__(self, names, right):
        self._names, self._right, self._given = names, right, None
        self.tools = [self.answer]

    def answer(self, name: str) -> str:
        """Give the answer."""
        self._given = name
        return "right" if name == self._right else "wrong"

    def observe(self):
        return ""

    def legal(self):
        return [Call("answer", {"name": name}) for name in self._names]

    def outcome(self, answer):
        return Outcome(float(self._given == self._right), done=self._given is not None)


class Orderings:
    name = "orderings"
    trials = 3

    def tasks(self, split, seed):
        for number in count():
            random = Random(id := f"{split}-{seed}-{number}")
            names, (more, less) = random.sample(NAMES, 4), random.choice(SCALES)
            facts = [
                random.choice([f"{a} is {more}er than {b}.", f"{b} is {less}er than {a}."])
                for a, b in pairwise(names)
            ]
            word, right = random.choice([(more, names[0]), (less, names[-1])])
            request = f"{' '.join(random.sample(facts, 3))} Who is the {word}est?"
            yield Task(id, request, data=(sorted(names), right))

    def start(self, task):
        return Riddle(*task.data)


class Once:
    """Answers each prompt once, so that both arms have the very same first trial."""

    def __init__(self, model):
        self._model, self.name, self.takes_adapters = model, model.name, model.takes_adapters
        self._replies, self.advice = {}, []

    def complete(self, prompt):
        if (key := (prompt_key(prompt), prompt.seed)) not in self._replies:
            self._replies[key] = self._model.complete(prompt)
        if not prompt.legal:
            self.advice.append(self._replies[key].text)
        return self._replies[key]


def share(hits, total):
    low, high = wilson(hits / total, total)
    return f"{hits} of {total}, {hits / total:.0%} ({low:.0%} to {high:.0%})"


def answers(trials):
    return [str(step.call) for attempt in trials for step in steps_of(attempt.messages)]


def report(played):
    won = {arm: [trials[-1].outcome.score == 1 for trials in played[arm]] for arm in RETRIES}
    total = len(won["blind"])
    print(f"first trial: {share(sum(t[0].outcome.score == 1 for t in played['blind']), total)}")
    for arm, tasks in played.items():
        retries = sum(len(trials) - 1 for trials in tasks)
        repeats = sum(len(said) - len(set(said)) for said in map(answers, tasks))
        tokens = sum(usage_of(trials).tokens for trials in tasks) / total
        print(f"{arm}: {share(sum(won[arm]), total)}; {tokens:.0f} tokens a task;", end=" ")
        print(f"{repeats} of {retries} retries repeated a wrong answer")
    pairs = list(zip(won["reflect"], won["blind"], strict=True))
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    tail = sum(comb(wins + losses, k) for k in range(min(wins, losses) + 1))
    p = min(2 * tail / 2 ** (wins + losses), 1)
    print(f"only with reflection: {wins}; only blind: {losses}; sign test p = {p:.2f}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--episodes", type=int, default=32)
    parser.add_argument("--split", default="test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cpu-seconds", type=float, default=3600, help="start no task after this")
    args, env = parser.parse_args(), Orderings()
    model, played = load_model(args.model), {arm: [] for arm in RETRIES}

    def both(task):
        if time.process_time() > args.cpu_seconds:
            return {}
        once, arms = Once(model), {}
        for arm in RETRIES:
            player = Player(memory.store, once, tactics=Tactics(retries=arm))
            arms[arm] = play(player, env, task, Version(), "base")
        lines = [f"{arm}: {' '.join(answers(trials))}" for arm, trials in arms.items()]
        print("\n  ".join([f"{task.request} {task.data[1]}", *lines, *once.advice]), flush=True)
        return arms

    with TemporaryDirectory() as home, Memory(home) as memory, ThreadPoolExecutor(8) as pool:
        for arms in pool.map(both, islice(env.tasks(args.split, args.seed), args.episodes)):
            for arm, trials in arms.items():
                played[arm].append(trials)
    report(played)
    print(f"{time.process_time():.0f} CPU-seconds")


if __name__ == "__main__":
    main()
