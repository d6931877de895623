"""Teaching an adapter to use retrieved examples, where weights cannot hold all that they say."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from byheart.experience.messages import UNTAUGHT, Message, calls_of, text_of
from byheart.experience.retrieval import Index, terms_of

ONE_IN = 5
"""Of so many replies, one follows its own examples. Were it most, the adapter would only copy."""
MOST_TAUGHT = 3
"""How often one example is taught. Where requests are alike, the same few are shown for all."""
LONGEST = 480
"""Characters of a request and its reply. Longer ones cost too much to train on several times."""

Messages = Sequence[Message]


def with_examples(conversations: Sequence[Messages], count: int, seed: int) -> list[Messages]:
    """Some plain exchanges, each after the `count` that retrieval would show for it; and the rest.

    An example is taught where it stands and not again alone, so this adds little to train on.
    """
    by_instructions = defaultdict(list)
    for at, messages in enumerate(conversations):
        if count and _is_plain(messages):
            by_instructions[repr(messages[:-2])].append(at)
    made: list[Messages] = []
    taught: Counter[int] = Counter()
    for plain in by_instructions.values():
        requests = {at: text_of(conversations[at][-2]) for at in plain}
        for group in _groups(requests, count, seed):
            joined = list(conversations[group[-1]][:-2])
            taught.update(group)
            for at in group:
                *_, request, reply = conversations[at]
                joined += [request, reply | UNTAUGHT if taught[at] > MOST_TAUGHT else reply]
            made.append(joined)
    return made + [messages for at, messages in enumerate(conversations) if at not in taught]


def _groups(requests: dict[int, str], count: int, seed: int) -> Iterator[list[int]]:
    """Each ends with a drawn request. The nearest of its examples stands just before it."""
    index = Index()
    index.add(list(requests), list(map(terms_of, requests.values())))
    for at in Random(seed).sample(list(requests), len(requests) // ONE_IN):
        shown = [hit.key for hit in index.search(requests[at], count + 1) if hit.key != at]
        yield [*reversed(shown[:count]), at]


def _is_plain(messages: Messages) -> bool:
    """A short request and reply. An episode with calls takes its facts from its tools."""
    roles = [m["role"] for m in messages if m["role"] not in ("system", "developer")]
    ends = [m["role"] for m in messages[-2:]]
    short = sum(len(text_of(message)) for message in messages[-2:]) <= LONGEST
    return roles == ends == ["user", "assistant"] and short and not calls_of(messages[-1])
