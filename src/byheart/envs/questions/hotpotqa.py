"""HotpotQA's distractor setting: a question, and ten paragraphs to search."""

import re
from typing import Annotated, ClassVar
from zlib import crc32

from pydantic import Field, TypeAdapter
from pydantic.dataclasses import dataclass

from byheart.envs.attempt import Attempt
from byheart.envs.base import Outcome
from byheart.envs.files import File
from byheart.envs.questions.answers import token_f1, tokens
from byheart.envs.questions.base import Questions
from byheart.envs.questions.passages import Passages
from byheart.experience.episode import Task
from byheart.experience.messages import Call

URL = "http://curtis.ml.cmu.edu/datasets/hotpot"
LENT = 60
"""The percentage of the dev file that serves for training and probes, and is never tested on."""
LENDS_FROM = 1_000
"""A dev file with fewer questions has none to spare."""
_ALL_OR_NOTHING = (["yes"], ["no"], ["noanswer"])


@dataclass(frozen=True, slots=True)
class Record:
    id: Annotated[str, Field(alias="_id")]
    request: Annotated[str, Field(alias="question")]
    answer: str
    supporting_facts: list[tuple[str, int]]
    context: list[tuple[str, list[str]]]


class Library:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._passages = Passages([f"{t}: {''.join(text)}" for t, text in record.context])
        self.tools = [self.search]

    def search(self, query: str) -> str:
        """Read the unread encyclopedia paragraph that best matches a name or some words.

        Once you know the answer, reply with it alone: a few words, yes or no.
        """
        wanted, titles = tokens(query), [title for title, _ in self._record.context]
        named = [
            number
            for form in (str, _name)
            for number, title in enumerate(titles)
            if tokens(form(title)) == wanted
        ]
        return self._passages.take(query, 1, first=named)

    def outcome(self, answer: str | None) -> Outcome:
        said, right = tokens(answer or ""), tokens(self._record.answer)
        exact = float(answer is not None and said == right)
        whole = said in _ALL_OR_NOTHING or right in _ALL_OR_NOTHING
        f1 = exact if whole else token_f1(said, right)
        return Outcome(f1, metrics={"em": exact, "f1": f1})


class HotpotQA(Questions[Record]):
    name = "hotpotqa"
    # The labels of upstream's test set are not public.
    splits: ClassVar = {
        "train": (File("train.json", f"{URL}/hotpot_train_v1.1.json"),),
        "test": (File("dev.json", f"{URL}/hotpot_dev_distractor_v1.json"),),
    }
    shape = TypeAdapter(list[Record])
    episodes = 400

    def start(self, task: Task) -> Library:
        return Library(task.data)

    def _loaded(self, split: str) -> list[Record]:
        own = super()._loaded("train") if split == "train" else []
        dev = super()._loaded("test")
        lent = LENT if len(dev) >= LENDS_FROM else 0
        return own + [r for r in dev if (crc32(r.id.encode()) % 100 < lent) == (split == "train")]

    def _demonstrate(self, attempt: Attempt, record: Record) -> None:
        """Read the supporting paragraphs, and first those that the question names."""
        question = record.request.casefold()
        names = [_name(title) for title, _ in record.context]
        titles = dict.fromkeys(title for title, _ in record.supporting_facts)
        # The more of the question there is before a name, the later; all of it, if it is absent.
        for title in sorted(titles, key=lambda t: len(question.partition(_name(t).casefold())[0])):
            # A bracket is seldom in anything that the agent has read.
            query = _name(title) if names.count(_name(title)) == 1 else title
            attempt.call(Call("search", {"query": query}))
        attempt.reply(record.answer)


def _name(title: str) -> str:
    """A title without the bracket that tells it from its namesakes."""
    return re.sub(r" \([^()]*\)$", "", title)
