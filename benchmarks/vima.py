"""The figures of docs/robot.md, for the live version of a store that has learned `vima`.

scores    success by task and level, reflection against blind retries, and the agent's CPU time
left-out  each task, with the plans induced again without its demonstrations
faults    how often each locator names the stage of a planted fault
"""

import argparse
import json
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean

from byheart.agent.evaluate import tasks_of
from byheart.agent.playing import play
from byheart.agent.routes import Player
from byheart.agent.tactics import Tactics
from byheart.envs.attempt import Attempt
from byheart.envs.table import look
from byheart.envs.vima.tasks import TASKS, Vima
from byheart.experience.messages import text_of
from byheart.gate.versions import Version
from byheart.models.base import Meter
from byheart.models.load import load_model
from byheart.robot.actions import LIBRARY, checked
from byheart.robot.advisers import Adviser, ModelLocator
from byheart.robot.demonstrations import demonstration_of
from byheart.robot.induction import induce
from byheart.robot.interpreter import Interpreter
from byheart.robot.locators import LocalLocator
from byheart.robot.matchers import LocalMatcher
from byheart.robot.reflection import fault_in
from byheart.robot.repertoire import looks_in, options
from byheart.robot.segmenters import plain_table
from byheart.robot.trial import Trial
from byheart.store.store import Store


def scores(args, store, env):
    """Trial 1 is the same under both kinds of retry, so only its failures are played blind."""
    player, live, rows = Player(store, None), store.versions.live, []
    blind = replace(player, tactics=Tactics(retries="blind"))
    for task in tasks_of(env, args.split, args.seed, args.episodes or 360):
        began = time.process_time()  # The simulator is another process.
        trials = play(player, env, task, live)
        seconds, first = time.process_time() - began, trials[0].outcome.score
        row = {"success": trials[-1].outcome.score, "first trial": first, "seconds": seconds}
        row["blind"] = first or play(blind, env, task, live)[-1].outcome.score
        rows.append((task.topic.split(), row))
        advice = [text_of(trial.messages[-1]) for trial in trials[:-1]]
        print(json.dumps({"task": task.id, **row, "advice": advice}), flush=True)
    for group in ["all", *sorted({name for names, _ in rows for name in names})]:
        chosen = [row for names, row in rows if group in ("all", *names)]
        print(group, {key: round(fmean(row[key] for row in chosen), 3) for key in chosen[0]})
    print("most seconds", round(max(row["seconds"] for _, row in rows), 2))


def left_out(args, store, env):
    successes = (e for e in store.episodes.training() if e.success)
    shown = [(e.topic, d) for e in successes if (d := demonstration_of(e, plain_table))]
    for name in TASKS:
        version = Version(0, tuple(induce([d for topic, d in shown if topic != name])))
        tasks = tasks_of(Vima(args.data, [name]), args.split, args.seed, args.episodes or 12)
        played = [play(Player(store, None), env, task, version)[-1] for task in tasks]
        print(name, f"{sum(a.outcome.score for a in played):.0f} of {len(played)}", flush=True)


def faults(args, store, env):
    """A fault is planted in each task's matches, and another in its plan. No move is made."""
    skills, random, named = store.versions.live.skills, Random(args.seed), Counter()
    judge, eyes = (
        Adviser(load_model(m), Meter()) if m else None for m in (args.model, args.vision)
    )
    locator = ModelLocator(judge, eyes) if judge else LocalLocator(skills)

    def planned(sight, ruled_out=None, change=lambda plan: plan):
        interpreter = Interpreter(sight, LocalMatcher(looks_in(skills)), ruled_out=ruled_out)
        plan = change(options(skills, interpreter)[0].run(interpreter))
        return Trial([], interpreter, actions=checked(plan, LIBRARY, interpreter))

    def spoilt(plan):
        step = dict(random.choice(plan))
        turned = {"action": "PickRotate", "pick": step["pick"], "degrees": 90}
        at, ways = plan.index(step), [[step, turned]]
        if "degrees" in step:
            ways += [[step | {"degrees": degrees}] for degrees in (-step["degrees"], 180)]
        else:
            ways += [
                [turned],
                [step | {"place": [20, 20] if step["place"] == "aside" else "aside"}],
            ]
        if isinstance(step.get("place"), int):
            ways.append([step | {"pick": step["place"], "place": step["pick"]}])
        return [*plan[:at], *random.choice(ways + [[]] * (len(plan) > 1)), *plan[at + 1 :]]

    for task in tasks_of(env, args.split, args.seed, args.episodes or 40):
        clean = planned(sight := look(Attempt(task, env.start(task))))
        choice = random.choice(list(clean.interpreter.choices.values()))
        named["none", fault_in(clean, locator).stage] += 1
        named["plan", fault_in(planned(sight, change=spoilt), locator).stage] += 1
        # The likeliest mistake: the other thing on the table that is nearest in colour.
        others = [e for e in clean.interpreter.table.entities if e.distance(choice.entity.at) > 4]
        wanted = choice.shown[0] if choice.shown and not choice.words else choice.entity
        wrong = max(others, key=lambda e: (wanted.colours * e.colours).sum())
        clean.interpreter.choices[choice.label] = replace(choice, entity=wrong)
        named["choice", fault_in(clean, locator).stage] += 1
    for (planted, found), count in sorted(named.items(), key=str):
        print(f"planted {planted}, named {found}: {count}")


if __name__ == "__main__":
    parts = {"scores": scores, "left-out": left_out, "faults": faults}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--home", default=".byheart")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--episodes", type=int)
    parser.add_argument("--model", help="judges, in place of the local locators")
    parser.add_argument("--vision", help="describes things for --model")
    args = parser.parse_args()
    parts[args.part](args, Store(args.home), Vima(args.data))
