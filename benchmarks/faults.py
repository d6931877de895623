"""Kills record, import, learn and release at random moments, on both databases.

    python -m benchmarks.faults [KILLS]

It stops at the first acknowledged write that is lost, and at the first error in any process.
"""

import logging
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from tests import postgres
from tests.store import faults

TURNS = 150


def run(database: str, home_at: Callable[[Path], str], folder: Path, kills: int) -> None:
    homes, draws = (home_at(folder / str(number)) for number in count()), Random()
    home, ledger = next(homes), faults.Ledger(folder / "crowd")
    writers = [faults.forked(ledger.write, home, n, TURNS) for n in range(faults.WRITERS)]
    assert faults.finished(*writers)
    print(database, f"{len(writers)} writers:", {"acknowledged": ledger.check(home)}, flush=True)
    writes = faults.kill_writers(next(homes), folder / "killed", kills, draws)
    print(database, "record:", {"kills": kills, "acknowledged": writes}, flush=True)
    for name, job in faults.jobs(folder).items():
        done = faults.kill_and_resume(job, homes.__next__, kills, draws)
        print(database, f"{name}:", done, flush=True)


logging.getLogger("byheart").setLevel(logging.ERROR)
each = int(sys.argv[1]) // 4 if sys.argv[1:] else 50
with TemporaryDirectory() as work, postgres.serving() as server:
    run("SQLite", str, Path(work, "sqlite"), each)
    run("PostgreSQL", server.new_home, Path(work, "postgresql"), each)
