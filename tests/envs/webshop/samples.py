"""A small model-written shop, in upstream's format."""

import json

from byheart.envs.attempt import Attempt


def listing(asin, name, pricing="$15.00", features=("Plain.",), query="mugs", **options):
    return {
        "asin": asin,
        "name": name,
        "full_description": "",
        "small_description": list(features),
        "pricing": pricing,
        "customization_options": {
            option: [{"value": value, "image": None} for value in values]
            for option, values in options.items()
        }
        or "",
        "query": query,
        "product_category": f"Home › {query}",
    }


LISTINGS = [
    listing("BARE", "Travel Mug", features=["Double wall, double wall: black, large."]),
    listing(
        "MUG1",
        "Steel Travel Mug with Lid and Handle for Long Days on the Road",
        "$12.00 - $18.00",
        ["Keeps tea warm.", "Dishwasher safe."],
        Size=["Small", "Large"],
        Color=["Black", "Red/White", "NavyBlue"],
    ),
    listing("DEAR", "Gilded Travel Mug", "$1,200.50", Color=["Black"]),
    listing("LAMP", "Desk Lamp", "", query="lamps", Color=["A", "B"], Style=["A", "B"]),
    *(listing(f"CUP{n}", f"Paper Cup {n}", query="cups") for n in range(12)),
]
LABELS = {
    "MUG1": {
        "attributes": ["double wall", "dishwasher safe"],
        "instruction": "Find me double wall travel mugs",
        "instruction_attributes": ["double wall"],
    },
    "LAMP": {
        "attributes": ["desk lamp"],
        "instruction": "Find me desk lamps",
        "instruction_attributes": ["desk lamp"],
    },
}


def written(data, listings=LISTINGS):
    folder = data / "webshop"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "items_shuffle_1000.json").write_text(json.dumps(listings))
    (folder / "items_ins_v2_1000.json").write_text(json.dumps(LABELS))
    return data


def attempt_at(env, words="color: black, and size: large"):
    tasks = [*env.tasks("train", 0), *env.tasks("test", 0)]
    task = next(task for task in tasks if words in task.request)
    return Attempt(task, env.start(task))
