"""A game's problem as the planner takes it. TextWorld makes this four times at every start."""

import gc
import io
import json
import sys
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from byheart.envs.alfworld.kept import digest, kept


@dataclass(frozen=True, slots=True)
class Grounding:
    sas: str
    """The operators, the first state and the goal, in Fast Downward's format."""
    facts: list[list[str]]
    """Those that hold at first, each a predicate and its arguments."""
    types: dict[str, str]
    """Of each entity."""
    supertypes: list[tuple[str, list[str]]]
    parameters: dict[str, list[tuple[str, str]]]
    """Of each action, with their types."""


def grounded(domain: str, problem: str) -> Grounding:
    key = digest("grounding 1", _version(), domain, problem)
    return Grounding(**json.loads(kept(key, lambda: json.dumps(asdict(_ground(domain, problem))))))


@cache
def _version() -> str:
    return version("fast-downward-textworld")


def _ground(domain: str, problem: str) -> Grounding:
    translator, sas = _translator(), io.StringIO()
    collecting = gc.isenabled()
    gc.disable()  # It would take a quarter of the time, and more beside a loaded model.
    try:
        parser = translator.pddl_parser
        lists = (parser.lisp_parser.parse_nested_list(t.split("\n")) for t in (domain, problem))
        task = parser.parsing_functions.parse_task(*lists)
        translator.normalize.normalize(task)
        translator.translate.pddl_to_sas(task).output(sas)
    finally:
        if collecting:
            gc.enable()
    atoms = (atom for atom in task.init if isinstance(atom, translator.pddl.Atom))
    return Grounding(
        sas.getvalue(),
        [[atom.predicate, *atom.args] for atom in atoms if atom.predicate != "="],
        {entity.name: entity.type_name for entity in task.objects},
        [(kind.name, kind.supertype_names) for kind in task.types],
        {a.name: [(p.name.strip("?"), p.type_name) for p in a.parameters] for a in task.actions},
    )


def _translator() -> Any:
    """Set as `pddl2sas` sets it, which cannot be used: it takes over stdout and `sys.argv`."""
    arguments, sys.argv = sys.argv, ["translate.py", "domain", "task"]
    try:
        import fast_downward.translate.translate
        from fast_downward.translate import options, pddl_parser  # noqa: F401
    finally:
        sys.argv = arguments
    options.filter_unimportant_vars = options.filter_unreachable_facts = False
    options.use_partial_encoding = options.add_implied_preconditions = False
    options.invariant_generation_max_candidates = 0
    for name, module in list(sys.modules.items()):
        if name.startswith("fast_downward.translate."):
            vars(module)["print"] = _print_to_files
    return fast_downward.translate


def _print_to_files(*values: object, **options: Any) -> None:
    if "file" in options:
        print(*values, **options)
