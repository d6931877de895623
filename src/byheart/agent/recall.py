"""Finding the hints that one version has for a request."""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

from byheart.agent.hints import BUDGET, EPISODES, Hints, fitted
from byheart.experience.episode import Task
from byheart.experience.messages import Message
from byheart.gate.versions import Adapter, Version
from byheart.store.routing import router_of
from byheart.store.store import Store

NO_USER = "(no user)"
"""The scope of requests that name none. They may be anyone's, so nothing is recalled from it."""


def hints_for(
    store: Store,
    version: Version,
    request: str,
    scope: str | None = None,
    *,
    budget: int = BUDGET,
    episodes: int = EPISODES,
    tools: Container[str] | None = None,
    without: frozenset[str] = frozenset(),
) -> Hints:
    """`tools` are those that the agent has; a skill that needs another is left out."""
    skills = [
        skill
        for skill in version.skills
        # Skills with effects or children are the planner's, and need a world with a state.
        if not (skill.gives or skill.calls)
        and (tools is None or (skill.name not in tools and all(t in tools for t in skill.tools)))
    ]
    archived = store.files.archived(version)
    hidden = archived | without if without else archived
    searches = episodes and scope != NO_USER
    similar = store.search.similar(request, scope, episodes, hidden) if searches else []
    return replace(fitted(version.lessons, skills, similar, budget), version=version.id)


def recall(
    store: Store, version: Version, request: str, scope: str | None, **options: Any
) -> Hints:
    """The hints and any released adapter, for an agent that does its own routing."""
    hints = hints_for(store, version, request, scope, **options)
    adapter = adapter_for(store, version, request, None)
    released = adapter and adapter.archived and store.files.whole(adapter.folder)
    return replace(hints, adapter=adapter) if released else hints


def adapter_for(
    store: Store, version: Version, said: str | Sequence[Message], topic: str | None
) -> Adapter | None:
    """For a request, or for the next step of a conversation, which may have changed its topic.

    None also where the topic is unsure, so that retrieval stays on.
    """
    if not version.adapters:
        return None
    return version.adapters.get(topic or _routed(store, version, said) or "")


def topic_of(store: Store, task: Task) -> str | None:
    """The topic that a task was given, or else the router's. None where that is unsure."""
    return task.topic or _routed(store, Version(), task.request)


def alike_in(version: Version) -> dict[str, tuple[str, bool]]:
    """By topic, its route. Between two topics that have the same, a doubt does not matter."""
    return {topic: (a.folder, bool(a.archived)) for topic, a in version.adapters.items()}


def _routed(store: Store, version: Version, said: str | Sequence[Message]) -> str | None:
    messages = [{"role": "user", "content": said}] if isinstance(said, str) else said
    return router_of(store).topic(messages, alike_in(version))
