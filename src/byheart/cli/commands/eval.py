"""`byheart eval`."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from rich.console import RenderableType

from byheart.agent.evaluate import EPISODES, Evaluation, evaluate, replay_probes
from byheart.agent.memory import Memory
from byheart.agent.pilots import pilot_of
from byheart.agent.routes import Player
from byheart.cli import options, tactics
from byheart.cli.screen import Screen, table
from byheart.envs.base import Environment
from byheart.envs.load import has_state
from byheart.errors import BadInput
from byheart.gate.versions import Version
from byheart.learner import ROUTES
from byheart.models.load import DEFAULT_MODEL, load_model
from byheart.skills.measures import Measures, measures
from byheart.store.store import Store


def arguments(parser: ArgumentParser) -> None:
    options.running(parser, "without one, replay the stored probes")
    add = parser.add_argument
    add("--split", default="test", metavar="S")
    add("--episodes", type=int, default=EPISODES, metavar="N", help=f"(default: {EPISODES})")
    add("--version", type=int, metavar="V", help="(default: the live one)")
    add("--route", choices=ROUTES, help="(default: the cheapest for each task)")


def run(args: Namespace, screen: Screen) -> None:
    env, store = options.environment(args), Memory(args.home).store
    version = store.versions.live if args.version is None else store.versions.get(args.version)
    result: Evaluation
    if env is None:
        if args.route not in (None, "skills"):
            raise BadInput(f"The route {args.route} needs an ENV: a replay only runs skills.")
        result = replay_probes(store, version, args.read_only)
    else:
        name = args.model or store.note(options.model_note(env)) or _default_model(env, args.route)
        model = load_model(name) if name else None
        player = Player(
            store, model, options.meter(args), progress=screen, tactics=tactics.chosen(args)
        )
        result = evaluate(
            player, env, version, split=args.split, episodes=args.episodes, seed=args.seed,
            route=args.route, workers=args.workers, cluster=args.cluster,
        )  # fmt: skip
    values = asdict(result)
    hidden = {"env", "metrics", "intervals", *result.metrics}
    rows = [
        (k.replace("_", " "), v) for k, v in values.items() if k not in hidden and v is not None
    ]
    spans = {name: f"{low:.3f} to {high:.3f}" for name, (low, high) in result.intervals.items()}
    metrics = [(name, mean, spans.get(name)) for name, mean in result.metrics.items()]
    shown: list[RenderableType] = [
        table(("Metric", "Mean", "95% interval"), metrics, result.env or "Stored probes"),
        table(("", ""), rows),
    ]
    if env and (network := _network(store, env, version)):
        values["network"] = asdict(network)
        shown += _measured(network)
    screen.result(values, *shown)


def _network(store: Store, env: Environment, version: Version) -> Measures | None:
    """How the version's skills came about, if they were learned by play."""
    if not any(skill.gives for skill in version.skills):
        return None
    line = [version]
    while line[0].id:
        line.insert(0, store.versions.get(store.versions.parent(line[0].id)))
    return measures((e for e in store.episodes.training() if e.dataset == env.name), line)


def _measured(network: Measures) -> list[RenderableType]:
    numbers = [
        (name.replace("_", " "), value)
        for name, value in asdict(network).items()
        if not isinstance(value, list | dict)
    ]
    return [
        table(("", ""), numbers, "The skill network"),
        table(("Milestone", "First reached in iteration"), network.milestones.items()),
    ]


def _default_model(env: Environment, route: str | None) -> str | None:
    """In a world with a state, the untaught agent makes legal calls at random."""
    return None if pilot_of(env) or (has_state(env) and route != "retrieval") else DEFAULT_MODEL
