"""`byheart demo`: the whole loop, on a game, with a small local model."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from rich.table import Table

from byheart.agent.evaluate import evaluate
from byheart.agent.loop import learn
from byheart.agent.memory import Memory
from byheart.agent.plan import Plan
from byheart.agent.routes import Player
from byheart.cli import verdicts
from byheart.cli.options import model_note
from byheart.cli.screen import Screen, table
from byheart.envs.attempt import Attempt
from byheart.envs.demo import TITLE, demo_environments
from byheart.errors import BadInput, extra
from byheart.experience.messages import steps_of
from byheart.gate.versions import Version
from byheart.models.load import DEFAULT_MODEL, load_model

LIVES = 40
DEMONSTRATIONS = 140
FAILURES = 3
PROBES = 36
LESSON_PROBES = 4
UNSEEN_LIVES = 10
UNSEEN_REQUESTS = 6


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a local model to teach")
    parser.add_argument("--seed", type=int, default=0, metavar="N")


def run(args: Namespace, screen: Screen) -> None:
    began = time.monotonic()
    screen.note(f"An agent learns {TITLE} from nothing. Ctrl-C is safe; the same command resumes.")
    demo = _Demo(args, screen)
    demo.stage("1/4 Skills: learning what each action needs and gives, by playing", demo.skills)
    demo.stage("2/4 Weights: the skills' runs teach a small model", demo.weights)
    demo.stage("3/4 Lessons: the model reflects on its failures", demo.lessons)
    lives = demo.stage("4/4 Before and after, on worlds that it has never seen", demo.lives)
    requests = demo.stage("", demo.requests)
    drafts, rows = demo.store.verdicts.all(), lives | requests
    screen.result(
        {
            "results": rows,
            "verdicts": list(map(verdicts.as_json, drafts)),
            "gif": str(demo.film),
            "seconds": round(time.monotonic() - began, 1),
        },
        _results(rows),
        verdicts.as_table(drafts),
        f"The agent at play: {demo.film}\nNext: byheart show, byheart report, byheart rollback",
    )


class _Demo:
    def __init__(self, args: Namespace, screen: Screen) -> None:
        self._screen, self._seed = screen, args.seed
        self._life, self._errands = demo_environments()
        self.store = store = Memory(args.home).store
        self.film = store.folder / "demo.gif"
        self._note = f"demo {args.seed} {args.model}"
        # What goes live here would otherwise reach the prompts of a user's real agent.
        used = store.versions.live.id or store.db.value("SELECT 1 FROM episodes LIMIT 1")
        if used and store.note(self._note) is None:
            raise BadInput(f"{store.db.name} is in use. Give the demo its own store: --home demo")
        model = load_model(args.model)
        if not model.takes_adapters:
            raise BadInput(f"The demo trains its model, so it needs a local one: {DEFAULT_MODEL}")
        with extra("local"):
            import_module("llguidance")
        store.keep(self._note, store.note(self._note, {}))
        store.keep(model_note(self._errands), model.name)
        self._alone = Player(store, None, progress=screen)
        self._with_model = Player(store, model, progress=screen)

    def stage(self, title: str, work: Callable[[], Any]) -> Any:
        """Do `work`, unless an earlier run has."""
        done = self.store.note(self._note)
        if work.__name__ not in done:
            if title:
                self._screen.note(f"\n{title}")
            done[work.__name__] = work()
            self.store.keep(self._note, done)
        return done[work.__name__]

    def skills(self) -> None:
        self._learn(self._alone, Plan(self._life, ["skills"], LIVES, seed=self._seed))

    def weights(self) -> None:
        plan = Plan(
            self._errands,
            ["weights"],
            DEMONSTRATIONS,
            seed=self._seed,
            max_probes=PROBES,
            epochs=1,
            activate=False,
        )
        self._learn(self._with_model, plan)

    def lessons(self) -> None:
        plan = Plan(self._errands, ["lessons"], FAILURES, seed=self._seed, max_probes=LESSON_PROBES)
        self._learn(self._with_model, plan)

    def lives(self) -> dict[str, Any]:
        played: list[Attempt] = []
        options: dict[str, Any] = {"episodes": UNSEEN_LIVES, "seed": self._seed}
        before = evaluate(self._alone, self._life, Version(), **options)
        after = evaluate(self._alone, self._life, watch=played.append, **options)
        self._shoot(max(played, key=lambda attempt: attempt.outcome.score), self.film)
        return {
            "Life, before: random calls": asdict(before),
            "Life, after: skills": asdict(after),
        }

    def requests(self) -> dict[str, Any]:
        def measured(route: str) -> dict[str, Any]:
            options: dict[str, Any] = {"episodes": UNSEEN_REQUESTS, "seed": self._seed}
            return asdict(evaluate(self._with_model, self._errands, route=route, **options))

        routes = {"before: the model": "base", "the model + retrieval": "retrieval"}
        if self.store.versions.live.archived:
            routes["after: its adapter"] = "adapter"
        routes["after: skills"] = "skills"
        return {f"Request, {name}": measured(route) for name, route in routes.items()}

    def _learn(self, player: Player, plan: Plan) -> None:
        for verdict in learn(player, plan).verdicts:
            self._screen.note(f"{verdict.summary}: {verdict.outcome} ({verdict.reason})")

    def _shoot(self, attempt: Attempt, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._life.film(attempt.task, [step.call for step in steps_of(attempt.messages)], path)


def _results(results: dict[str, Any]) -> Table:
    rows = [
        (
            name,
            result["episodes"],
            result["metrics"].get("progress", result["metrics"]["success"]),
            round(result["model_calls"] / result["episodes"]),
            round(result["input_tokens"] / result["episodes"]),
        )
        for name, result in results.items()
    ]
    headers = ("", "Worlds", "Progress", "Model calls", "Input tokens")
    return table(headers, rows, "On unseen worlds, means for each episode")
