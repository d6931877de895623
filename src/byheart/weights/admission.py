"""Which topics may be trained on, and which of their episodes."""

from collections import defaultdict
from collections.abc import Iterable

from byheart.experience.episode import Episode
from byheart.experience.messages import is_taught, text_of
from byheart.experience.topics import OTHER

DEMONSTRATIONS = 2
MASTERY = 0.5
RECENT = 10
"""The episodes with a known outcome that mastery is judged on."""
ADMISSIONS = ("either", "mastery")
"""By demonstrations or by mastery; or by mastery alone."""


def admitted(episodes: Iterable[Episode], admission: str = "either") -> dict[str, list[Episode]]:
    """By topic, its successes, if a teacher or a skill showed the way or the student mostly did."""
    by_topic = defaultdict(list)
    for episode in episodes:
        if episode.topic not in (None, OTHER) and episode.success is not None:
            by_topic[str(episode.topic)].append(episode)
    return {
        topic: [episode for episode in known if episode.success]
        for topic, known in by_topic.items()
        if _mastered(known) or (admission == "either" and _demonstrated(known))
    }


def is_demonstration(episode: Episode) -> bool:
    """Whether a teacher made it, or a skill, which is one."""
    return episode.source == "teacher" or episode.route == "skills"


def gives_sample(episode: Episode) -> bool:
    """Whether the assistant said anything in it that may be trained on."""
    return any(
        message["role"] == "assistant"
        and is_taught(message)
        and (message.get("tool_calls") or text_of(message).strip())
        for message in episode.messages
    )


def _demonstrated(episodes: list[Episode]) -> bool:
    return sum(bool(e.success) and is_demonstration(e) for e in episodes) >= DEMONSTRATIONS


def _mastered(episodes: list[Episode]) -> bool:
    recent = [episode for episode in episodes if not is_demonstration(episode)][-RECENT:]
    return len(recent) == RECENT and sum(bool(e.success) for e in recent) >= MASTERY * RECENT
