"""FinQA: a question on a page of a financial report, answered by a program."""

from typing import Annotated, ClassVar

from pydantic import AliasPath, Field, TypeAdapter
from pydantic.dataclasses import dataclass

from byheart.envs.attempt import Attempt
from byheart.envs.base import Outcome
from byheart.envs.files import File
from byheart.envs.questions.base import Questions
from byheart.envs.questions.passages import Passages
from byheart.envs.questions.programs import Value, execute, steps
from byheart.envs.tools import read_only
from byheart.experience.episode import Task
from byheart.experience.messages import Call

URL = "https://raw.githubusercontent.com/czyssrs/FinQA/main/dataset"
SENTENCES = 3
"""That one search returns."""
SEARCHES = 2
"""The most that the teacher makes."""


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    pre_text: list[str]
    post_text: list[str]
    table: list[list[str]]
    request: Annotated[str, Field(validation_alias=AliasPath("qa", "question"))]
    program: Annotated[str, Field(validation_alias=AliasPath("qa", "program"))]
    result: Annotated[Value, Field(validation_alias=AliasPath("qa", "exe_ans"))]


class Page:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._passages = Passages([*record.pre_text, *record.post_text])
        self._program: str | None = None
        self.tools = (self.table, self.search, self.submit)

    @read_only
    def table(self) -> str:
        """Read the report's table."""
        return "\n".join(" | ".join(row) for row in self._record.table)

    def search(self, query: str) -> str:
        """Read the report's unread sentences that best match some words."""
        return self._passages.take(query, SENTENCES)

    def submit(self, program: str) -> str:
        """Answer with a program, such as subtract(7, 5), divide(#0, 5). #0 is the first result.

        Steps: add, subtract, multiply, divide, exp, greater; table_max, table_min, table_sum or
        table_average(row label, none). Give a percentage as a fraction.
        """
        self._program = program
        result = execute(program, self._record.table)
        return "The program is not valid." if result is None else str(result)

    def outcome(self, answer: str | None) -> Outcome:
        """A reply that is a program counts as submitted."""
        program = answer if self._program is None else self._program
        right = float(execute(program or "", self._record.table) == self._record.result)
        return Outcome(right, done=self._program is not None, metrics={"accuracy": right})


class FinQA(Questions[Record]):
    name = topic = "finqa"
    splits: ClassVar = {
        split: (File(f"{split}.json", f"{URL}/{split}.json"),) for split in ("train", "dev", "test")
    }
    shape = TypeAdapter(list[Record])
    episodes = 400

    def start(self, task: Task) -> Page:
        return Page(task.data)

    def _demonstrate(self, attempt: Attempt, record: Record) -> None:
        """Read the table, and search the text only while a number of the program is unseen."""
        seen = record.request + attempt.call(Call("table", {}))
        for _ in range(SEARCHES):
            if any(number not in seen.replace(",", "") for number in _numbers(record.program)):
                seen += attempt.call(Call("search", {"query": record.request}))
        attempt.call(Call("submit", {"program": record.program}))


def _numbers(program: str) -> list[str]:
    """Those that it takes from the page, without sign or unit."""
    try:
        arguments = [argument.strip("-%") for _, *pair in steps(program) for argument in pair]
    except ValueError:
        return []
    return [argument.replace(",", "") for argument in arguments if argument[:1].isdigit()]
