"""Upstream's synthetic goals: a product's instruction, with each combination of its options."""

import itertools
from dataclasses import dataclass
from math import inf
from random import Random

from byheart.envs.webshop.products import Product

LIMITS = range(10, 1_000, 10)


@dataclass(frozen=True, slots=True)
class Goal:
    id: str
    product: Product
    options: dict[str, str]
    limit: float
    """The most that may be paid."""

    @property
    def request(self) -> str:
        named = ", and ".join(f"{name}: {value}" for name, value in self.options.items())
        options = f" with {named}" if named else ""
        price = f", and price lower than {self.limit:.2f} dollars" if self.limit < inf else ""
        return f"{self.product.labels.instruction}{options}{price}"


def goals_of(product: Product) -> list[Goal]:
    if not product.labels.instruction:
        return []
    above = [limit for limit in LIMITS if limit > product.price][:4]
    limit = max(Random(f"limit of {product.asin}").sample(above, 2)) if len(above) > 1 else inf
    names = sorted(product.options)
    combinations = itertools.product(*(product.options[name] for name in names))
    return [
        Goal(f"{product.asin}-{number}", product, dict(zip(names, values, strict=True)), limit)
        for number, values in enumerate(combinations)
    ]
