"""What a log says about an episode besides its messages: outcome, task, topic and scope."""

import re
from dataclasses import replace
from hashlib import sha256
from typing import Any

from byheart.errors import BadInput
from byheart.experience.episode import Episode
from byheart.experience.messages import Message, text_of
from byheart.formats.shapes import Json, at
from byheart.limits import NOT_TEXT

_USER = (
    *("user.id", "user.hash", "user.email", "user", "user_id"),
    *("safety_identifier", "enduser.id", "enduser.pseudo.id"),
)
_PLACES = {
    "success": ("success", "kto_tag"),
    "reward": ("reward",),
    "correction": ("correction",),
    "task_id": ("task_id",),
    "dataset": ("dataset",),
    "topic": ("topic",),
    "scope": ("scope", *_USER),
}
_FIRST_KEYS = {name: {path.split(".")[0] for path in paths} for name, paths in _PLACES.items()}
_TRUTH = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def labels_from(*holders: Any) -> Json:
    """Arguments for `Episode`, each from the first holder that has it, or from its metadata."""
    places = [p for h in holders for p in (h, at(h, "metadata")) if isinstance(p, dict)]
    present = set().union(*places)
    labels: Json = {}
    for name, paths in _PLACES.items():
        if present.isdisjoint(_FIRST_KEYS[name]):
            continue
        for value in (at(place, path) for path in paths for place in places):
            if value is not None and value != "":
                labels[name] = _typed(name, value)
                break
    if "scope" not in labels and at(holders[0], "scope") == "":
        labels["scope"] = ""  # For `Episode` to refuse: it must not become everyone's.
    return labels


def _typed(name: str, value: Any) -> Any:
    """Spreadsheets and span attributes turn ids into numbers, and outcomes into text."""
    if name == "success":
        return _TRUTH.get(str(value).lower(), value)
    if name == "reward":
        is_number = isinstance(value, bool) or re.fullmatch(r"[01]?\.?[0-9]{1,20}", str(value))
        return float(value) if is_number else value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if type(value) not in (str, int, float):
        raise BadInput(f"{name} must be text or a number, not {type(value).__name__}")
    if NOT_TEXT.search(str(value)):
        raise BadInput(f"{name} holds a character that is not text: {value!r}")
    return str(value)


def with_dataset(episode: Episode, name: str | None) -> Episode:
    """Say which data set the episode's `task_id` is local to, if its log did not.

    A file's name would split two runs of the same tasks, and put one task on both sides of the
    gate. So a data set is known by its agent: by the names of its tools, or else by its system
    prompt, less the digits, since prompts often hold the date.
    """
    if episode.dataset or episode.task_id is None:
        return episode
    agent = " ".join(sorted(tool["function"]["name"] for tool in episode.tools))
    agent = agent or re.sub(r"[\d\s]+", "", system_prompt(episode.messages))
    digest = sha256(agent.encode(errors="replace")).hexdigest()[:8]
    return replace(episode, dataset=name or (agent and f"log-{digest}"))


def system_prompt(messages: list[Message]) -> str:
    return text_of(messages[0]) if messages[0]["role"] in ("system", "developer") else ""
