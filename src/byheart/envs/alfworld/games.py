"""The games in a folder, whether in archives or unpacked. Each source is read through once."""

import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ValidationError

from byheart.envs.alfworld.kept import digest, keep, kept, recall
from byheart.errors import BadInput
from byheart.limits import MB

GAME = "game.tw-pddl"
LARGEST = 8 * MB
"""Bytes of a game's file. Upstream's have about 100,000."""
INDEX = "index 1"
"""Changes with the fields of `Game`, so that an older index is not read."""
ANY_REQUEST = "UNKNOWN GOAL."
"""Stands for the request in a grammar, so that all the games of a wording share one."""
TYPES = (
    "pick_and_place_simple",
    "look_at_obj_in_light",
    "pick_clean_then_place_in_recep",
    "pick_heat_then_place_in_recep",
    "pick_cool_then_place_in_recep",
    "pick_two_obj_and_place",
)
_LABELS = re.compile(rf"({'|'.join(TYPES)})-(\w+)-None-(\w+)-\d+")
_REQUEST = re.compile(r'(?<=Your task is to: )(?:[^"\\]|\\.)+')
_FACT = re.compile(r"\((objectType|receptacleType|inReceptacle|openable) ([^?\s)]+) ?([^\s)]*)\)")


@dataclass(frozen=True, slots=True)
class Game:
    id: str
    split: str
    request: str
    type: str
    item: str
    target: str
    """The kind of receptacle that the item goes to, or the kind of lamp."""
    effort: dict[str, int]
    """By kind of receptacle, the steps that it takes to look in them all."""
    homes: dict[str, list[str]]
    """By kind of item, the kinds of receptacle that hold one."""
    source: str
    keys: list[str]
    """Under which its domain, grammar and problem are kept."""

    def texts(self) -> list[str]:
        texts = list(map(recall, self.keys))
        if None in texts:  # The cache was cleared, or damaged.
            _index(Path(self.source))
            texts = list(map(recall, self.keys))
        if None in texts:
            raise BadInput(f"{self.source} no longer holds the game {self.id}.")
        return [text for text in texts if text is not None]


class _File(BaseModel):
    pddl_domain: str
    grammar: str
    pddl_problem: str
    solvable: bool = False


def games_in(folder: Path) -> list[Game]:
    """In order of id. Of two copies of a game, the unpacked one counts."""
    archives = sorted([*folder.glob("*.tar.xz"), *folder.glob("*.zip")])
    games = {game.id: game for source in (*archives, folder) for game in games_of(source)}
    return [games[id_] for id_ in sorted(games)]


def games_of(source: Path) -> list[Game]:
    source = source.absolute()
    files = [source] if source.is_file() else _unpacked(source)
    if not files:
        return []
    stamps = (f"{file} {(stat := file.stat()).st_size} {stat.st_mtime_ns}" for file in files)
    index = kept(digest(INDEX, str(source), *stamps), lambda: _index(source))
    return [Game(**fields) for fields in json.loads(index)]


def _unpacked(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"json_*/*/*/*/{GAME}"))


def _index(source: Path) -> str:
    """Keep the texts of the source's games, and list them as upstream would: solvable, uncut."""
    games, written = [], set()
    for path, content in _contents(source):
        labels = _LABELS.fullmatch(path.parts[-3])
        if not labels or "Sliced" in labels[0]:
            continue
        file = _parsed(content, f"{path} in {source}")
        request = _REQUEST.search(file.grammar)
        if not (request and file.solvable):
            continue
        texts = (file.pddl_domain, _REQUEST.sub(ANY_REQUEST, file.grammar), file.pddl_problem)
        keys = [digest(text) for text in texts]
        for key, text in zip(keys, texts, strict=True):
            if key not in written:
                keep(key, text)
        written.update(keys)
        game = Game(
            "/".join(path.parts[-3:-1]), path.parts[-4], request[0].replace('\\"', '"'), labels[1],
            labels[2].lower(), labels[3].lower(), *_layout(file.pddl_problem), str(source), keys,
        )  # fmt: skip
        games.append(asdict(game))
    return json.dumps(games)


def _contents(source: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Nothing is extracted, so the names in an archive never become paths."""
    try:
        if source.is_dir():
            for file in _unpacked(source):
                with file.open("rb") as unpacked:
                    yield PurePosixPath(file.relative_to(source)), unpacked.read(LARGEST + 1)
        elif source.suffix == ".zip":
            with zipfile.ZipFile(source) as zipped:
                for name in filter(_is_game, zipped.namelist()):
                    with zipped.open(name) as entry:
                        yield PurePosixPath(name), entry.read(LARGEST + 1)
        else:
            with tarfile.open(source, "r:xz") as tar:
                for member in tar:
                    if member.isfile() and _is_game(member.name) and (f := tar.extractfile(member)):
                        yield PurePosixPath(member.name), f.read(LARGEST + 1)
    except (
        OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error,
    ) as error:  # fmt: skip
        raise BadInput(f"{source} cannot be read: {error}") from error


def _is_game(name: str) -> bool:
    return PurePosixPath(name).match(f"*/*/*/{GAME}")


def _parsed(content: bytes, where: str) -> _File:
    if len(content) > LARGEST:
        raise BadInput(f"{where} is over {LARGEST:,} bytes long, so it is not a game.")
    try:
        return _File.model_validate_json(content.decode("utf-8-sig", errors="replace"))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        why = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise BadInput(f"{where} is not a game: {why}") from error


def _layout(problem: str) -> tuple[dict[str, int], dict[str, list[str]]]:
    facts = _FACT.findall(problem)
    kinds = {one: kind.removesuffix("Type").lower() for f, one, kind in facts if f.endswith("Type")}
    effort = Counter(
        kinds[one] for f, one, _ in facts if f in ("receptacleType", "openable") and one in kinds
    )
    homes: dict[str, set[str]] = {}
    for fact, item, place in facts:
        if fact == "inReceptacle" and item in kinds and place in kinds:
            homes.setdefault(kinds[item], set()).add(kinds[place])
    return dict(effort), {item: sorted(places) for item, places in homes.items()}
