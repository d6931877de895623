"""One visit to the shop: its pages, and the two actions. Only the outcome reads the goal."""

from collections.abc import Callable
from functools import partial

from byheart.envs.base import Outcome
from byheart.envs.webshop.goals import Goal
from byheart.envs.webshop.products import Product
from byheart.envs.webshop.reward import reward
from byheart.envs.webshop.search import Search
from byheart.errors import ToolError
from byheart.experience.messages import Call, shorten

PAGE = 5
"""Hits on a page."""
HIT_TITLE, ITEM_TITLE = 36, 60
"""Characters of a title that are shown. The description has all of it."""

BACK, PREV, NEXT, BUY = "Back to Search", "Prev", "Next", "Buy Now"


def click(label: str) -> Call:
    return Call("click", {"label": label})


class Shop:
    def __init__(self, goal: Goal, search: Search) -> None:
        self._goal, self._search = goal, search
        self._reward: float | None = None
        self.hits: list[Product] | None = None
        """None on the search page."""
        self.page = 0
        self.opened: set[int] = set()
        """The numbers of the hits that were opened since the last search."""
        self.item: Product | None = None
        self.chosen: dict[str, str] = {}
        """The item's options, the latest last."""
        self.text: str | None = None
        """The item's sub-page, if one is open."""
        self.tools = [self.search, self.click]

    def search(self, query: str) -> str:
        """Search the shop for products."""
        if not query.strip():
            raise ToolError("the query is empty")
        self._list(self._search.find(query))
        return ""

    def click(self, label: str) -> str:
        """Click a hit's number, an option's value or a button. Buy Now ends the task."""
        for name, press in self._clickable().items():
            if name.lower() == label.strip().lower():
                press()
                return ""
        raise ToolError("this page has nothing with that label")

    def legal(self) -> list[Call]:
        return list(map(click, self._clickable()))

    def observe(self) -> str:
        if self._reward is not None:
            return "Bought."
        if self.hits is None:
            return "Search page"
        if self.item is None:
            lines = [_line(n, hit) for n, hit in self.listed().items() if n not in self.opened]
            return "\n".join(lines) or ("No more on this page." if self.hits else "No results.")
        if self.text is not None:
            return self.text
        left = ", ".join(sorted(self.item.options.keys() - self.chosen.keys())) or "nothing"
        if self.chosen:
            return f"Chosen: {', '.join(self.chosen.values())}\nTo choose: {left}"
        price = " to ".join(f"${end:.2f}" for end in self.item.prices)
        return f"{shorten(self.item.title, ITEM_TITLE)} {price}\nTo choose: {left}"

    def outcome(self, answer: str | None) -> Outcome:
        score = self._reward or 0.0
        metrics = {"success": float(score == 1), "score": score}
        return Outcome(score, done=self._reward is not None, metrics=metrics)

    def listed(self) -> dict[int, Product]:
        """The hits of the current page of results, by number."""
        start = self.page * PAGE
        return dict(enumerate((self.hits or [])[start : start + PAGE], start + 1))

    def _clickable(self) -> dict[str, Callable[[], None]]:
        if self.hits is None or self._reward is not None:
            return {}
        links: dict[str, Callable[[], None]] = {BACK: partial(self._list, None)}
        if (item := self.item) is None:
            if self.page:
                links[PREV] = partial(self._turn_to, self.page - 1)
            if (self.page + 1) * PAGE < len(self.hits):
                links[NEXT] = partial(self._turn_to, self.page + 1)
            return links | {str(number): partial(self._open, number) for number in self.listed()}
        if self.text is not None:
            return links | {PREV: partial(self._read, None)}
        values = (value for values in item.options.values() for value in values)
        return links | {
            PREV: partial(self._turn_to, self.page),
            **{value: partial(self._choose, item, value) for value in values},
            "Description": partial(self._read, f"{item.title}\n{item.description}"),
            "Features": partial(self._read, "\n".join(item.features)),
            "Reviews": partial(self._read, "No reviews."),
            BUY: partial(self._buy, item),
        }

    def _list(self, hits: list[Product] | None) -> None:
        self.hits, self.opened = hits, set()
        self._turn_to(0)

    def _turn_to(self, page: int) -> None:
        self.page, self.item, self.chosen, self.text = page, None, {}, None

    def _open(self, number: int) -> None:
        self.item = self.listed()[number]
        self.opened.add(number)

    def _read(self, text: str | None) -> None:
        self.text = text

    def _choose(self, item: Product, value: str) -> None:
        # Options that share a value take turns, so that each can be given it.
        turns = [*sorted(item.options.keys() - self.chosen.keys()), *self.chosen]
        name = next(name for name in turns if value in item.options[name])
        self.chosen.pop(name, None)
        self.chosen[name] = value

    def _buy(self, item: Product) -> None:
        self._reward = reward(self._goal, item, self.chosen.values())


def _line(number: int, hit: Product) -> str:
    more = "+" if len(hit.prices) > 1 else ""
    return f"{number} {shorten(hit.title, HIT_TITLE)} ${hit.prices[0]:.2f}{more}"
