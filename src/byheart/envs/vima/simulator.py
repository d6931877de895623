"""One simulator process for each thread, which goes to whichever episode it is asked about."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from byheart.errors import ByheartError, MissingExtra

Move = dict[str, Any]
_mine = threading.local()


@dataclass(frozen=True)
class Layout:
    """All that decides how an episode begins."""

    name: str
    partition: str
    seed: int


class Simulator:
    def __init__(self, checkout: Path | None) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="byheart-vima-"))
        path = os.pathsep.join(str(part) for part in [checkout, *sys.path] if part)
        settings = {"PYTHONPATH": path, "TMPDIR": str(self._folder), "OMP_NUM_THREADS": "1"}
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("bench.py"))], text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log,
                env=os.environ | settings,
            )  # fmt: skip
        weakref.finalize(self, _end, self._process, self._folder, os.getpid())
        self._at: tuple[Layout, list[Move]] | None = None
        self._opening: tuple[Layout, dict[str, Any]] | None = None

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def opening(self, layout: Layout) -> dict[str, Any]:
        """Kept, so that a trial that makes no move costs nothing."""
        if not self._opening or self._opening[0] != layout:
            self._opening = layout, self._reset(layout)
        return self._opening[1]

    def move(self, layout: Layout, before: Sequence[Move], move: Move) -> dict[str, Any]:
        self._reach(layout, before)
        result: dict[str, Any] = self._ask("move", move)
        self._at = layout, [*before, move]
        return result

    def oracle(self, layout: Layout, before: Sequence[Move]) -> Move | None:
        self._reach(layout, before)
        move: Move | None = self._ask("oracle", {})
        return move

    def _reach(self, layout: Layout, moves: Sequence[Move]) -> None:
        if self._at != (layout, list(moves)):
            self._reset(layout)
            for done, move in enumerate(moves):
                self.move(layout, moves[:done], move)

    def _reset(self, layout: Layout) -> dict[str, Any]:
        opening: dict[str, Any] = self._ask("reset", asdict(layout))
        self._at = layout, []
        return opening

    def _ask(self, method: str, arguments: dict[str, Any]) -> Any:
        process = self._process
        assert process.stdin
        assert process.stdout
        try:
            with suppress(BrokenPipeError):
                print(json.dumps([method, arguments]), file=process.stdin, flush=True)
            if line := process.stdout.readline():
                return json.loads(line)
        except KeyboardInterrupt:
            process.kill()  # Else the next question would get this one's answer.
            process.wait()
            raise
        process.wait()
        last = (self._folder / "log").read_text(errors="replace").strip().rpartition("\n")[2]
        if last.startswith("ModuleNotFoundError"):
            raise MissingExtra(
                f"VIMA-Bench needs the 'robot' extra ({last}). "
                'In a clone of byheart, run: pip install ".[robot]"'
            )
        raise ByheartError(f"VIMA-Bench's simulator stopped: {last or 'it was killed'}")


def simulator(checkout: Path | None) -> Simulator:
    """This thread's. A forked child must not talk to its parent's."""
    held: dict[tuple[int, Path | None], Simulator] = vars(_mine).setdefault("held", {})
    key = os.getpid(), checkout
    if key not in held or not held[key].alive:
        held[key] = Simulator(checkout)
    return held[key]


def _end(process: subprocess.Popen[str], folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        process.kill()
        process.communicate()
        shutil.rmtree(folder, ignore_errors=True)
