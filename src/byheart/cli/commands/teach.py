"""`byheart teach`."""

from argparse import ArgumentParser, Namespace

from byheart.agent.memory import Memory
from byheart.agent.own_lessons import cap_in, teach
from byheart.cli import options
from byheart.cli.screen import Screen


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lesson", help="one sentence, in quotes")
    parser.add_argument("--max-lessons", type=int, metavar="N", help="that the list holds")


def run(args: Namespace, screen: Screen) -> None:
    memory = Memory(args.home)
    with memory.store.db.writing():
        cap_in(memory.store, args.max_lessons)
        id = teach(memory.store, args.lesson).id
    options.say_standing(memory, screen, f"Added and pinned {id}.", item=id)
