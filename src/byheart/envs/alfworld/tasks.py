"""The environment: its splits, its download and its teacher."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from random import Random

from byheart.envs.alfworld.games import Game, games_in, games_of
from byheart.envs.alfworld.habits import Habits
from byheart.envs.alfworld.teacher import teach
from byheart.envs.alfworld.world import Household
from byheart.envs.attempt import Attempt
from byheart.envs.cache import cache_folder
from byheart.envs.files import File, missing
from byheart.errors import BadInput, extra
from byheart.experience.episode import Task

STEPS = 50
SPLITS = {
    "train": "train",
    "test": "valid_unseen",
    "valid_unseen": "valid_unseen",
    "valid_seen": "valid_seen",
    "eval_out_of_distribution": "valid_unseen",
    "eval_in_distribution": "valid_seen",
}


class ALFWorld:
    name = "alfworld"
    episodes = 1_000
    epochs = 1
    independent = True
    corrects = True
    archive = File(
        "json_2.1.2_tw-pddl.zip",
        "https://github.com/alfworld/alfworld/releases/download/0.4.0/json_2.1.2_tw-pddl.zip",
    )

    def __init__(self, data: Path | str | None = None) -> None:
        """`data` holds a folder named `alfworld`."""
        self._data = data
        self.folder = Path(data or cache_folder() / "data").expanduser() / self.name

    def tasks(self, split: str, seed: int) -> Iterator[Task]:
        games = self._split(split)
        Random(seed).shuffle(games)
        return (
            Task(
                game.id,
                game.request,
                game.type,
                max_calls=STEPS,
                data=game,
                history=1,
                deterministic=True,
            )
            for game in games
        )

    def start(self, task: Task) -> Household:
        with extra("alfworld"):
            from byheart.envs.alfworld.engine import Engine
        return Household(Engine(task.data))

    def teacher(self, attempt: Attempt) -> None:
        """A script that searches a training game, from wherever the attempt stands."""
        game = self._games.get(attempt.task.id)
        if game is None or game.split != "train":
            raise BadInput(f"{attempt.task.id} is not a training task, so it has no teacher.")
        teach(attempt, game, self._habits, erring=not attempt.calls)

    def set_up(self, note: Callable[[str], None]) -> Path:
        """Fetch the games, unless the folder has some to train on and some to test on."""
        if not {"train", "valid_unseen"} <= {game.split for game in games_in(self.folder)}:
            note(f"Downloading {self.archive.url}")
            self.archive.fetch(self.folder, self._check)
        return self.folder

    @cached_property
    def _games(self) -> dict[str, Game]:
        return {game.id: game for game in games_in(self.folder)}

    @cached_property
    def _habits(self) -> Habits:
        return Habits(self._split("train"))

    def _split(self, split: str) -> list[Game]:
        if split not in SPLITS:
            raise BadInput(f"{self.name} has no split {split!r}. Use: {', '.join(SPLITS)}.")
        if games := [game for game in self._games.values() if game.split == SPLITS[split]]:
            return games
        del self._games  # They may be fetched yet.
        raise missing(f"split {SPLITS[split]} in {self.folder}", self.name, self._data)

    def _check(self, download: Path) -> None:
        if not games_of(download):
            raise BadInput(f"{self.archive.url} holds no games.")
