"""Scoring an arm on a probe: by playing it, or where it cannot be played, by its recorded steps."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from byheart.agent.hints import Hints, hinted
from byheart.agent.kit import Kit
from byheart.agent.playing import play, usage_of
from byheart.agent.recall import adapter_for, topic_of
from byheart.agent.tasks import to_probe
from byheart.agent.watch import reopened_at
from byheart.experience.episode import Episode, Task, Usage
from byheart.experience.history import shortened
from byheart.experience.messages import Message, assistant_message, calls_of, is_taught, text_of
from byheart.experience.words import words
from byheart.gate.probes import key_of, least_used
from byheart.gate.versions import Version
from byheart.models.base import Prompt, Reply
from byheart.models.load import serving
from byheart.models.local.card import card_of

STEPS = 8
"""The most steps of one recorded episode that are asked again."""


Score = tuple[float, Usage]


class Examiner(Protocol):
    def probes(
        self, kit: Kit, topic: str | None, count: int, uses: Mapping[str, int]
    ) -> Mapping[str, Any]:
        """By key, in the order in which to use them. Each has an `id`."""

    def score(self, kit: Kit, probe: Any, version: Version, route: str | None) -> Score: ...


class Playing:
    """No episode is kept of a probe, so there is none for a learner or retrieval to find."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def probes(
        self, kit: Kit, topic: str | None, count: int, uses: Mapping[str, int]
    ) -> dict[str, Task]:
        assert kit.env
        store = kit.player.store

        def wanted(task: Task) -> bool:
            return topic is None or topic == topic_of(store, task)

        return to_probe(store, kit.env, self._seed, count, wanted, uses)

    def score(self, kit: Kit, probe: Task, version: Version, route: str | None) -> Score:
        assert kit.env
        trials = play(kit.player, kit.env, probe, version, route)
        return trials[-1].outcome.score, usage_of(trials)


class Recorded:
    """Asks for the next turn of held-out successes and corrections. No tool is run."""

    def probes(
        self, kit: Kit, topic: str | None, count: int, uses: Mapping[str, int]
    ) -> dict[str, Episode]:
        # After a shift, older episodes show what is no longer right.
        since = reopened_at(kit.player.store, topic)
        found = {
            key_of(episode): episode
            for episode in kit.player.store.episodes.all(probe=True)
            if topic in (None, episode.topic) and episode.created >= since and any(_steps(episode))
        }
        return least_used(found, uses, count)

    def score(self, kit: Kit, probe: Episode, version: Version, route: str | None) -> Score:
        player, scores, usage = kit.player, [], Usage()
        steps, retrieved = list(_steps(probe)), None
        for before, wanted in steps[:: -(-len(steps) // STEPS)]:
            model, folder, hints = player.model, None, Hints()
            adapter = adapter_for(player.store, version, before, probe.topic)
            if adapter and route in (None, "adapter"):
                model, folder = (
                    serving(adapter.model, model),
                    player.store.files.checked(adapter.folder),
                )
                before = list(shortened(before, card_of(folder).history))
            else:
                hints = retrieved = retrieved or player.hints(
                    version, route, probe.request, probe.scope
                )
            assert model, "a draft that needs a model was proposed without one"
            prompt = Prompt(
                hinted(before, hints, model.takes_adapters), probe.tools, adapter=folder
            )
            reply = player.meter.complete(model, prompt)
            scores.append(_likeness(reply, wanted))
            usage += reply.usage
        return sum(scores) / len(scores), usage


def _steps(episode: Episode) -> Iterator[tuple[list[Message], Message]]:
    """Each turn that is known to be right, after what came before it."""
    messages = episode.messages
    turns = [at for at, message in enumerate(messages) if at and message["role"] == "assistant"]
    if episode.correction and turns:
        yield messages[: turns[-1]], assistant_message(episode.correction)
    elif episode.success:
        yield from ((messages[:at], messages[at]) for at in turns if is_taught(messages[at]))


def _likeness(reply: Reply, wanted: Message) -> float:
    """Calls must be the very same. Text is scored by the words in common."""
    if reply.unreadable:
        return 0.0
    if calls := calls_of(wanted):
        return float(bool(reply.calls) and all(call in calls for call in reply.calls))
    said = Counter(words(" ".join([reply.text, *map(str, reply.calls)])))
    right = Counter(words(text_of(wanted)))
    return 2 * (said & right).total() / (said.total() + right.total() or 1)
