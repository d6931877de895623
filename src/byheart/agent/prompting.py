"""Baselines that spend more model calls on a reply. All choose it before any tool is called."""

from dataclasses import replace

from pydantic import BaseModel

from byheart.agent.prompts import template
from byheart.agent.tally import Tally
from byheart.errors import UnreadableReply
from byheart.experience.messages import Message
from byheart.models.base import Meter, Model, Prompt, Reply
from byheart.models.instructions import about_legal, about_tools, with_note
from byheart.models.reader import ask, without_thoughts

SAMPLES = 3
_APART = 1_000
"""Between the seeds of samples, as a retry adds its number to each."""


class Ranking(BaseModel):
    scores: list[float]


class Selection(BaseModel):
    best: int


def prompted(meter: Meter, prompting: str) -> Meter:
    """A meter that gets each reply in one of `tactics.PROMPTINGS`, and charges `meter`."""
    return meter if prompting in ("plain", "no-memory") else _Deliberation(meter, prompting)


class _Deliberation(Meter):
    def __init__(self, meter: Meter, prompting: str) -> None:
        super().__init__()
        self._meter, self._prompting = meter, prompting

    def complete(self, model: Model, prompt: Prompt) -> Reply:
        """The reply's usage is that of every call made for it."""
        tally = Tally(self._meter)
        if self._prompting == "chain-of-thought":
            reply = _thought_out(tally, model, prompt)
        else:
            reply = _consistent(tally, model, prompt, self._prompting)
        return replace(reply, usage=tally.usage)


def _thought_out(meter: Meter, model: Model, prompt: Prompt) -> Reply:
    """Thinking is a call of its own, since a reply that is held to a call has no room for it."""
    reply = meter.complete(model, Prompt(_aside(prompt, template("think"))))
    note = template("thought").format(thought=without_thoughts(reply.text))
    return meter.complete(model, replace(prompt, messages=with_note(prompt.messages, note)))


def _consistent(meter: Meter, model: Model, prompt: Prompt, kind: str) -> Reply:
    drawn = [meter.complete(model, prompt)]
    drawn += [Tally(meter, _APART * n).complete(model, prompt) for n in range(1, SAMPLES)]
    usable = [reply for reply in drawn if not reply.unreadable] or drawn[:1]
    said = [_said(reply) for reply in usable]
    if len(set(said)) == 1:
        return usable[0]
    listing = "\n".join(f"{number}. {text}" for number, text in enumerate(said, 1))
    question = template(kind).format(replies=listing)
    commonest = usable[said.index(max(said, key=said.count))]
    if kind == "revise":
        asked = replace(prompt, messages=with_note(prompt.messages, question))
        revised = meter.complete(model, asked)
        return commonest if revised.unreadable else revised
    by_number = dict(enumerate(usable, 1))
    try:
        if kind == "select":
            best = ask(model, meter, _aside(prompt, question), Selection).best
        else:
            scores = ask(model, meter, _aside(prompt, question), Ranking).scores
            best = scores.index(max(scores)) + 1 if len(scores) == len(usable) else 0
    except UnreadableReply:
        return commonest
    return by_number.get(best, commonest)


def _said(reply: Reply) -> str:
    return "; ".join(map(str, reply.calls)) or " ".join(reply.text.split())


def _aside(prompt: Prompt, question: str) -> list[Message]:
    """A question about the next step. The tools are told in words, so that none can be called."""
    notes = [about_tools(prompt.tools)] if prompt.tools else []
    notes += [about_legal(prompt.legal)] if prompt.legal else []
    return with_note(prompt.messages, "\n\n".join([*notes, question]))
