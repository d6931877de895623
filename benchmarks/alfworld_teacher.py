"""The scripted teacher on ALFWorld's training games: wins, steps, tokens and CPU time.

python benchmarks/alfworld_teacher.py DATA [GAMES]
"""

import sys
import time
from itertools import islice
from statistics import mean

from byheart.envs.alfworld import ALFWorld
from byheart.envs.attempt import Attempt


def main(data, games=300):
    env = ALFWorld(data)
    tasks = list(islice(env.tasks("train", 0), int(games)))
    env.teacher(Attempt(tasks[0], env.start(tasks[0])))
    attempts, started = [], time.process_time()
    for task in tasks:
        attempts.append(attempt := Attempt(task, env.start(task)))
        env.teacher(attempt)
    print(f"{(time.process_time() - started) / len(tasks):.3f} CPU seconds an episode")
    print(f"won {sum(a.outcome.score for a in attempts):.0f} of {len(tasks)}")
    print(f"{mean(a.calls for a in attempts):.1f} steps")
    return attempts


if __name__ == "__main__":
    main(*sys.argv[1:])
