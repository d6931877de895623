"""A scripted teacher. It searches with the request's words, and judges the hits by its labels."""

from contextlib import suppress
from random import Random

from byheart.envs.attempt import Attempt
from byheart.envs.tools import Toolbox
from byheart.envs.webshop.goals import Goal
from byheart.envs.webshop.products import Product
from byheart.envs.webshop.reward import reward
from byheart.envs.webshop.search import Search
from byheart.envs.webshop.shop import BACK, BUY, NEXT, PAGE, PREV, Shop, click
from byheart.errors import ToolError
from byheart.experience.messages import Call, steps_of

REPEATS = 3
"""How often a query gives each option's value. The search weighs a word by its count."""
PAGES = 2
"""On so many it opens the hits in turn. Beyond them, only its labels lead it."""
SHOWN = 0.3
"""The share of first hits, left for want of a value, whose leaving is trained on."""


def query_for(goal: Goal) -> str:
    """The request up to its options, less the opening words, and then their values."""
    # The search ignores a possessive, and a student that copies one ends its quotes there.
    wish = (goal.product.labels.instruction or "").removeprefix("Find me ").replace("'s ", " ")
    return " ".join([wish, *list(goal.options.values()) * REPEATS])


def offered(goal: Goal, product: Product) -> dict[str, str]:
    """Those of the goal's options that can be chosen on the product's page."""
    return {n: value for n, value in goal.options.items() if value in product.options.get(n, ())}


def fits(goal: Goal, product: Product) -> bool:
    """Whether it has just the options that the request names. An agent can tell that too."""
    return offered(goal, product) == goal.options and len(product.options) == len(goal.options)


def worth(goal: Goal, product: Product) -> float:
    return reward(goal, product, offered(goal, product).values())


class Teacher:
    def __init__(self, goal: Goal, search: Search) -> None:
        self._goal = goal
        self._shop = Shop(goal, search)
        """A copy of the attempt's world, kept in step with it."""
        self._worths: dict[str, float] = {}
        self._best = max(map(self._worth, search.find(query_for(goal))), default=0.0)

    def finish(self, attempt: Attempt) -> None:
        """Play on from wherever the attempt stands."""
        toolbox = Toolbox(self._shop.tools)
        for step in steps_of(attempt.messages):
            with suppress(ToolError):
                toolbox.run(step.call)
        while not attempt.over:
            call = self._next(attempt.task.max_calls - attempt.calls)
            attempt.call(call, exemplary=not self._misleads(call))
            toolbox.run(call)

    def _next(self, calls_left: int) -> Call:
        goal, shop = self._goal, self._shop
        if shop.hits is None:
            return Call("search", {"query": query_for(goal)})
        target = max(shop.hits, key=lambda p: (self._worth(p), fits(goal, p)), default=None)
        if target is None or self._worth(target) < self._best:
            return click(BACK)
        if shop.item is None:
            return click(self._on_results(shop.hits.index(target) + 1, calls_left))
        as_good = fits(goal, shop.item) and self._worth(shop.item) >= self._best
        wanted = offered(goal, shop.item)
        left = [name for name, value in goal.options.items() if shop.chosen.get(name) != value]
        if shop.text is not None:
            return click(PREV)
        if as_good or shop.item is target:
            return click(next((wanted[name] for name in left if name in wanted), BUY))
        # A student finds that a value is lacking only when it comes to choose that one.
        unseen = self._named_alike() and not fits(goal, shop.item) and left and left[0] in wanted
        return click(wanted[left[0]] if unseen else PREV)

    def _named_alike(self) -> bool:
        item = self._shop.item
        return item is not None and item.options.keys() == self._goal.options.keys()

    def _misleads(self, call: Call) -> bool:
        """Whether a student could see no reason for the call, and would make it where it is wrong.

        It should leave a page that looks right only as its second choice, if a value is lacking.
        """
        shop = self._shop
        if shop.item is None:
            looked = shop.opened.issuperset(shop.listed())
            return shop.page >= PAGES or (call == click(NEXT) and not looked)
        if call != click(PREV) or shop.chosen or not self._named_alike():
            return False
        return len(shop.opened) > 1 or Random(self._goal.id).random() > SHOWN

    def _on_results(self, target: int, calls_left: int) -> str:
        shop = self._shop
        # Only a hit's own page tells an agent that it does not fit. So the first ones are opened
        # and left, as the student will have to.
        needed = 2 * len(self._goal.options) + 4 + abs((target - 1) // PAGE - shop.page)
        if target <= PAGES * PAGE and calls_left >= needed:
            for number, hit in shop.listed().items():
                if number < target and number not in shop.opened and not fits(self._goal, hit):
                    return str(number)
        if target in shop.listed():
            return str(target)
        return NEXT if target > shop.page * PAGE else PREV

    def _worth(self, product: Product) -> float:
        if product.asin not in self._worths:
            self._worths[product.asin] = worth(self._goal, product)
        return self._worths[product.asin]
