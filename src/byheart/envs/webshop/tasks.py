"""WebShop as an environment: its files, and its goals as tasks, split by product."""

from collections.abc import Callable, Iterator
from functools import cached_property
from hashlib import sha256
from itertools import chain, zip_longest
from pathlib import Path
from random import Random
from typing import Any

from pydantic import TypeAdapter

from byheart.envs.attempt import Attempt
from byheart.envs.cache import cache_folder
from byheart.envs.files import File, missing, read
from byheart.envs.webshop.goals import Goal, goals_of
from byheart.envs.webshop.products import Labels, Listing, Product, products_of
from byheart.envs.webshop.search import Search
from byheart.envs.webshop.shop import Shop
from byheart.envs.webshop.teacher import Teacher
from byheart.errors import BadInput
from byheart.experience.episode import Task

# Upstream's own copies are on Google Drive, which often refuses programs.
URL = "https://huggingface.co/datasets/YWZBrandon/webshop-data/resolve/main"
LISTINGS = File("items_shuffle_1000.json", f"{URL}/items_shuffle_1000.json")
LABELS = File("items_ins_v2_1000.json", f"{URL}/items_ins_v2_1000.json")
SHAPES: dict[File, TypeAdapter[Any]] = {
    LISTINGS: TypeAdapter(list[Listing]),
    LABELS: TypeAdapter(dict[str, Labels]),
}

SPLITS = ("train", "test", "test_by_goal")
"""The last has the same goals as `test`, in the order of upstream: all shuffled together."""
TEST, PROBES = 0.25, 0.2
"""The shares of all products that are kept for the test split, and for probes."""


class WebShop:
    name = "webshop"
    episodes = 500
    epochs = 1
    independent = True
    corrects = True

    def __init__(self, data: Path | str | None = None) -> None:
        """`data` holds a folder named `webshop`."""
        self._data = data
        self.folder = Path(data or cache_folder() / "data").expanduser() / self.name

    def tasks(self, split: str, seed: int) -> Iterator[Task]:
        """In rounds, with one goal of each product that has any left; or `test_by_goal`."""
        if split not in SPLITS:
            raise BadInput(f"{self.name} has no split {split!r}. Use: {', '.join(SPLITS)}.")
        random = Random(seed)
        piles = [goals_of(p) for p in self._products if _is_test(p) == (split != "train")]
        if split == "test_by_goal":
            piles = [list(chain.from_iterable(piles))]
        random.shuffle(piles)
        for pile in piles:
            random.shuffle(pile)
        return (
            Task(goal.id, goal.request, self.name, data=goal, history=1, deterministic=True)
            for goal in chain.from_iterable(zip_longest(*piles))
            if goal is not None
        )

    def is_probe(self, task: Task) -> bool:
        """Whole products are held out: a goal says little once its sibling was practised."""
        return _lot(task.data.product) < TEST + PROBES

    def start(self, task: Task) -> Shop:
        return Shop(task.data, self._search)

    def teacher(self, attempt: Attempt) -> None:
        """A script that finishes an attempt at a training task."""
        goal = attempt.task.data
        if not isinstance(goal, Goal) or _is_test(goal.product):
            raise BadInput(f"{attempt.task.id} is not a training task, so it has no teacher.")
        Teacher(goal, self._search).finish(attempt)

    def set_up(self, note: Callable[[str], None]) -> Path:
        """Fetch the files that the folder lacks."""
        for file, shape in SHAPES.items():
            if not file.find(self.folder):
                note(f"Downloading {file.url}")
                file.download(self.folder, shape)
        return self.folder

    @cached_property
    def _products(self) -> list[Product]:
        return products_of(self._read(LISTINGS), self._read(LABELS))

    @cached_property
    def _search(self) -> Search:
        return Search(self._products)

    def _read(self, file: File) -> Any:
        if path := file.find(self.folder):
            return read(path, SHAPES[file])
        raise missing(self.folder / file.name, self.name, self._data)


def _is_test(product: Product) -> bool:
    return _lot(product) < TEST


def _lot(product: Product) -> float:
    """A number in 0..1 that looks random, and is the product's for good."""
    return int(sha256(f"webshop {product.asin}".encode()).hexdigest()[:8], 16) / 16**8
