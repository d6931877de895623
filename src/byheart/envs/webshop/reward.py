"""Upstream's reward for a purchase, with its quirks."""

import re
from collections.abc import Iterable

from rapidfuzz.fuzz import token_set_ratio

from byheart.envs.webshop.goals import Goal
from byheart.envs.webshop.products import Product
from byheart.envs.webshop.search import words_of

ALIKE = 85

_COLOURS = """alabaster apricot aqua ash asphalt azure banana beige black blue blush bordeaux bronze
brown burgundy camel camo caramel champagne charcoal cheetah chestnut chocolate christmas coffee
cognac copper coral cranberry cream crystal dark denim eggplant elephant espresso fuchsia gold
granite grape graphite grass gray green grey heather indigo ivory ivy khaki lavender lemon leopard
light lilac lime magenta maroon mauve merlot midnight mint mocha multicolor mushroom mustard natural
navy nude olive orange peach pewter pink plum purple rainbow red rose royal rust sand sapphire
seashell silver skull slate steel stone stonewash sunflower tan taupe teal tiger turquoise violet
walnut wheat white wine yellow"""
COLOURS = _COLOURS.split()


def reward(goal: Goal, bought: Product, chosen: Iterable[str]) -> float:
    """In 0..1: the share of the goal's wishes that are met, marked down for another type."""
    attributes = goal.product.labels.wanted
    values = [next((colour for colour in COLOURS if colour in value), value) for value in chosen]
    # A wanted value is never cut down to the colour in it, so "navyblue" cannot be matched.
    options = [v if v in COLOURS else f"{name} {v}" for name, v in goal.options.items()]
    met = [
        *(_has(bought, attribute) for attribute in attributes),
        *(_among(option, values) for option in options),
        bought.price <= goal.limit,
    ]
    return _type_factor(goal.product, bought) * sum(met) / len(met)


def _has(product: Product, attribute: str) -> bool:
    texts = (product.title, " ".join(product.features), product.description)
    return _among(attribute, product.labels.attributes) or any(
        attribute in text.lower() for text in texts
    )


def _among(wanted: str, found: Iterable[str]) -> bool:
    return any(round(token_set_ratio(wanted, text, processor=_plain)) > ALIKE for text in found)


def _plain(text: str) -> str:
    return re.sub(r"\W", " ", re.sub("[\x80-\xff]", "", text)).lower()


def _type_factor(wanted: Product, bought: Product) -> float:
    nouns = _nouns(wanted.title)
    shared = len({*nouns} & {*_nouns(bought.title)}) / len(nouns) if nouns else 0.2
    if shared < 0.1:
        return 0.1 if shared else 0.0
    kin = wanted.query == bought.query or len(wanted.categories & bought.categories) > 1
    return 1.0 if kin or shared > 0.2 else 0.5


def _nouns(title: str) -> list[str]:
    """Upstream runs a tagger. Here a noun is any word that is no number or stop word."""
    return [word for word in words_of(title) if word[0].isalpha()]
