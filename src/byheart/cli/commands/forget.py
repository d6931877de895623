"""`byheart forget`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from byheart.agent.memory import Memory
from byheart.cli import options
from byheart.cli.screen import Screen
from byheart.errors import BadInput


def arguments(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--scope", metavar="S")
    which.add_argument("--episode", metavar="ID")


def run(args: Namespace, screen: Screen) -> None:
    # A mistyped home must not pass for a scope that has been erased.
    if "://" not in args.home and not Path(args.home, "byheart.db").expanduser().exists():
        raise BadInput(f"There is no store at {args.home}.")
    memory = Memory(args.home)
    gone = memory.forget(args.scope, episode=args.episode)
    text = f"Episodes erased: {gone.episodes:,}."
    if gone.retired:
        text += f" Retired with them, until `learn` finds them again: {', '.join(gone.retired)}."
    options.say_standing(memory, screen, text, forgotten=gone.episodes, retired=gone.retired)
