"""An episode as a row, and back. Credentials are masked on the way in."""

import marshal
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

from byheart import limits
from byheart.errors import BadInput
from byheart.experience.credentials import mask_bytes
from byheart.experience.episode import Episode, State, Usage
from byheart.experience.messages import Message, user_text
from byheart.experience.retrieval import terms_of
from byheart.gate.probes import key_of
from byheart.store.quick_json import canonical, decoded

_DETAILS = ("success", "reward", "correction", "task_id", "dataset", "route", "metrics", "created")


class Entry(NamedTuple):
    row: dict[str, Any]
    """An episode's columns, but for `probe`."""
    tools: bytes
    """Which many episodes share."""
    dataset: str


def entries_of(episodes: Iterable[Episode]) -> Iterator[Entry]:
    """Neighbours that share one list of tools have it encoded once."""
    last, toolset = None, (b"", "")
    for episode in episodes:
        if episode.tools is not last:
            last, toolset = episode.tools, _repeated(episode.tools)
        yield _entry(episode, *toolset)


def _entry(episode: Episode, tools: bytes, toolset: str) -> Entry:
    details = {name: getattr(episode, name) for name in _DETAILS}
    usage = episode.usage
    details["usage"] = (usage.model_calls, usage.input_tokens, usage.output_tokens)
    messages = _messages(episode.messages)
    changes = _json(list(map(_change, [{}, *episode.states], episode.states, strict=False)))
    identity = _json([episode.score, episode.success, episode.task_id, episode.scope])
    row = {
        "id": episode.id,
        "task": key_of(episode),
        "topic": episode.topic,
        "scope": episode.scope,
        "source": episode.source,
        "retrievable": episode.success is not False or episode.correction is not None,
        "score": episode.score,
        "version": episode.version,
        "digest": sha256(messages + tools + identity).hexdigest()[:32],
        "toolset": toolset,
        "terms": terms_of(user_text(episode.messages)),
        "body": b"[%b,%b,%b]" % (messages, changes, _masked(_json(details))),
    }
    return Entry(row, tools, episode.dataset)


def episode_of(row: Any) -> Episode:
    """The episode in a row that has been joined with its `tools`."""
    messages, changes, details = decoded(row.body)
    states: list[State] = []
    for change in changes:
        state = states[-1] | change if states else change
        for fact in [fact for fact, count in change.items() if count is None]:
            del state[fact]
        states.append(state)
    return Episode(
        messages,
        list(_tools_of(row.tools)),
        **details | {"usage": Usage(*details["usage"])},
        topic=row.topic,
        scope=row.scope,
        source=row.source,
        version=row.version,
        states=states,
        id=row.id,
        probe=bool(row.probe),
    )


def _change(before: State, after: State) -> dict[str, int | None]:
    """Most facts outlast a call, so only those that differ are kept."""
    return dict.fromkeys(sorted(before.keys() - after.keys())) | {
        fact: count for fact, count in after.items() if before.get(fact) != count
    }


def _json(value: Any) -> bytes:
    try:
        return canonical(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(f"An episode must be plain JSON: {error}") from error


def _masked(data: bytes, beside: int = 0) -> bytes:
    if len(data) + beside > limits.EPISODE:
        length = len(data.decode(errors="surrogatepass")) + beside
        limits.check_length("an episode", length, limits.EPISODE)
    return mask_bytes(data)


def _messages(messages: list[Message]) -> bytes:
    if len(messages) < 2 or messages[0]["role"] != "system":
        return _masked(_json(messages))
    system, _ = _repeated(messages[0])
    return b"[%b,%b" % (system, _masked(_json(messages[1:]), len(system))[1:])


def _repeated(value: Any) -> tuple[bytes, str]:
    """The masked JSON, and its digest, of what most episodes repeat: tools, or a system prompt."""
    try:
        # The cheapest key that tells apart all that JSON does, and `value` may be changed later.
        key = marshal.dumps(value, 2)
    except ValueError:
        return _digested(value)
    return _remembered(key) if len(key) < limits.MB else _digested(value)


@lru_cache(maxsize=16)
def _remembered(key: bytes) -> tuple[bytes, str]:
    return _digested(marshal.loads(key))


def _digested(value: Any) -> tuple[bytes, str]:
    data = _masked(_json(value))
    return data, sha256(data).hexdigest()[:32]


_tools_of = lru_cache(maxsize=16)(decoded)
