"""What the benchmarks of the local model share: real episodes, and a clock."""

import argparse
import time
from itertools import islice
from pathlib import Path

from byheart.envs.attempt import Attempt
from byheart.envs.load import load_environment
from byheart.models.load import DEFAULT_MODEL
from byheart.models.local.model import share_cores

share_cores()

import torch  # noqa: E402


def arguments(doc, episodes):
    parser = argparse.ArgumentParser(description=doc)
    parser.add_argument("env")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--episodes", type=int, default=episodes)
    return parser


def demonstrations(args, count):
    """The teacher's conversations on training tasks, and the history that those tasks have."""
    env, conversations = load_environment(args.env, args.data), []
    for task in islice(env.tasks("train", 0), count):
        attempt = Attempt(task, env.start(task))
        env.teacher(attempt)
        conversations.append(attempt.messages)
    return conversations, task.history


def timed(work):
    """One thread is timed by its CPU time, which other work on the machine hardly changes."""
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    start = clock()
    result = work()
    return clock() - start, result
