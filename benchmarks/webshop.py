"""The share of WebShop's training tasks that scripts win, by how they search and pick a hit."""

import argparse
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import fmean

from byheart.envs.attempt import Attempt
from byheart.envs.webshop import WebShop
from byheart.envs.webshop.teacher import fits, query_for, worth


class AllBullets(WebShop):
    """For comparison: all bullet points are joined into the first, which the search reads."""

    @cached_property
    def _products(self):
        return [replace(p, features=[" ".join(p.features)]) for p in super()._products]


def copied(goal):
    return goal.request.removeprefix("Find me ").partition(", and price lower")[0]


def wins(env, task):
    goal, shop = task.data, env.start(task)
    shop.search(copied(goal))
    bought = {"the request as the query, first hit": shop.hits[0]}
    shop.search(query_for(goal))
    first, fitting = shop.hits[0], [hit for hit in shop.hits if fits(goal, hit)]
    listed = [hit for hit in fitting if hit in shop.listed().values()]
    bought["the teacher's query, first hit"] = first
    bought["first of a page that has just the named options"] = [*listed, first][0]
    bought["first of all hits that has them"] = [*fitting, first][0]
    bought["the goal's own product"] = goal.product
    env.teacher(attempt := Attempt(task, env.start(task)))
    rewards = {way: worth(goal, product) for way, product in bought.items()}
    return {way: r == 1 for way, r in (rewards | {"the teacher": attempt.outcome.score}).items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--tasks", type=int, default=900)
    args = parser.parse_args()
    for env in (WebShop(args.data), AllBullets(args.data)):
        rows = [wins(env, task) for task in islice(env.tasks("train", 0), args.tasks)]
        print(type(env).__name__)
        for way in rows[0]:
            print(f"  {fmean(row[way] for row in rows):.3f}  {way}")


if __name__ == "__main__":
    main()
