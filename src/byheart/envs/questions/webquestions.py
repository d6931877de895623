"""WebQuestions, closed book: a question, and the set of names that answer it."""

import re
from typing import Annotated, ClassVar

from pydantic import Field, TypeAdapter
from pydantic.dataclasses import dataclass

from byheart.envs.attempt import Attempt
from byheart.envs.base import Outcome
from byheart.envs.files import File
from byheart.envs.questions.answers import token_f1, tokens
from byheart.envs.questions.base import Questions
from byheart.experience.episode import Task

URL = "https://raw.githubusercontent.com/brmson/dataset-factoid-webquestions/master/main"
FORMAT = "Give only the answers, separated by ;"


@dataclass(frozen=True, slots=True)
class Record:
    id: Annotated[str, Field(alias="qId")]
    question: Annotated[str, Field(alias="qText")]
    answers: Annotated[list[str], Field(min_length=1)]

    @property
    def request(self) -> str:
        return f"{FORMAT}\n{self.question}"


class Quiz:
    tools = ()

    def __init__(self, record: Record) -> None:
        self._answers = record.answers

    def outcome(self, answer: str | None) -> Outcome:
        said = _listed(answer or "")
        right = _listed(";".join(self._answers))
        f1 = 2 * len(set(said) & set(right)) / (len(said) + len(right))
        first, labels = tokens(said[0] if said else ""), list(map(tokens, right))
        metrics = {
            "f1": f1,
            "em": float(bool(first) and first in labels),
            "token_f1": max(token_f1(first, label) for label in labels),
        }
        return Outcome(f1, metrics=metrics)


class WebQuestions(Questions[Record]):
    name = topic = "webquestions"
    splits: ClassVar = {
        split: tuple(File(f"{name}.json", f"{URL}/{name}.json") for name in names)
        for split, names in {"train": ("trainmodel", "val", "devtest"), "test": ("test",)}.items()
    }
    shape = TypeAdapter(list[Record])
    episodes = 3_100

    def start(self, task: Task) -> Quiz:
        return Quiz(task.data)

    def _demonstrate(self, attempt: Attempt, record: Record) -> None:
        attempt.reply("; ".join(record.answers))


def _listed(text: str) -> list[str]:
    """Each answer once, in order."""
    return list(dict.fromkeys(filter(None, map(str.strip, re.split(r"[;\n]", text)))))
