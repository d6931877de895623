"""Teaching an adapter to use retrieved examples, where weights cannot hold all that they say."""

from collections.abc import Sequence
from random import Random

from byheart.experience.messages import Message, calls_of, text_of
from byheart.experience.retrieval import Index, terms_of

ONE_IN = 5
"""Of so many replies, one follows its examples. Were it most, the adapter would only copy."""

Messages = Sequence[Message]


def with_examples(conversations: Sequence[Messages], count: int, seed: int) -> list[Messages]:
    """Some plain exchanges, each after the `count` that retrieval would show for it; and the rest.

    An example is taught where it stands and not again alone, so this adds little to train on.
    """
    plain = [at for at, messages in enumerate(conversations) if _is_plain(messages)]
    if not (plain and count):
        return list(conversations)
    requests = {at: text_of(conversations[at][-2]) for at in plain}
    index = Index()
    index.add(plain, list(map(terms_of, requests.values())))
    made: list[Messages] = []
    used: set[int] = set()
    for at in Random(seed).sample(plain, len(plain) // ONE_IN):
        shown = [hit.key for hit in index.search(requests[at], count + 1) if hit.key != at][:count]
        turns = [message for key in (*reversed(shown), at) for message in conversations[key][-2:]]
        made.append([*conversations[at][:-2], *turns])
        used.update(shown, [at])
    return made + [messages for at, messages in enumerate(conversations) if at not in used]


def _is_plain(messages: Messages) -> bool:
    """A request and a reply. An episode with calls takes its facts from its tools."""
    roles = [m["role"] for m in messages if m["role"] not in ("system", "developer")]
    ends = [m["role"] for m in messages[-2:]]
    return roles == ends == ["user", "assistant"] and not calls_of(messages[-1])
