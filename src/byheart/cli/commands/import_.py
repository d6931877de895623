"""Reads an agent's logs as episodes, and says what was taken and what was not."""

import argparse
from dataclasses import asdict
from pathlib import Path

from byheart import limits
from byheart.cli.screen import Screen, table
from byheart.experience.episode import check_label
from byheart.formats.imports import Imported, import_log
from byheart.formats.logs import Log
from byheart.store.store import Store

SHOWN = 20
"""How many of a file's faults are printed."""
_COUNTS = ("added", "already", "skipped")


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE",
        help="OpenAI chat or Responses, Anthropic Messages, ShareGPT, OpenTelemetry spans or an "
        "export; plain, gzip or xz. - is standard input",
    )  # fmt: skip
    parser.add_argument("--scope", help="whose data it is, where the log does not say")
    parser.add_argument("--topic", help="the family of tasks, where the log does not say")
    parser.add_argument("--dataset", help="the data set of its task ids, where it does not say")


def run(args: argparse.Namespace, screen: Screen) -> int:
    for name in ("scope", "topic", "dataset"):
        check_label(f"--{name}", getattr(args, name))
    limits.check_episode((), (), args.scope, args.topic)
    store = Store(args.home)
    files = []
    for path in args.files:
        log = Log(path, args.dataset, args.scope, args.topic)
        files.append(imported := import_log(store, log, screen.step))
        if imported.error:
            screen.note(imported.error)
            continue
        for fault in imported.faults[:SHOWN]:
            screen.note(str(fault))
        if imported.skipped > SHOWN:
            screen.note(f"{log.name}: {imported.skipped - SHOWN:,} more were skipped; see --json")
    totals = {name: sum(getattr(file, name) for file in files) for name in _COUNTS}
    rows = [
        (f.file, f.added, f.already, f.skipped, f.tool_calls, f.without_outcome)
        for f in files
        if not f.error
    ]
    headers = ("File", "Added", "Already there", "Skipped", "Tool calls", "No outcome")
    shown = [table(headers, rows)] if rows else []
    screen.result(totals | {"files": list(map(asdict, files))}, *shown, _summary(files, **totals))
    return int(any(file.error for file in files))


def _summary(files: list[Imported], added: int, already: int, skipped: int) -> str:
    failed = sum(bool(file.error) for file in files)
    return (
        f"Episodes added: {added:,}. Already there: {already:,}. Records skipped: {skipped:,}."
        + (f" Files that could not be read: {failed:,}." if failed else "")
    )
