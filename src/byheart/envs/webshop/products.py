"""The shop's products, from upstream's two files."""

import re
from dataclasses import dataclass
from random import Random
from typing import Annotated, Literal

from pydantic import BaseModel, Field

UNPRICED = 100.0

_AMOUNT = re.compile(r"\$\s*(\d[\d,]*(?:\.\d+)?)")


class Value(BaseModel):
    value: str


class Listing(BaseModel):
    """A record of `items_shuffle_1000.json`."""

    asin: str
    name: str
    full_description: str
    small_description: list[str] | str
    pricing: str | None = None
    customization_options: dict[str, list[Value] | None] | Literal[""] | None
    query: str
    product_category: str


class Labels(BaseModel):
    """A value of `items_ins_v2_1000.json`."""

    attributes: list[str] = []
    instruction: str | None = None
    wanted: Annotated[list[str], Field(alias="instruction_attributes")] = []


@dataclass(frozen=True, slots=True)
class Product:
    asin: str
    title: str
    description: str
    features: list[str]
    prices: list[float]
    """As shown: one, or the two ends of a range."""
    price: float
    """What is paid."""
    options: dict[str, list[str]]
    query: str
    """The search by which upstream found it."""
    categories: frozenset[str]
    labels: Labels


def products_of(listings: list[Listing], labels: dict[str, Labels]) -> list[Product]:
    """Those that upstream keeps: the first listing of each real ASIN."""
    products: dict[str, Product] = {}
    for listing in listings:
        if listing.asin != "nan" and len(listing.asin) <= 10:
            product = _product(listing, labels.get(listing.asin, Labels()))
            products.setdefault(listing.asin, product)
    return list(products.values())


def _product(listing: Listing, labels: Labels) -> Product:
    amounts = [float(a.replace(",", "")) for a in _AMOUNT.findall(listing.pricing or "")]
    ends = amounts[:2] or [UNPRICED]
    features = listing.small_description
    return Product(
        asin=listing.asin,
        title=listing.name,
        description=listing.full_description,
        features=[features] if isinstance(features, str) else features,
        prices=ends,
        price=Random(f"price of {listing.asin}").uniform(ends[0], ends[-1]),
        options={
            name.lower(): [entry.value.strip().replace("/", " | ").lower() for entry in entries]
            for name, entries in (listing.customization_options or {}).items()
            if entries is not None
        },
        query=listing.query.lower().strip(),
        categories=frozenset(part.strip() for part in listing.product_category.split("›")),
        labels=labels,
    )
