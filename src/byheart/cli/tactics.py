"""The options that say how a task is gone about."""

from argparse import ArgumentParser, Namespace

from byheart.agent.hints import EPISODES
from byheart.agent.tactics import PROMPTINGS, RETRIES, Tactics


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--trials", type=int, metavar="N", help="tries at a task (default: the environment's, or 1)"
    )
    add("--retries", choices=RETRIES, default="reflect", help="with advice (default), or without")
    add("--prompting", choices=PROMPTINGS, default="plain", help="a baseline (default: plain)")
    add("--examples", type=int, default=EPISODES, metavar="N", help="the most that retrieval shows")


def chosen(args: Namespace) -> Tactics:
    return Tactics(args.trials, args.retries, args.prompting, args.examples)
