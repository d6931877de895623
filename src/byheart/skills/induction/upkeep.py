"""What stands between a newly induced network and a draft: repair, refactoring and ablations."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from random import Random
from textwrap import indent

from byheart.experience.episode import State
from byheart.gate.versions import Skill
from byheart.learner import Study
from byheart.skills.code import Library, below
from byheart.skills.costs import Costs, own_cost
from byheart.skills.options import Options
from byheart.skills.refactor import refactor
from byheart.skills.refactor.recent import Recording, replayed
from byheart.skills.repair import plasticity


def kept_out(study: Study) -> set[str]:
    """The ids of what a person undid. No skill may be written that calls one of these."""
    held = study.held()
    return {item.id for item in study.undone()} | {id for id in held if held[id] is None}


def matured(fresh: Library, live: Library, options: Options, seed: int) -> dict[str, Skill]:
    """A need that failures have brought to light is a patch, and has to pass the maturity gate."""
    random, library = Random(seed), dict(fresh)
    for name in sorted(fresh.keys() & live.keys()):
        new, old = fresh[name], live[name]
        if new.needs.items() <= old.needs.items():
            continue
        failures = max((new.runs - new.successes) - (old.runs - old.successes), 1)
        chance = 1 - (1 - plasticity(old.value)) ** failures if options.maturity_gate else 1
        if not options.repair or random.random() >= chance:
            library[name] = new.model_copy(update={"needs": old.needs, "fleeting": old.fleeting})
    return library


def refactored(
    library: Library, recordings: Sequence[Recording], pinned: Collection[str], offline: bool
) -> dict[str, Skill]:
    """Each skill shares code as it joins the library or, offline, once all of them have."""
    success = partial(replayed, recordings)
    shared = dict(library) if offline else {name: library[name] for name in pinned}
    for name in sorted(library, key=lambda name: len(below(name, library))):
        shared.setdefault(name, library[name])
        refactor(shared, name, success, pinned)
    return shared


def flattened(library: Library, start: State) -> dict[str, Skill]:
    """Every skill written out in full, so that none calls another or has needs to chain."""
    costs = Costs((skill for skill in library.values() if not skill.when), start, own_cost)
    flat = {}
    for name, skill in library.items():
        tools = {tool for part in below(name, library) for tool in library[part].tools}
        update = {
            "code": "\n".join([skill.code.splitlines()[0], _body(skill, library, 0)]),
            "tools": tuple(sorted(tools)),
            "calls": (),
            "needs": {},
            "fleeting": (),
            "toll": skill.toll + min(costs.of(skill.needs), 1e6),
        }
        flat[name] = skill.model_copy(update=update)
    return flat


def _body(skill: Skill, library: Library, depth: int) -> str:
    def written_out(call: re.Match[str]) -> str:
        child = library[call["name"]]
        heading = child.code[child.code.index("(") + 1 : child.code.index("):\n")]
        given = _own(call["given"].partition("=")[2], 0) or heading.partition("=")[2]
        setting = f"{heading.partition('=')[0]}{depth + 1} = {given}\n" if heading else ""
        body = re.sub(r"(?m)^    ", "", _body(child, library, depth + 1))
        return indent(setting + body, call["space"])

    body = _own(skill.code.partition("\n")[2], depth)
    children = "|".join(skill.calls) or "$^"
    return re.sub(rf"(?m)^(?P<space> +)(?P<name>{children})\((?P<given>.*)\)$", written_out, body)


def _own(code: str, depth: int) -> str:
    """The code with its variables numbered, so that they do not meet its caller's."""
    variable = r"""('[^']*'|"[^"]*")|\b(count|fact|wanted)\b(?!=)"""
    return re.sub(variable, lambda found: found[1] or f"{found[2]}{depth or ''}", code)


def unshared(library: Library, goals: Collection[str]) -> dict[str, Skill]:
    """A copy of everything that each goal calls, for that goal alone."""
    copies = dict(library)
    for number, top in enumerate(s for s in library.values() if s.gives.keys() & set(goals)):
        parts = below(top.name, library) - {top.name}
        names = {name: f"{name}_{number + 2}" for name in parts}
        for name in (top.name, *parts):
            copies[names.get(name, name)] = _renamed(library[name], names)
    return copies


def _renamed(skill: Skill, names: Mapping[str, str]) -> Skill:
    code = re.sub(r"\w+(?=\()", lambda word: names.get(word[0], word[0]), skill.code)
    calls = tuple(names[name] for name in skill.calls)
    name = names.get(skill.name, skill.name)
    return skill.model_copy(update={"name": name, "code": code, "calls": calls})
