"""VIMA-Bench's tasks and levels, and its oracle as the teacher."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import count, product
from pathlib import Path
from random import Random
from statistics import fmean

from byheart.envs.attempt import Attempt
from byheart.envs.base import Outcome
from byheart.envs.table import look
from byheart.envs.vima.simulator import Layout, Move, simulator
from byheart.envs.vima.world import Tabletop
from byheart.errors import BadInput
from byheart.experience.episode import Task
from byheart.experience.messages import Call

TASKS = (
    "visual_manipulation",
    "scene_understanding",
    "rotate",
    "rearrange",
    "rearrange_then_restore",
    "pick_in_order_then_restore",
)
NEW_TASKS = ("sweep_without_touching", "novel_adj_and_noun", "follow_motion", "same_texture")
PARTITIONS = {
    "train": "train",
    "L1": "placement_generalization",
    "L2": "combinatorial_generalization",
    "L3": "novel_object_generalization",
    "L4": "novel_task_generalization",
}
SPLITS = {"test": ("L1", "L2", "L3")} | {level: (level,) for level in PARTITIONS}


class Vima:
    name = "vima"
    pilot: object = "byheart.robot:Robot"
    trials = 3

    def __init__(self, data: Path | None = None, only: Sequence[str] = TASKS + NEW_TASKS) -> None:
        """`data` is a checkout of VIMABench, or holds one. Without one it must be importable."""
        places = [Path(data).absolute() / part for part in ("", "VIMABench")] if data else []
        self._checkout = next((path for path in places if (path / "vima_bench").is_dir()), None)
        if not (self._checkout or find_spec("vima_bench")):
            raise BadInput(
                f"VIMA-Bench was not found{f' in {data}' if data else ''}. Clone "
                "https://github.com/vimalabs/VIMABench, and give its folder with --data or put it "
                "on PYTHONPATH."
            )
        if not only or not set(only) <= {*TASKS, *NEW_TASKS}:
            raise BadInput(f"`only` must list some of: {', '.join(TASKS + NEW_TASKS)}.")
        self._only = only

    def tasks(self, split: str, seed: int) -> Iterator[Task]:
        if split not in SPLITS:
            raise BadInput(f"vima has no split {split!r}. Use one of: {', '.join(SPLITS)}.")
        names = [name for name in (NEW_TASKS if split == "L4" else TASKS) if name in self._only]
        for number in count() if names else ():
            for level, name in product(SPLITS[split], names):
                # Training has the even seeds, so that no test is ever one of its episodes.
                drawn = 2 * Random(f"{seed} {level} {name} {number}").getrandbits(31)
                layout = Layout(name, PARTITIONS[level], drawn + (level != "train"))
                topic = name if level == "train" else f"{name} {level}"
                yield Task(f"{topic} {layout.seed}", "At the table:", topic, data=(layout, level))

    def start(self, task: Task) -> Tabletop:
        layout, level = task.data
        return Tabletop(self._checkout, layout, () if level == "train" else (level, layout.name))

    def teacher(self, attempt: Attempt) -> None:
        """VIMA-Bench's scripted oracle, which reads the simulator's state."""
        layout, level = attempt.task.data
        if level != "train":
            raise BadInput("The oracle demonstrates training tasks only.")
        moves: list[Move] = []
        look(attempt)
        while not attempt.over and (move := simulator(self._checkout).oracle(layout, moves)):
            attempt.call(Call("move", move))
            moves.append(move)
            look(attempt)

    def summarise(self, outcomes: Sequence[Outcome]) -> dict[str, float]:
        """Success at each level and in each task."""
        groups = {
            name: [outcome.score for outcome in outcomes if name in outcome.metrics]
            for name in (*PARTITIONS, *TASKS, *NEW_TASKS)
        }
        return {name: fmean(scores) for name, scores in groups.items() if scores}
