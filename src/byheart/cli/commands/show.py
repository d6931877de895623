"""`byheart show`."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import asdict

from rich.console import RenderableType
from rich.syntax import Syntax

from byheart.agent.memory import Memory
from byheart.cli import verdicts
from byheart.cli.screen import Screen, plain, table
from byheart.errors import BadInput
from byheart.experience.episode import Episode
from byheart.experience.messages import transcript
from byheart.gate.verdicts import Verdict
from byheart.gate.versions import Item, Lesson, Skill, Version
from byheart.lessons.record import records
from byheart.store.store import Store

PROBES = 10
"""How many of a draft's probes are listed."""


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "what", nargs="?",
        help="a draft (3), a version (v2), a lesson's id, a skill's name, an adapter's topic or an "
        "episode's id (default: the live version)",
    )  # fmt: skip


def run(args: Namespace, screen: Screen) -> None:
    store, what = Memory(args.home).store, args.what
    if what is None:
        _version(store.versions.live, screen)
    elif what.isdecimal() and len(what) < 10:
        _draft(store.verdicts.get(int(what)), screen)
    elif what[:1] == "v" and what[1:].isdecimal() and len(what) < 10:
        _version(store.versions.get(int(what[1:])), screen)
    elif episode := _episode(store, what):
        score = None if episode.score is None else str(episode.score)
        facts = {"topic": episode.topic, "scope": episode.scope, "route": episode.route}
        facts |= {"score": score, "correction": episode.correction}
        rows = [(name, fact) for name, fact in facts.items() if fact is not None]
        screen.result(asdict(episode), table(("", ""), rows), transcript(episode.messages, 2000))
    else:
        _item(store, store.versions.live.find(what), screen)


def _item(store: Store, item: Item, screen: Screen) -> None:
    value, shown = {"id": item.id, **item.model_dump()}, _whole(item)
    if item.episodes:
        shown.append(f"Learned from {len(item.episodes):,} episodes: {' '.join(item.episodes[:5])}")
    if isinstance(item, Lesson):
        record = records([item], store.episodes.all(probe=False), store.versions.get)[item.id]
        value["record"] = asdict(record)
        shown.append(str(record))
    screen.result(value, *shown)


def _episode(store: Store, name: str) -> Episode | None:
    with suppress(BadInput):
        return store.episodes.get(name)
    return None


def _version(version: Version, screen: Screen) -> None:
    items = [{"id": item.id, **item.model_dump()} for item in version.items]
    rows = [(item.id, _brief(item)) for item in version.items]
    screen.result(
        {"version": version.id, "items": items},
        table(("", ""), rows, f"Version {version.id}")
        if rows
        else f"Version {version.id} is empty.",
    )


def _draft(verdict: Verdict, screen: Screen) -> None:
    shown: list[RenderableType] = [verdicts.as_table([verdict]), f"Tested: {verdict.arms}."]
    for id, item in verdict.changes.items():
        shown += _whole(item) if item else [f"Drops {id}."]
    worst = sorted(verdict.pairs, key=lambda pair: pair.after - pair.before)[:PROBES]
    if worst:
        rows = [(pair.label, pair.before, pair.after) for pair in worst]
        shown.append(table(("Probe", "Before", "After"), rows, "Probes, the worst first"))
    value = verdicts.as_json(verdict) | {"changes": verdict.changes, "pairs": verdict.pairs}
    screen.result(value, *shown)


def _brief(item: Item) -> str:
    if isinstance(item, Lesson):
        return item.text
    if isinstance(item, Skill):
        return item.description
    use = f"in place of {len(item.archived):,} episodes" if item.archived else "with retrieval on"
    return f"weights for {item.model}, {use}"


def _whole(item: Item) -> list[RenderableType]:
    shown: list[RenderableType] = [f"{item.id}: {_brief(item)}"]
    if isinstance(item, Skill):
        code = plain(item.code.strip()).plain
        shown.append(Syntax(code, "python", theme="ansi_dark", word_wrap=True))
        facts = {"needs": item.needs, "gives": item.gives, "uses": item.uses}
        rows = [(n, ", ".join(f"{k} {v}" for k, v in f.items())) for n, f in facts.items() if f]
        if item.runs:
            rows.append(("runs", f"{item.successes} of {item.runs} succeeded, V {item.value:.2f}"))
        shown += [table(("", ""), rows)] * bool(rows)
    return shown
