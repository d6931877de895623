"""Options and output that several commands share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from byheart.agent.memory import Memory
from byheart.cli import tactics
from byheart.cli.screen import Screen
from byheart.envs.base import Environment
from byheart.envs.load import BUILT_IN, load_environment
from byheart.errors import BadInput
from byheart.models.base import Budget, Meter


def running(parser: ArgumentParser, without: str) -> None:
    """The options of a command that runs tasks."""
    add = parser.add_argument
    add("env", nargs="?", metavar="ENV", help=f"{', '.join(BUILT_IN)} or module:object; {without}")
    add("--model", help="a Hugging Face name, a folder, or a model behind an OpenAI-style API")
    add("--data", type=Path, metavar="DIR", help="the environment's data folder")
    add("--seed", type=int, default=0, metavar="N")
    add("--workers", type=int, default=1, metavar="N", help="processes that run tasks")
    add("--cluster", metavar="HOST:PORT", help="run them on this Ray cluster")
    add("--read-only", action="append", metavar="GLOB", help="tools that change nothing")
    add("--max-calls", type=int, metavar="N", help="stop after this many model calls")
    add("--max-tokens", type=int, metavar="N", help="stop after this many tokens")
    tactics.arguments(parser)


def environment(args: Namespace) -> Environment | None:
    if args.env is None and args.data:
        raise BadInput("--data needs an ENV.")
    return load_environment(args.env, args.data) if args.env else None


def model_note(env: Environment | None) -> str:
    """The name of the note that holds the model last learned with."""
    return f"model for {env.name if env else 'logs'}"


def meter(args: Namespace) -> Meter:
    return Meter(Budget(args.max_calls, args.max_tokens))


def item_argument(parser: ArgumentParser) -> None:
    parser.add_argument("item", help="a lesson's id, a skill's name or an adapter's topic")


def say_standing(memory: Memory, screen: Screen, text: str, **values: object) -> None:
    status = memory.status()
    screen.result(values | status, f"{text} Version {status['version']} is live.")
