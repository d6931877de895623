"""What a user's own agent holds: recall before a task, record after it."""

import asyncio
import os
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from byheart import limits
from byheart.agent import trial
from byheart.agent.hints import BUDGET, EPISODES, Hints
from byheart.agent.recall import recall
from byheart.agent.watch import watch
from byheart.errors import BadInput
from byheart.experience.episode import Episode, Usage, check_label
from byheart.experience.messages import ToolSpec, checked, request_of
from byheart.gate.verdicts import Verdict
from byheart.gate.versions import Version
from byheart.store.forgetting import Forgotten, forget
from byheart.store.store import Store

if TYPE_CHECKING:
    from byheart.lessons.diagnosis import Advice
    from byheart.models.base import Model


class Memory:
    """A store in a folder, or at a database URL. Threads and processes may share one."""

    def __init__(self, home: str | os.PathLike[str] = ".byheart") -> None:
        self.store = Store(home)

    @property
    def live(self) -> Version:
        return self.store.versions.live

    def version_for(self, request: str, scope: str | None = None) -> Version:
        """The live version, or for a share of requests, the one on trial."""
        return trial.version_for(self.store.versions.standing(), request, scope)

    def recall(
        self,
        request: str,
        scope: str | None = None,
        *,
        budget: int = BUDGET,
        episodes: int = EPISODES,
        tools: Container[str] | None = None,
        without: frozenset[str] = frozenset(),
    ) -> Hints:
        """Hints of at most `budget` tokens, with up to `episodes` episodes of this scope only.

        Given the names of the agent's `tools`, it leaves out skills that need others.
        `without` holds the ids of episodes to pass over.
        """
        if not isinstance(request, str):
            raise BadInput(f"A request must be text, not {type(request).__name__}.")
        limits.check_request(request)
        if budget < 0 or episodes < 0:
            raise BadInput("budget and episodes must not be negative.")
        check_label("scope", scope)
        version = self.version_for(request, scope)
        return recall(
            self.store, version, request, scope,
            budget=budget, episodes=episodes, tools=tools, without=without,
        )  # fmt: skip

    def record(
        self,
        messages: Sequence[Any],
        success: bool | None = None,
        *,
        reward: float | None = None,
        topic: str | None = None,
        scope: str | None = None,
        task_id: str | None = None,
        tools: Sequence[ToolSpec] = (),
        usage: Usage = Usage(),
        version: int | None = None,
    ) -> str:
        """Store a conversation of OpenAI-style messages as an episode, and return its id.

        Give `version=hints.version` if the hints were not recalled for the first user message.
        """
        limits.check_episode(messages, tools, scope, topic)
        clean = checked(messages)
        parts = (p for m in clean if isinstance(m.get("content"), list) for p in m["content"])
        if any(part["type"] in ("tool_use", "tool_result") for part in parts):
            raise BadInput(
                "record takes OpenAI-style messages. `byheart import` reads Anthropic's."
            )
        if version is None:
            version = self.version_for(request_of(clean), scope).id
        episode = Episode(
            clean, list(tools), success, reward, task_id=task_id, topic=topic, scope=scope,
            usage=usage, version=version,
        )  # fmt: skip
        with self.store.db.writing():
            self.store.tasks.follow(episode)
            self.store.episodes.put([episode])
        trial.observe(self.store, episode)
        return episode.id

    def feedback(
        self,
        id: str,
        success: bool | None = None,
        *,
        reward: float | None = None,
        correction: str | None = None,
    ) -> Episode:
        """Say how an episode went, by its id or a response's. A correction alone means failure."""
        if success is None and reward is None:
            if correction is None:
                raise BadInput("Feedback needs a success, a reward or a correction.")
            success = False
        with self.store.db.writing():
            if correction is not None:
                self.store.episodes.end_at(id)
            old = self.store.episodes.get(id)
            if correction is None and not (success or reward == 1):
                correction = old.correction
            episode = replace(old, success=success, reward=reward, correction=correction)
            self.store.episodes.revise(episode)
        watch(self.store, episode)
        trial.observe(self.store, episode)
        return episode

    async def arecall(self, request: str, scope: str | None = None, **options: Any) -> Hints:
        return await asyncio.to_thread(self.recall, request, scope, **options)

    async def arecord(self, messages: Sequence[Any], *outcome: bool | None, **labels: Any) -> str:
        return await asyncio.to_thread(self.record, messages, *outcome, **labels)

    async def afeedback(self, id: str, *outcome: bool | None, **details: Any) -> Episode:
        return await asyncio.to_thread(self.feedback, id, *outcome, **details)

    def forget(self, scope: str | None = None, *, episode: str | None = None) -> Forgotten:
        """Erase a scope or one episode, and all that was learned from it."""
        return forget(self.store, scope, episode)

    def status(self) -> dict[str, int]:
        live = self.live
        return {
            "version": live.id,
            **self.store.episodes.tally.counts(self.store.files.archived(live)),
            "lessons": len(live.lessons),
            "skills": len(live.skills),
            "adapters": len(live.adapters),
            "waiting": len(self.store.verdicts.waiting()),
        }

    def verdicts(self) -> list[Verdict]:
        """Every draft so far, oldest first."""
        return self.store.verdicts.all()

    def approve(self, draft: int) -> Verdict:
        """Make a draft live by hand. The log says that it was."""
        return self.store.history.approve(_number(draft))

    def trial(self, draft: int, share: float = 0.1) -> Verdict:
        """Run a waiting draft on a share of requests, until their outcomes settle it."""
        return trial.start(self.store, _number(draft), share)

    def rollback(self, version: int | None = None) -> Version:
        """Go back, by default to the version before. Learning will not redo what this undoes."""
        self.store.history.rollback(None if version is None else _number(version))
        return self.live

    def teach(self, lesson: str) -> str:
        """Add a lesson of your own, live at once and pinned, and return its id."""
        # Imported here, like `advise_on`, so that every command need not load the lessons' code.
        from byheart.agent.own_lessons import teach

        return teach(self.store, lesson).id

    def advise(self, id: str, model: str | Model, earlier: Sequence[object] = ()) -> Advice:
        """Reflect on a failed episode. `str(advice)` is prompt text for another try at its task."""
        from byheart.agent.advising import advise_on

        return advise_on(self.store, id, model, earlier)

    def undo(self, name: str) -> str:
        """Take one lesson, skill or adapter out for good, and return its id."""
        return self.store.history.undo(name).id

    def pin(self, name: str) -> str:
        """Keep one lesson, skill or adapter as it is, and return its id."""
        return self.store.history.pin(name).id

    def unpin(self, name: str | None = None) -> list[str]:
        """Let learning change what a pin, undo or rollback holds: one item, or all."""
        return self.store.history.unpin(name)

    def close(self) -> None:
        self.store.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _number(value: object) -> int:
    if not isinstance(value, int):
        raise BadInput(f"A draft or a version is named by a whole number, not {value!r}.")
    return value
