"""Finds the command and runs it. Only that command's file is imported, so `--help` is instant."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword
from typing import NoReturn

from byheart.errors import ByheartError

COMMANDS = {
    "demo": "watch an agent learn a game from nothing, with no API key",
    "learn": "practise, propose changes, and test each on probes",
    "eval": "measure the live version, and learn nothing",
    "status": "count what the store holds",
    "log": "list each draft, its verdict, and each change of the live version",
    "show": "show a draft, version, lesson, skill, adapter or episode",
    "approve": "make a draft live by hand, or try it on a share of traffic",
    "rollback": "go back to an earlier version",
    "teach": "add a lesson of your own, which stays as written",
    "undo": "take one lesson, skill or adapter out, for good",
    "pin": "keep one lesson, skill or adapter as it is",
    "unpin": "let learning change what a pin, undo or rollback holds",
    "import": "read an agent's logs as episodes",
    "export": "write out episodes, skills or adapters",
    "forget": "erase a scope or an episode, and what was learned from it",
    "report": "write one HTML page about the store",
    "serve": "run a proxy for OpenAI's chat API that recalls and records",
    "mcp": "serve the memory to MCP clients",
    "table": "compare routes, release policies or ablations of weights; score the router",
    "ablate": "compare the skill learner with its parts switched off",
    "setup": "install what an environment needs beside Python",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    args = _parser(argv).parse_args(argv)
    from byheart.cli.screen import Screen

    screen = Screen(args.json)
    try:
        with screen:
            status: int | None = args.run(args, screen)
            sys.stdout.flush()
        return status or 0
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ByheartError, OSError) as error:
        screen.fail(str(error))
        return 1
    except KeyboardInterrupt:
        screen.fail("Stopped. Nothing is lost: the same command goes on from here.")
        return 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """The message quotes a stray argument, which may be a URL with a password."""
        from byheart.experience.credentials import mask

        super().error(mask(message))


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(
        "byheart", description="Make an LLM agent better and cheaper at work it has done before."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}."
        )
        if [name] == list(argv[:1]):
            module = import_module(f"byheart.cli.commands.{name}{'_' * iskeyword(name)}")
            module.arguments(command)
            command.add_argument(
                "--home", default=".byheart", help="a folder or a database URL (default: .byheart)"
            )
            command.add_argument("--json", action="store_true", help="print one JSON value")
            command.set_defaults(run=module.run)
    return parser
