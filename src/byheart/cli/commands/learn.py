"""`byheart learn`."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from byheart.agent.loop import learn
from byheart.agent.memory import Memory
from byheart.agent.plan import CHECKS, WRITERS, Plan
from byheart.agent.routes import Player
from byheart.agent.teachers import load_teacher
from byheart.cli import options, tactics, verdicts
from byheart.cli.screen import Screen
from byheart.errors import ByheartError
from byheart.gate.rules import MARGIN, MAX_PROBES, RULES
from byheart.models.load import DEFAULT_MODEL, load_model
from byheart.skills.options import ABLATIONS
from byheart.weights.admission import ADMISSIONS
from byheart.weights.syllabus import REPLAY

_MARGIN = f"how much worse a cheaper draft may be (default: {MARGIN})"


def arguments(parser: ArgumentParser) -> None:
    options.running(parser, "without one, learn from the stored episodes")
    add = parser.add_argument
    add("--forms", help="any of skills,lessons,weights (default: all that the model allows)")
    add("--teacher", help="a model or module:function that tries the tasks that the agent fails")
    add("--episodes", type=int, metavar="N", help="tasks to practise on, for each form")
    add("--rounds", type=int, default=1, metavar="N", help="of practising, learning and testing")
    add("--max-lessons", type=int, metavar="N", help="in the list (default: as last time, or 20)")
    add("--writer", choices=WRITERS, default="traces", help="what writes skills (default: traces)")
    add("--ablation", choices=ABLATIONS, default="full", help="parts of skills to switch off")
    add("--epochs", type=int, metavar="N", help="of training weights")
    add("--history", type=int, metavar="N", help="the latest results that an adapter is shown")
    add("--replay", type=float, default=REPLAY, metavar="X", help="old episodes for each new one")
    add("--admission", choices=ADMISSIONS, default="either", help="of a topic to training")
    add("--checks", type=int, default=CHECKS, metavar="N", help="tasks of each released topic")
    add("--floor", type=by_topic, action="append", metavar="[TOPIC=]X", help="of a release")
    add("--margin", type=by_topic, action="append", metavar="[TOPIC=]X", help=_MARGIN)
    add("--max-probes", type=int, default=MAX_PROBES, metavar="N", help="for each draft")
    add("--rule", choices=RULES, default="sequential", help="the gate's (default: sequential)")


def by_topic(text: str) -> tuple[str, float]:
    topic, _, score = text.rpartition("=")
    return topic, float(score)


def run(args: Namespace, screen: Screen) -> None:
    floors, margins = dict(args.floor or ()), dict(args.margin or ())
    plan = Plan(
        env=options.environment(args), forms=args.forms, episodes=args.episodes,
        teacher=load_teacher(args.teacher) if args.teacher else None, read_only=args.read_only,
        writer=args.writer, options=ABLATIONS[args.ablation], seed=args.seed, workers=args.workers,
        margin=margins.pop("", MARGIN), margins=margins, max_probes=args.max_probes, rule=args.rule,
        floor=floors.pop("", None), floors=floors, history=args.history, rounds=args.rounds,
        replay=args.replay, admission=args.admission, checks=args.checks,
        max_lessons=args.max_lessons, cluster=args.cluster, epochs=args.epochs,
    )  # fmt: skip
    store, note = Memory(args.home).store, options.model_note(plan.env)
    last = store.note(note)
    name = args.model or ((last or DEFAULT_MODEL) if plan.needs_model else None)
    model = load_model(name) if name else None
    if model:
        # Before the round, so that one that is stopped goes on with it; but not if it is unfit.
        plan.learners(model, store)
        store.keep(note, model.name)
    meter, chosen = options.meter(args), tactics.chosen(args)
    try:
        learned = learn(Player(store, model, meter, progress=screen, tactics=chosen), plan)
    except ByheartError:
        if not meter.usage.model_calls:  # such as a mistyped name, which `eval` must not inherit
            store.keep(note, last)
        raise
    usage = learned.usage
    summary = (
        f"Version {learned.version} is live. Practised {learned.episodes:,} episodes; used "
        f"{usage.model_calls:,} model calls, {usage.input_tokens:,} input tokens and "
        f"{usage.output_tokens:,} output tokens."
    )
    for teacher, cost in learned.teaching.items():
        summary += (
            f"\nThe {teacher} succeeded in {cost.successes:,} of {cost.episodes:,} episodes, for "
            f"{cost.usage.model_calls:,} model calls, {cost.usage.tokens:,} tokens and "
            f"{cost.seconds:,.1f} s."
        )
    if learned.checks:
        reopened = ", ".join(check.topic for check in learned.checks if check.reopened)
        topics = len({check.topic for check in learned.checks})
        summary += f"\nReleased topics checked: {topics}; reopened: {reopened or 'none'}."
    if learned.stopped:
        summary += f"\n{learned.stopped} The same command goes on from here."
    if waiting := [verdict.id for verdict in learned.verdicts if verdict.outcome == "waiting"]:
        summary += f"\nSettle a waiting draft with more episodes, or: byheart approve {waiting[-1]}"
    screen.result(
        {
            "version": learned.version,
            "episodes": learned.episodes,
            **asdict(usage),
            "stopped": learned.stopped,
            "teaching": learned.teaching,
            "checks": learned.checks,
            "verdicts": list(map(verdicts.as_json, learned.verdicts)),
        },
        verdicts.as_table(learned.verdicts) if learned.verdicts else "Nothing was proposed.",
        summary,
    )
