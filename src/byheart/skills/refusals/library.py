"""From knowledge to skills: one for each fact that a call can be relied on to raise."""

from collections.abc import Container, Iterable, Iterator
from math import ceil
from statistics import median_low

from byheart.gate.versions import Skill
from byheart.skills.code import spelled
from byheart.skills.costs import Costs, own_cost
from byheart.skills.induction.evidence import kind
from byheart.skills.induction.network import MOST_TRIES, linked, skill_name
from byheart.skills.refusals.knowledge import Knowledge, Record, thing

USUALLY = 0.75
GUESS = 0.3
"""The chance that a search finds something that it has not yet had to look for."""


def all_ways(knowledge: Knowledge) -> dict[str, Skill]:
    """Every skill that the knowledge supports. None calls another."""
    skills = (_skill(knowledge, *effect) for effect in _effects(knowledge))
    return {skill.name: skill for skill in skills}


def library(
    knowledge: Knowledge, goals: Iterable[str], without: Container[str] = ()
) -> dict[str, Skill]:
    """The cheapest ways from the start to `goals`, each calling those that it needs."""
    allowed = (skill for skill in all_ways(knowledge).values() if skill.id not in without)
    ways = Costs(allowed, knowledge.start, own_cost).ways
    chosen: dict[str, Skill] = {}
    waiting = list(goals)
    while waiting:
        if (fact := waiting.pop()) in ways and (skill := ways[fact][1]).name not in chosen:
            # The dearest need is met first, as it may use up the others on its way.
            order = sorted(skill.needs, key=lambda need: -ways[need][0] if need in ways else 0)
            needs = {need: skill.needs[need] for need in order}
            chosen[skill.name] = skill.model_copy(update={"needs": needs})
            waiting += order
    return linked(chosen, knowledge.start)


def is_own(skill: Skill, knowledge: Knowledge) -> bool:
    """Whether it was written here, and for this world: a store may hold other worlds' skills."""
    return any(
        skill.description == _described(fact, key)
        for fact in skill.gives
        for key in knowledge.records
    )


def _described(fact: str, call: object) -> str:
    return f"Raises {fact!r} with {call}."


def _effects(knowledge: Knowledge) -> Iterator[tuple[Record, str, float]]:
    """A search is a call that needs nothing. What it finds, other calls find only in passing."""
    records = [record for record in knowledge.records.values() if record.rose]
    searches = [record for record in records if not record.needs]
    found = {fact for record in searches for fact in record.rose} - knowledge.counted
    lying_about = sorted({fact for start in knowledge.starts for fact in start} - knowledge.counted)
    for record in records:
        chances = knowledge.chances(record)
        if record in searches:
            kinds = set(map(kind, chances))
            guesses = {fact: GUESS for fact in lying_about if kind(fact) in kinds}
            yield from ((record, *effect) for effect in (guesses | chances).items())
            continue
        for fact, chance in chances.items():
            passing = fact in found or fact in lying_about
            if chance >= USUALLY and (not passing or (record.uses and record.about(fact))):
                yield record, fact, chance


def _skill(knowledge: Knowledge, record: Record, fact: str, chance: float) -> Skill:
    call, needs, counted = record.call, record.needs, fact in knowledge.counted
    said = [str(value) for _, value in sorted(call.arguments.items()) if value != thing(fact)]
    name = skill_name([fact, "by", call.name, *said])
    by = median_low(record.rose.get(fact) or [1])
    sure = needs and chance == 1
    tries = 1 if sure else min(ceil(8 / chance), MOST_TRIES)
    level, times = f"state().get({fact!r}, 0)", "count * " * counted
    lines = [
        f"def {name}({'count=1' * counted}):",
        f"    wanted = {level} + {times}{by}".removesuffix(" * 1"),
        f"    for _ in range({f'{times}{tries}'.removesuffix(' * 1')}):",
        f"        {spelled(call)}",
        f"        if {level} >= wanted:",
        "            break",
    ]
    count = {"count": {"type": "integer", "default": 1}} if counted else {}
    return Skill(
        name=name,
        description=_described(fact, call),
        code="\n".join(lines),
        tools=(call.name,),
        parameters={"type": "object", "properties": count},
        needs=needs,
        gives={fact: by},
        uses=record.uses,
        resumable=True,
        cost=round((record.worked + record.failed) / record.worked / chance, 2),
        runs=record.worked + record.failed,
        successes=record.worked,
        episodes=record.episodes,
    )
