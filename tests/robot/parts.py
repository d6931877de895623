from byheart.experience.episode import Usage
from byheart.gate.versions import Version
from byheart.models.base import Meter, Reply
from byheart.pilot import Briefing


def briefing(items=(), model=None, route=None, **rest):
    return Briefing(Version(1, tuple(items)), route, model, Meter(), None, **rest)


class Scripted:
    """Gives these replies in turn: texts, or lists of calls."""

    name, takes_adapters = "scripted", False

    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []

    def complete(self, prompt):
        self.prompts.append(prompt)
        reply = self.replies.pop(0)
        said = {"text": reply} if isinstance(reply, str) else {"calls": tuple(reply)}
        return Reply(**said, usage=Usage(1, 1, 1))
