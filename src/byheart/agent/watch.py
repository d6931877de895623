"""The drift watch: a topic whose adapter begins to fail goes back to the model and retrieval."""

from byheart.experience.episode import Episode
from byheart.gate.drift import SUSPICION, WINDOW, has_fallen
from byheart.gate.probes import text_key
from byheart.gate.verdicts import Verdict
from byheart.gate.versions import Adapter
from byheart.store.store import Store


def watch(store: Store, episode: Episode) -> None:
    """Count an adapter's outcome. Learning trains and tests a reopened topic again."""
    if episode.route not in ("adapter", "activated") or episode.score is None:
        return
    with store.db.writing():
        adapter = store.versions.live.adapters.get(episode.topic or "")
        if not adapter or adapter not in store.versions.get(episode.version or 0).items:
            return
        if episode.route != ("adapter" if adapter.archived else "activated"):
            return
        if not (counted := store.note(_note(adapter))):
            scores = probe_scores(verdicts_on(store, adapter))
            counted = sum(scores), len(scores), {}
        total, count, recent = counted
        recent[episode.id] = episode.score
        if len(recent) > WINDOW:
            total, count = total + recent.pop(next(iter(recent))), count + 1
        store.keep(_note(adapter), (total, count, recent))
        if has_fallen(list(recent.values()), total, count):
            reopen(store, adapter, episode.created)


def is_suspect(store: Store, adapter: Adapter) -> bool:
    """Whether its outcomes may have fallen, though not yet clearly."""
    total, count, recent = store.note(_note(adapter), (0, 0, {}))
    return has_fallen(list(recent.values()), total, count, SUSPICION)


def reopen(store: Store, adapter: Adapter, since: float) -> bool:
    """Take an adapter out, unless it is pinned. Only episodes from `since` on teach it anew."""
    with store.db.writing():
        live = store.versions.live
        if adapter not in live.items or adapter.id in store.history.held("pin"):
            return False
        reopened = store.versions.add(live.edited(drop=[adapter.id]))
        store.versions.happen("reopen", reopened, item=adapter.id)
        store.keep(_note(adapter), None)
        store.keep(f"reopened {text_key(adapter.topic)}", since)
    return True


def reopened_at(store: Store, topic: str | None) -> float:
    """The time from which a topic's episodes are known to be current: 0, until it is reopened."""
    return float(store.note(f"reopened {text_key(topic)}", 0)) if topic else 0.0


def verdicts_on(store: Store, adapter: Adapter) -> list[Verdict]:
    return [v for v in store.verdicts.all() if v.changes.get(adapter.id) == adapter]


def probe_scores(verdicts: list[Verdict]) -> list[float]:
    """Those that a draft went live with."""
    return [pair.after for v in verdicts for pair in v.pairs if pair.against == "live"]


def _note(adapter: Adapter) -> str:
    return f"watch {adapter.folder} {text_key(adapter.topic)}"
