"""From rules to a network: code that repeats a call until it works, and meets its own needs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from math import ceil
from operator import or_
from typing import Any

from byheart.experience.episode import State
from byheart.gate.versions import Skill
from byheart.skills.code import below, slug, spelled, words
from byheart.skills.costs import Costs, own_cost
from byheart.skills.induction.evidence import Evidence
from byheart.skills.induction.names import names
from byheart.skills.induction.rules import Rule
from byheart.skills.induction.selection import selected, walks

MOST_TRIES = 30
STRETCHES = 6
"""The most calls in one walk."""
LEARNED = "Learned from play."
"""Ends the description of each skill that is written here."""


def network(
    evidence: Evidence,
    rules: Sequence[Rule],
    goals: Iterable[str],
    harm: Callable[[Rule], float],
    thrifty: bool,
) -> dict[str, Skill]:
    """The skills for `goals` and for all that they need. As yet, none calls another."""
    groups = selected(evidence, rules, goals, thrifty)
    skills = (_skill(evidence, group, harm(group[0])) for group in groups)
    return {skill.name: skill for skill in skills}


def _skill(evidence: Evidence, group: Sequence[Rule], toll: float) -> Skill:
    rule, key = group[0], str(group[0].call)
    tries, needs = evidence.tries[key], rule.needs
    gives = {r.fact: tries.rose.usual(r.fact, r.worked, 0.5) for r in group}
    cost, quicker = _costs(evidence, rule)
    efforts = {}
    if walks(evidence, rule):
        needs = {fact: n for fact, n in needs.items() if all(fact in r.needs for r in group)}
        efforts = {other.fact: _costs(evidence, other)[0] for other in group}
        name, properties, code = _walk(group)
    else:
        name, properties, code = _act(evidence, rule, gives[rule.fact])
    fleeting = sorted(filter(evidence.sight, needs))
    # A run is a try with those that repeat it until one works.
    runs = rule.tried & ~(tries.repeats & (rule.tried & ~rule.worked) << 1)
    return Skill(
        name=name,
        description=f"Raises {', '.join(map(repr, gives))} with {key}. {LEARNED}",
        code="\n".join(code),
        tools=(rule.call.name,),
        parameters={"type": "object", "properties": properties},
        needs={fact: needs[fact] for fact in sorted(needs.keys() - fleeting) + fleeting},
        fleeting=tuple(fleeting),
        gives=gives,
        uses=rule.uses,
        cost=cost,
        efforts=efforts,
        quicker=quicker,
        resumable=True,
        toll=round(toll, 2),
        runs=runs.bit_count(),
        successes=rule.worked.bit_count(),
        episodes=evidence.sources.get((key, rule.fact), ()),
    )


def _walk(group: Sequence[Rule]) -> tuple[str, dict[str, Any], list[str]]:
    call, facts = group[0].call, [rule.fact for rule in group]
    name = skill_name([call.name, *map(str, call.arguments.values()), "until"])
    code = [
        f"def {name}(fact={facts[0]!r}):",
        f"    for _ in range({STRETCHES if group[0].own else MOST_TRIES}):",
        f"        {spelled(call)}",
        "        if state().get(fact):",
        "            break",
    ]
    return name, {"fact": {"type": "string", "enum": facts, "default": facts[0]}}, code


def _act(evidence: Evidence, rule: Rule, by: int) -> tuple[str, dict[str, Any], list[str]]:
    said = [v for v in map(str, rule.call.arguments.values()) if words(v) - words(rule.fact)]
    name = skill_name([rule.fact, "by", rule.call.name, *said])
    level, most = _level(rule.fact), evidence.most[rule.fact]
    properties, wanted, tries = {}, "1", str(_tries(rule))
    if not evidence.sight(rule.fact):
        properties["count"] = {"type": "integer", "default": 1, "maximum": most}
        wanted = f"{level} + count * {by}".removesuffix(" * 1")
        wanted = f"min({wanted}, {most})" if evidence.drifts(rule.fact) else wanted
        tries = f"count * {tries}".removesuffix(" * 1")
    code = [
        f"def {name}({'count=1' * len(properties)}):",
        f"    wanted = {wanted}",
        f"    for _ in range({tries}):",
        f"        {spelled(rule.call)}",
        f"        if {level} >= wanted:",
        "            break",
    ]
    return name, properties, code


def _tries(rule: Rule) -> int:
    """Enough for it to work nineteen times in twenty."""
    return min(ceil(3 / rule.chance) if rule.chance < 0.9 else 1, MOST_TRIES)


def _costs(evidence: Evidence, rule: Rule) -> tuple[float, dict[str, float]]:
    """Its cost from afar, and under each sight of the call's subject that makes it less."""
    tries, rest, quicker = evidence.tries[str(rule.call)], rule.tried, {}
    for fact in tries.before if rule.own and not rule.uses else ():
        if names(rule.call, fact) and evidence.sight(fact) and fact not in rule.needs:
            tried = rule.tried & tries.before.at_least(fact)
            wins = (tried & rule.worked).bit_count()
            if wins > 2 and tries.time(tried) / wins < 0.9 * rule.cost:
                quicker[fact], rest = round(tries.time(tried) / wins, 2), rest & ~tried
    if not quicker:
        return round(rule.cost, 2), quicker
    # A try from afar that ends close by has done its part, and what is left is quick.
    closer = reduce(or_, map(tries.rose.at_least, quicker)) & rest & ~rule.worked
    time = tries.time(rest) + closer.bit_count() * max(quicker.values())
    wins = (rest & rule.worked | closer).bit_count()
    return round((time + 2 * rule.cost) / (wins + 2), 2), quicker


def linked(library: Mapping[str, Skill], start: State) -> dict[str, Skill]:
    """Each skill calls others for the needs that it finds unmet, and is charged for what it uses.

    The ways are those that are cheapest from the start, but for any that would close a circle.
    """
    costs = Costs((skill for skill in library.values() if not skill.when), start, own_cost)
    # No skill on a cheapest way leads back to one that was found after it.
    order = dict.fromkeys(way.name for _, way in costs.ways.values())
    rank = {name: at for at, name in enumerate(order)}
    done = dict(library)
    for skill in library.values():
        ways = (costs.ways[fact][1].name for fact in skill.needs if fact in costs.ways)
        earlier = tuple(name for name in ways if rank[name] < rank.get(skill.name, len(rank)))
        done[skill.name] = skill.model_copy(update={"calls": skill.calls or earlier})
    for name, skill in library.items():
        done[name] = _linked(skill, costs, done)
    return done


def _linked(skill: Skill, costs: Costs, library: Mapping[str, Skill]) -> Skill:
    guards, calls = [], set(skill.calls)
    for fact, least in () if skill.calls else skill.needs.items():
        if fact not in costs.ways or skill.name in below(costs.ways[fact][1].name, library):
            continue
        way = costs.ways[fact][1]
        lines = [_asking(way, fact, least)]
        if (other := _shortcut(way, fact, library)) and skill.name not in below(
            other.name, library
        ):
            ready = " and ".join(f"{_level(need)} >= {n}" for need, n in other.needs.items())
            lines = [
                f"if {ready}:",
                f"    {_asking(other, fact, least)}",
                "else:",
                f"    {lines[0]}",
            ]
            calls.add(other.name)
        guards += [f"        if {_level(fact)} < {least}:", *(" " * 12 + line for line in lines)]
        calls.add(way.name)
    lines = skill.code.splitlines()
    loop = next((n for n, line in enumerate(lines, 1) if line.startswith("    for ")), 0)
    code = "\n".join([*lines[:loop], *guards, *lines[loop:]])
    outlay = round(sum(amount * _price(fact, costs) for fact, amount in skill.uses.items()), 2)
    return skill.model_copy(update={"code": code, "calls": tuple(sorted(calls)), "outlay": outlay})


def _shortcut(way: Skill, fact: str, library: Mapping[str, Skill]) -> Skill | None:
    """Where `way` uses something up: a way that does not, for when its needs happen to hold."""
    others = (s for s in library.values() if fact in s.gives and s.needs and not (s.uses or s.when))
    return min(others, key=lambda s: own_cost(s, {}, fact), default=None) if way.uses else None


def _asking(way: Skill, fact: str, least: int) -> str:
    takes = way.parameters["properties"]
    if "fact" in takes:
        return f"{way.name}(fact={fact!r})"
    if "count" in takes and least > 1 and way.gives[fact] == 1:
        return f"{way.name}(count={least} - {_level(fact)})"
    return f"{way.name}()"


def _level(fact: str) -> str:
    return f"state().get({fact!r}, 0)"


def _price(fact: str, costs: Costs) -> float:
    """Of one more, once the first has been got."""
    if fact not in costs.ways:
        return 0.0
    way = costs.ways[fact][1]
    poses = (costs.ways[pose][1] for pose in way.fleeting if pose in costs.ways)
    return (way.cost + sum(min([p.cost, *p.quicker.values()]) for p in poses)) / way.gives[fact]


def skill_name(parts: Iterable[str]) -> str:
    name = slug(" ".join(parts))
    return name if name.isidentifier() else f"get_{name}"
