"""Teachers: from a name to one, and what their demonstrations cost."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from byheart.errors import BadInput
from byheart.experience.episode import Episode, Usage
from byheart.learner import Policy
from byheart.models.base import Model
from byheart.models.load import KINDS, load_model
from byheart.plugins import has_module, is_plugin, plugin
from byheart.weights.admission import is_demonstration


@dataclass
class Teaching:
    """What one kind of teacher did. Only its successes are learned from."""

    episodes: int = 0
    successes: int = 0
    usage: Usage = Usage()
    seconds: float = 0.0


def load_teacher(name: str) -> Model | Policy:
    """`module:function`, where there is such a module; else a model, whose name may look alike."""
    if name.partition(":")[0] in KINDS or not (is_plugin(name) and has_module(name)):
        return load_model(name)
    found: Model | Policy = plugin("teacher", name)
    if isinstance(found, type) or not (callable(found) or hasattr(found, "complete")):
        raise BadInput(f"The teacher {name} must be a function that takes an attempt.")
    return found


def count_teaching(
    teaching: dict[str, Teaching], episodes: Iterable[Episode], seconds: Mapping[str | None, float]
) -> None:
    """Add a practice's demonstrations, under `teacher` or `skills`. `seconds` is by route."""
    shown = list(filter(is_demonstration, episodes))
    for episode in shown:
        cost = teaching.setdefault(str(episode.route), Teaching())
        cost.episodes += 1
        cost.successes += bool(episode.success)
        cost.usage += episode.usage
    for route in {episode.route for episode in shown}:
        teaching[str(route)].seconds += seconds.get(route, 0.0)
