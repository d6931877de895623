"""Failed episodes, each with one planted fault: a wrong choice or a wrong plan."""

from dataclasses import dataclass
from itertools import product
from random import Random

from byheart.experience.episode import Episode
from byheart.experience.messages import Call, as_text, assistant_message, tool_message

PLANS = ("operation", "amount", "order", "missing", "added")


@dataclass(frozen=True)
class Trade:
    noun: str
    features: dict[str, dict[object, str]]
    """For each field, its values as a tool gives them and as a user puts them."""
    request: str
    measured: str
    """The first step's tool, which takes an amount."""
    opposite: str
    unit: str
    plain: str
    """The second step's tool."""
    other: str


TRADES = (
    Trade(
        "product",
        {
            "colour": {"navy": "dark blue", "crimson": "deep red"},
            "material": {"wool": "woollen", "cotton": "cotton"},
            "size": {"S": "in the small size", "XL": "in extra large"},
        },
        "Take {n} euros off the {0} {1} product {2}, and only then put it on the site.",
        "lower_price", "raise_price", "euros", "publish_product", "restock_product",
    ),
    Trade(
        "meeting",
        {
            "starts": {"09:00": "morning", "15:00": "afternoon"},
            "place": {"video": "online", "room 4": "in-person"},
            "people": {2: "that is one-to-one", 40: "with the big crowd"},
        },
        "Push the {0} {1} meeting {2} back by {n} days. After that, tell its guests.",
        "postpone_meeting", "bring_meeting_forward", "days", "notify_guests", "cancel_room",
    ),
    Trade(
        "server",
        {
            "stage": {"prod": "live", "staging": "test"},
            "runs": {"postgres": "database", "nginx": "web"},
            "city": {"Frankfurt": "in Germany", "Osaka": "in Japan"},
        },
        "Before you reboot the {0} {1} server {2}, give it {n} GB more memory.",
        "add_memory", "remove_memory", "gigabytes", "restart_server", "wipe_logs",
    ),
    Trade(
        "account",
        {
            "holders": {1: "sole", 2: "joint"},
            "currency": {"GBP": "sterling", "JPY": "yen"},
            "opened": {1998: "from the last century", 2024: "opened in this decade"},
        },
        "Pay {n} into the {0} {1} account {2}, then freeze it.",
        "deposit", "withdraw", "amount", "lock_account", "order_card",
    ),
)  # fmt: skip


def planted(seed=0):
    """40 pairs of a stage and an episode, half of each stage, in no order."""
    random = Random(seed)
    kinds = [*PLANS, *["choice"] * len(PLANS)]
    faults = [
        ("plan" if kind in PLANS else kind, _episode(trade, kind, random))
        for trade, kind in product(TRADES, kinds)
    ]
    return random.sample(faults, len(faults))


def _episode(trade, kind, random):
    fields, every = list(trade.features), list(product(*trade.features.values()))
    right = random.choice(every)
    near = [thing for thing in every if sum(a != b for a, b in zip(thing, right, strict=True)) == 1]
    things = random.sample([right, *near], len(near) + 1)
    ids = dict(zip(things, random.sample(range(100, 1000), len(things)), strict=True))
    id, n = ids[random.choice(near) if kind == "choice" else right], random.randint(2, 9)
    first, second = Call(trade.measured, {"id": id, trade.unit: n}), Call(trade.plain, {"id": id})
    calls = {
        "choice": [first, second],
        "operation": [Call(trade.opposite, first.arguments), second],
        "amount": [Call(trade.measured, {"id": id, trade.unit: n + 1}), second],
        "order": [second, first],
        "missing": [first],
        "added": [first, second, Call(trade.other, {"id": id})],
    }[kind]
    phrases = [trade.features[field][value] for field, value in zip(fields, right, strict=True)]
    listing = [{"id": ids[thing], **dict(zip(fields, thing, strict=True))} for thing in things]
    messages = [{"role": "user", "content": trade.request.format(*phrases, n=n)}]
    for call, result in [(Call(f"list_{trade.noun}s"), listing), *((c, "ok") for c in calls)]:
        messages += [assistant_message("", [call]), tool_message(call, as_text(result))]
    return Episode([*messages, assistant_message("Done.")], success=False)
