"""`byheart table`."""

from argparse import ArgumentParser, Namespace
from collections import Counter

from byheart.agent.evaluate import LOOKAHEAD, spread, tasks_of
from byheart.agent.memory import Memory
from byheart.agent.recall import alike_in
from byheart.agent.routes import Player
from byheart.agent.scores import COSTS, Scores
from byheart.agent.tables import TABLES, Estimate, Tables
from byheart.agent.tasks import to_probe
from byheart.cli import options, tactics
from byheart.cli.screen import Screen, table
from byheart.envs.base import Environment
from byheart.errors import BadInput, BudgetSpent
from byheart.experience.episode import Task
from byheart.experience.router import accuracy
from byheart.gate.versions import Adapter, Version
from byheart.models.load import DEFAULT_MODEL, load_model
from byheart.store.routing import examples, router_of
from byheart.store.store import Store

EPISODES = 100
_KINDS = ("right", "wrong", "unsure")
_HELD = "probes"


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", choices=(*TABLES, "router"))
    options.running(parser, "the router's table needs none")
    add("--split", metavar="S", help=f"(default: test; for examples, the training split's {_HELD})")
    add("--episodes", type=int, default=EPISODES, metavar="N", help=f"(default: {EPISODES})")
    add("--only", metavar="ROWS", help="with commas between; the others are held against the first")
    add("--metric", default="score", help="the one to show; --json has all (default: score)")
    add("--draft", type=int, action="append", metavar="N", help="take this draft as live")
    add("--afresh", action="store_true", help="play again the tasks whose results are kept")


def run(args: Namespace, screen: Screen) -> None:
    env, store = options.environment(args), Memory(args.home).store
    version = store.versions.live
    for draft in args.draft or ():
        version = version.changed(store.verdicts.get(draft).changes)
    if args.table == "router":
        _router(store, version, screen)
    elif env is None:
        raise BadInput(f"The table {args.table} needs an ENV.")
    elif min(args.episodes, args.workers) < 1:
        raise BadInput("episodes and workers must be at least 1.")
    else:
        try:
            _compare(store, version, env, args, screen)
        except BudgetSpent as error:
            raise BudgetSpent(f"{error} The same command goes on from here.") from None


def _compare(
    store: Store, version: Version, env: Environment, args: Namespace, screen: Screen
) -> None:
    model = load_model(args.model or store.note(options.model_note(env)) or DEFAULT_MODEL)
    meter, chosen = options.meter(args), tactics.chosen(args)
    player = Player(store, model, meter, progress=screen, tactics=chosen)
    # A setting is chosen by the table of examples, so it keeps off the test split.
    split = args.split or (_HELD if args.table == "examples" else "test")
    tasks = _tasks(store, env, split, args)
    scores = Scores(player, env, version, tasks, split, args.workers, args.afresh, args.cluster)
    trained = _trained(store, version, env)
    only = [name.strip() for name in args.only.split(",")] if args.only else []
    rows = Tables(scores, env, trained).rows(args.table, only)
    if not screen.json and args.metric not in rows[0].metrics:
        known = ", ".join(rows[0].metrics)
        raise BadInput(f"There is no metric {args.metric!r}. Use one of: {known}.")
    cells = [
        (
            row.name, _points(row.metrics.get(args.metric)),
            _points(row.differences.get(args.metric), "+"),
            *(f"{row.costs[cost]:,.{digits}f}" for cost, digits in zip(COSTS, "1002", strict=True)),
            row.retrievable,
        )
        for row in rows
    ]  # fmt: skip
    headers = ("", args.metric, f"vs {rows[0].name}", "Calls", "In", "Out", "Sec", "Kept")
    notes = [
        "Points, with 95% intervals. Calls, tokens in and out, and seconds are for each task. "
        "Kept: episodes still retrievable.",
        *(f"{row.name}: {row.note}" for row in rows if row.note),
    ]
    if untested := sorted(trained.keys() - version.adapters.keys()):
        notes.append(f"Rows that force an adapter use a draft's for: {', '.join(untested)}.")
    about = {"table": args.table, "env": env.name, "model": model.name, "version": version.id}
    about |= {"drafts": args.draft or [], "not_live": untested}
    about |= {"split": split, "episodes": len(tasks)}
    kind = split if split == _HELD else f"{split} tasks"
    title = f"{env.name}: {len(tasks):,} {kind}, {model.name}"
    screen.result(about | {"rows": rows}, table(headers, cells, title), "\n".join(notes))


def _tasks(store: Store, env: Environment, split: str, args: Namespace) -> list[Task]:
    if split != _HELD:
        return tasks_of(env, split, args.seed, args.episodes)
    # Those that approved an adapter come last, since they would flatter it.
    count, uses = max(args.episodes, LOOKAHEAD), store.tasks.uses()
    if probes := to_probe(store, env, args.seed, count, lambda task: True, uses):
        return spread(probes.values(), args.episodes)
    raise BadInput(f"{env.name} has too few training tasks to hold any out. Name a --split.")


def _trained(store: Store, version: Version, env: Environment) -> dict[str, Adapter]:
    """By topic, the version's adapter or else the last drafted. The newest comes last."""
    own = {episode.id for episode in store.episodes.training() if episode.dataset == env.name}
    found: dict[str, Adapter] = {}
    for item in (item for verdict in store.verdicts.all() for item in verdict.changes.values()):
        if isinstance(item, Adapter) and not own.isdisjoint(item.episodes):
            found.pop(item.topic, None)
            found[item.topic] = version.adapters.get(item.topic, item)
    return found


def _points(estimate: Estimate | None, sign: str = "") -> str | None:
    if estimate is None:
        return None
    mean, low, high = (100 * value for value in (estimate.mean, estimate.low, estimate.high))
    return f"{mean:{sign}.1f}\n{low:{sign}.1f} to {high:{sign}.1f}"


def _router(store: Store, version: Version, screen: Screen) -> None:
    counts = accuracy(router_of(store), examples(store, probe=True), alike_in(version))
    if not counts:
        raise BadInput("No held-out episode has a topic yet. Import or record more, and learn.")
    total = sum(counts.values(), Counter[str]())
    topics = {topic: {kind: counts[topic][kind] for kind in _KINDS} for topic in sorted(counts)}
    cells = [(topic, *found.values()) for topic, found in topics.items()]
    cells.append(("(all)", *(total[kind] for kind in _KINDS)))
    screen.result(
        {kind: total[kind] for kind in _KINDS} | {"topics": topics},
        table(("Topic", "Right", "Wrong", "Unsure"), cells, "Held-out tasks, by their first turn"),
        "Where the router is unsure, retrieval stays on.",
    )
