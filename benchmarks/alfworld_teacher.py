"""The scripted teacher on ALFWorld's training games: wins, steps, tokens and CPU time.

    XDG_CACHE_HOME=$(mktemp -d) python benchmarks/alfworld_teacher.py DATA [GAMES]

With an empty cache, the first pass grounds every game.
"""

import json
import sys
import time
from itertools import islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import textworld
from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from byheart.envs.alfworld import ALFWorld
from byheart.envs.alfworld.engine import Engine
from byheart.envs.alfworld.world import Household
from byheart.envs.attempt import Attempt
from byheart.experience.history import shortened
from byheart.experience.messages import is_taught, steps_of
from byheart.models.load import DEFAULT_MODEL

TEMPLATE = 15
"""Tokens that the chat template and the system line add to a prompt."""
COMPARED = 12
"""Games that the plain package plays too."""


class Logged(Engine):
    def __init__(self, game):
        super().__init__(game)
        self.log = []

    def step(self, command):
        self.log.append(command)
        super().step(command)


def played(env, task):
    started = time.process_time()
    attempt = Attempt(task, Household(engine := Logged(task.data)))
    env.teacher(attempt)
    return attempt.messages, engine.log, engine.won, time.process_time() - started


def plainly(plain, task, commands):
    started = time.process_time()
    with TemporaryDirectory() as folder:
        texts = zip(("pddl_domain", "grammar", "pddl_problem"), task.data.texts(), strict=True)
        (path := Path(folder) / "game.tw-pddl").write_text(json.dumps(dict(texts)))
        plain.load(str(path))
    plain.reset()
    for command in commands:
        plain.step(command)
    return time.process_time() - started


def tokens(messages, count):
    """Those billed, as each step's whole prompt, and those that occur once in training."""
    steps = steps_of(messages)
    prompts = [shortened(messages[: step.turn], 1)[-1]["content"] for step in steps]
    once = [prompts[-1], *(str(s.call) for s in steps), *(s.result for s in steps[:-2])]
    return sum(TEMPLATE + count(prompt) for prompt in prompts), sum(map(count, once))


def main(data, games=400):
    env = ALFWorld(data)
    for label in ("first", "again"):
        started = time.process_time()
        *tasks, spare = islice(ALFWorld(data).tasks("train", 0), int(games) + 1)
        print(f"listing, {label}: {time.process_time() - started:.2f} CPU seconds")
    played(env, spare)
    for label in ("first", "again"):
        episodes, logs, wins, seconds = zip(*(played(env, task) for task in tasks), strict=True)
        print(f"an episode, {label}: {mean(seconds):.3f} CPU seconds", end="")
        print(f" ({mean(seconds[:COMPARED]):.3f} on the first {COMPARED})")
    infos = textworld.EnvInfos(won=True, admissible_commands=True)
    plain = AlfredDemangler(textworld.envs.PddlEnv(infos))
    seconds = [plainly(plain, *pair) for pair in islice(zip(tasks, logs, strict=True), COMPARED)]
    print(f"the plain package: {mean(seconds):.3f} CPU seconds on the first {COMPARED}")
    print(f"won {sum(wins)} of {len(tasks)}, in {mean(map(len, logs)):.1f} steps")
    wrong = [sum(not is_taught(message) for message in messages) for messages in episodes]
    print(f"{mean(wrong):.2f} wrong turns an episode")
    tokenizer = Tokenizer.from_file(hf_hub_download(DEFAULT_MODEL, "tokenizer.json"))
    counts = [tokens(m, lambda text: len(tokenizer.encode(text).ids)) for m in episodes]
    print("{:.0f} tokens billed, {:.0f} distinct".format(*map(mean, zip(*counts, strict=True))))
    return tasks, episodes, wins


if __name__ == "__main__":
    main(*sys.argv[1:])
