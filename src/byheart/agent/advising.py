"""Short-term advice for a user's own agent, which decides for itself whether to try again."""

from collections.abc import Sequence

from byheart.errors import BadInput
from byheart.lessons.critic import Critic
from byheart.lessons.diagnosis import Advice, advise
from byheart.models.base import Meter, Model
from byheart.models.load import load_model
from byheart.store.store import Store


def advise_on(store: Store, id: str, model: str | Model, earlier: Sequence[object] = ()) -> Advice:
    """No tool is run, and nothing is stored."""
    episode = store.episodes.get(id)
    if episode.success and not episode.correction:
        raise BadInput(f"Episode {id} succeeded, so there is nothing to advise on.")
    given = [earlier] if isinstance(earlier, str | Advice) else earlier
    critic = Critic(load_model(model), Meter())
    return advise(critic, episode, store.versions.live.lessons, list(map(str, given)))
