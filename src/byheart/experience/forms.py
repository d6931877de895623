"""Topics by the form of a request, for free-form ones, whose other words have nothing in common."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice

PREFIX = "form:"
ANY = f"{PREFIX}any"
"""The topic of the free-form requests whose form is too rare for a topic of its own."""
LEAST = 30
SHARE = 0.15
"""The fewest requests of a topic, and its least share of them: each needs probes of its own."""
OPENS = 0.25
"""A word marks a form if it comes first in this share of the requests that hold it."""


def new_forms(requests: Sequence[Sequence[str]], is_public: Callable[[str], bool]) -> set[str]:
    """The topics of the forms that are frequent among these, each given as its words."""
    holding = Counter(word for request in requests for word in set(request))
    # What every request says is a fixed instruction.
    firsts = Counter(
        word
        for request in requests
        for word in islice((word for word in request if holding[word] < len(requests)), 1)
    )
    opening = (word for word, n in firsts.items() if n >= max(OPENS * holding[word], 3))
    forms = {PREFIX + word for word in opening if is_public(word)} - {ANY}
    while forms:
        counts = Counter(form_of(request, forms) for request in requests)
        rarest = min(sorted(forms), key=counts.__getitem__)
        if min(counts[rarest], counts[ANY] or len(requests)) >= enough(len(requests)):
            break
        forms.remove(rarest)
    return forms | {ANY}


def enough(requests: int) -> float:
    """For a topic, among so many free-form requests."""
    return max(LEAST, SHARE * requests)


def form_of(request: Iterable[str], forms: Collection[str]) -> str:
    """The topic of the first word that has one."""
    named = (PREFIX + word for word in request)
    return next((form for form in named if form in forms and form != ANY), ANY)
