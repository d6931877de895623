"""Writes out episodes, skills or adapters, in forms that need no byheart to read."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from byheart.cli.screen import Screen, plain
from byheart.errors import BadInput
from byheart.experience.episode import check_label
from byheart.formats.adapters import adapter_folders
from byheart.formats.exports import as_array, to_line
from byheart.formats.output import Writer, write_all, write_file
from byheart.formats.skills import skill_folders, skills_module
from byheart.gate.versions import Version
from byheart.store.store import Store


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "what", nargs="?", default="episodes",
        choices=("episodes", "skills", "agent-skills", "adapters"),
        help="episodes as JSON Lines (the default), skills as a Python module, agent-skills as "
        "folders with a SKILL.md, adapters as PEFT folders",
    )  # fmt: skip
    parser.add_argument(
        "-o", "--out", type=Path, metavar="PATH",
        help="a file for episodes or skills (default: standard output), a folder for the others",
    )  # fmt: skip
    parser.add_argument("--force", action="store_true", help="replace what is there")
    parser.add_argument("--scope", help="only the episodes of this scope")
    parser.add_argument("--topic", help="only the episodes of this topic")
    parser.add_argument("--version", type=int, help="its skills or adapters (default: live)")


def run(args: argparse.Namespace, screen: Screen) -> None:
    for name in ("version",) if args.what == "episodes" else ("scope", "topic"):
        if getattr(args, name) is not None:
            raise BadInput(f"--{name} does not apply to {args.what}.")
    if args.what in ("agent-skills", "adapters") and args.out is None:
        raise BadInput(f"Name a folder for the {args.what} with --out.")
    store = Store(args.home)
    if args.what == "episodes":
        _episodes(store, args, screen)
    elif args.what == "skills":
        module = skills_module(_version(store, args, "skills").skills)
        if args.out:
            _write(args.out.parent, _file(args.out, [module.encode()]), args, screen)
        elif args.json:
            screen.result({"module": module})
        else:
            _print([module.encode()])
    elif args.what == "agent-skills":
        _write(args.out, skill_folders(_version(store, args, "skills").skills), args, screen)
    else:
        adapters = _version(store, args, "adapters").adapters.values()
        _write(args.out, adapter_folders(adapters, store.files), args, screen)


def _episodes(store: Store, args: argparse.Namespace, screen: Screen) -> None:
    for name in ("scope", "topic"):
        check_label(f"--{name}", getattr(args, name))

    def lines() -> Iterator[bytes]:
        count = 0
        for episode in store.episodes.all():
            if args.scope in (None, episode.scope) and args.topic in (None, episode.topic):
                count += 1
                yield to_line(episode)
        # A mistyped home or scope must not cost the user a backup.
        if not count and args.out and args.out.is_file():
            raise BadInput(f"There are no such episodes, so {args.out} is left as it is.")
        screen.note(f"Episodes exported: {count:,}.")

    if args.out:
        _write(args.out.parent, _file(args.out, lines()), args, screen)
    else:
        _print(as_array(lines()) if args.json else lines())


def _version(store: Store, args: argparse.Namespace, kind: str) -> Version:
    version = store.versions.live if args.version is None else store.versions.get(args.version)
    if not getattr(version, kind):
        raise BadInput(f"Version {version.id} has no {kind}. `byheart learn` proposes them.")
    return version


def _file(path: Path, pieces: Iterable[bytes]) -> dict[str, Writer]:
    return {path.name: partial(write_file, pieces, path.suffix)}


def _write(
    folder: Path, writers: dict[str, Writer], args: argparse.Namespace, screen: Screen
) -> None:
    paths = list(map(str, write_all(folder, writers, args.force)))
    screen.result({"written": paths}, "\n".join(f"Wrote {path}" for path in paths))


def _print(pieces: Iterable[bytes]) -> None:
    if sys.stdout.isatty():
        sys.stdout.writelines(plain(piece.decode()).plain for piece in pieces)
    else:
        sys.stdout.buffer.writelines(pieces)  # As UTF-8, whatever the locale.
