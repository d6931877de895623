"""`byheart setup`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from byheart.cli.screen import Screen
from byheart.envs.setup import set_up


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("env", metavar="ENV")
    add("--data", type=Path, metavar="DIR", help="where a data set goes (default: the cache)")


def run(args: Namespace, screen: Screen) -> None:
    folder = set_up(args.env, args.data, screen.note)
    screen.result({"env": args.env, "folder": str(folder)}, f"{args.env} is set up, in {folder}")
