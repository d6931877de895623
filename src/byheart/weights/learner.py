"""The learner of weights: one adapter on successful episodes, then a release for each topic."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from hashlib import sha256

from byheart.experience.episode import Episode
from byheart.experience.privacy import Privacy
from byheart.gate.versions import Adapter
from byheart.learner import Draft, Study
from byheart.models.load import local_name
from byheart.weights.admission import DEMONSTRATIONS, RECENT, admitted, gives_sample
from byheart.weights.examples import with_examples
from byheart.weights.syllabus import REPLAY, Syllabus, news, syllabus
from byheart.weights.training import train

EPOCHS = 2
MOST = 200
"""The newest so many successes of a topic are trained on, or as many as were practised."""
FLOOR = 0.5
RECORDED_FLOOR = 0.9
"""On recorded steps, the adapter stands in for whatever agent made them, which scores 1."""


@dataclass
class WeightsLearner:
    episodes: int = 60
    epochs: int = EPOCHS
    floor: float | None = None
    floors: Mapping[str, float] = field(default_factory=dict)
    activate: bool = True
    examples: int = 0
    """How many episodes retrieval shows to an adapter that is only activated."""
    admission: str = "either"
    replay: float = REPLAY
    earlier: Callable[[], Sequence[Adapter]] = tuple
    """The adapters that training may go on from, released or not, oldest first."""
    reopened_at: Callable[[str | None], float] = lambda topic: 0.0
    """What a topic's episodes showed before that time may no longer be right."""
    form: str = "weights"

    def practice(self, study: Study) -> None:
        """By the cheapest route, so that skills give the demonstrations where they can."""
        return

    def drafts(self, study: Study) -> Iterator[Draft]:
        assert study.model, "weights are learned only with a model"
        episodes, model = study.episodes(), local_name(study.model.name)
        topics, live = self._topics(study, episodes), study.live().adapters
        due = [topic for topic, successes in topics.items() if news(successes, live.get(topic))]
        if not due:
            shown = f"{DEMONSTRATIONS} from a teacher or a skill, or " * (
                self.admission == "either"
            )
            study.progress.note(
                f"No weights were learned. A topic needs new successes: {shown}"
                f"half of the agent's last {RECENT} known outcomes."
            )
            return
        # Of every admitted topic, so that a round stopped between two releases finds its adapter.
        taught = syllabus(topics, self._start(study, episodes, model), self.replay, study.seed)
        if taught.start and not taught.new and taught.start.epochs != self.epochs:
            taught = syllabus(topics, None, self.replay, study.seed)
        folder, sources = self._trained(study, taught, episodes, model), set(taught.sources)
        for topic in due:
            # The participation rule: no score on probes makes up for never having been trained on.
            if any(episode.id in sources for episode in topics[topic]):
                adapter = Adapter(
                    topic=topic, folder=folder, model=model,
                    episodes=taught.sources, history=study.history, epochs=self.epochs,
                    archived=tuple(e.id for e in episodes if e.topic == topic and e.success),
                )  # fmt: skip
                yield from self._tests(study, adapter)

    def _topics(self, study: Study, episodes: Sequence[Episode]) -> dict[str, list[Episode]]:
        """By admitted topic, the successes that give something to train on."""
        held, since, topics = study.held(), cache(self.reopened_at), {}
        current = (episode for episode in episodes if episode.created >= since(episode.topic))
        for topic, successes in admitted(current, self.admission).items():
            if f"adapter:{topic}" in held:
                continue
            if samples := list(filter(gives_sample, successes)):
                topics[topic] = samples[-max(MOST, self.episodes) :]
            else:
                study.progress.note(f"{topic} is not released: it has no turn to train on.")
        return topics

    def _start(self, study: Study, episodes: Sequence[Episode], model: str) -> Adapter | None:
        """The newest adapter like this one, of which all that it was taught still stands."""
        successes = {episode.id for episode in episodes if episode.success}
        undone = {item.folder for item in study.undone() if isinstance(item, Adapter)}
        for adapter in reversed(self.earlier()):
            if (
                adapter.history == study.history
                and adapter.folder not in undone
                and successes.issuperset(adapter.episodes)
                and study.files.whole(adapter.folder)
                and local_name(adapter.model) == model
            ):
                return adapter
        return None

    def _trained(
        self, study: Study, taught: Syllabus, episodes: Sequence[Episode], model: str
    ) -> str:
        """The folder of the weights, which are trained now unless they have been."""
        start, all = taught.start and taught.start.folder, [*taught.new, *taught.replayed]
        if start and not all:
            return start
        examples = self.examples if self._activates(study) and study.history is None else 0
        job = (model, start, [e.id for e in all], self.epochs, study.seed, study.history, examples)
        folder = sha256(repr(job).encode()).hexdigest()[:16]
        if not study.files.whole(folder):
            privacy = Privacy(episodes)
            conversations = [privacy.anonymised(episode).messages for episode in all]
            with study.files.writing(folder) as path:
                training = partial(
                    train, model, with_examples(conversations, examples, study.seed), path,
                    epochs=self.epochs, seed=study.seed, history=study.history,
                    start=study.files.path(start) if start else None,
                )  # fmt: skip
                study.run(training, f"Training on {len(all)} episodes")
        return folder

    def _activates(self, study: Study) -> bool:
        # Recorded steps cannot show that it beats the agent that made them.
        return self.activate and study.resettable

    def _tests(self, study: Study, adapter: Adapter) -> Iterator[Draft]:
        """Release the topic, or failing that, use its adapter with retrieval still on."""
        topic, old = adapter.topic, study.live().adapters.get(adapter.topic)
        before = "retrieval" if old is None else "adapter" if old.archived else "activated"
        usual = FLOOR if study.resettable else RECORDED_FLOOR
        floor = self.floors.get(topic, usual if self.floor is None else self.floor)
        verb = "Renew" if before == "adapter" else "Release"
        yield Draft(f"{verb} {topic}", [adapter], (), before, "adapter", topic, floor)
        now = study.live().adapters.get(topic)
        if self._activates(study) and not (now and now.archived):
            put, floor = [adapter.model_copy(update={"archived": ()})], self.floors.get(topic, 0)
            yield Draft(f"Activate {topic}", put, (), before, "activated", topic, floor)
