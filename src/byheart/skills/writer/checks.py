"""What a model's code must pass before it is even run, and then only in the sandbox."""

import ast
import builtins
from collections.abc import Collection, Iterator
from symtable import SymbolTable, symtable
from typing import Any

from byheart import limits
from byheart.errors import SkillError
from byheart.experience.privacy import Privacy
from byheart.gate.versions import Skill
from byheart.skills.code import Library, below, function_of, rewritten
from byheart.skills.sandbox import TOO_LONG

GROWTH = 3
LINES = 800
SMALL = 10
"""A skill shorter than this many lines may grow as if it had them."""
_GIVEN = {"state", "call_tool", *dir(builtins)}
_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}


def checked(
    skill: Skill, tools: Collection[str], library: Library, privacy: Privacy, patches: bool
) -> Skill:
    """`skill` with the tools, calls and parameters that its code shows, or a `SkillError`."""
    if len(skill.code) > limits.SKILL:
        raise SkillError(TOO_LONG)
    try:
        compile(skill.code, skill.name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise SkillError(f"the code is not valid Python ({error})") from error
    function = function_of(skill)
    if not function or function.name != skill.name or function.decorator_list:
        raise SkillError(f"the code must be one plain function named {skill.name}, and no more")
    if _depth(function) > limits.DEPTH:
        raise SkillError(f"the code may be nested at most {limits.DEPTH} levels deep")
    written = rewritten(skill, function, tools, library, parameters=_schema(function))
    if fault := next(_faults(written, function, tools, library, patches), None):
        raise SkillError(fault)
    public = [written.name, written.description, written.code, *written.needs, *written.gives]
    if leaks := privacy.leaks("\n".join(public)):
        raise SkillError(f"{leaks[0]} belongs to one user: take it as an argument")
    return written


def _faults(
    skill: Skill,
    function: ast.FunctionDef,
    tools: Collection[str],
    library: Library,
    patches: bool,
) -> Iterator[str]:
    limit = LINES
    if patches:
        old = function_of(library[skill.name])
        limit = min(GROWTH * max(len(library[skill.name].code.splitlines()), SMALL), LINES)
        if old and ast.dump(old.args) != ast.dump(function.args):
            yield f"the signature must stay {skill.name}({ast.unparse(old.args)})"
    elif skill.name in library or skill.name in tools or skill.name in _GIVEN:
        yield f"the name {skill.name} is taken"
    if len(skill.code.splitlines()) > limit:
        yield f"the code may have at most {limit} lines"
    if function.args.posonlyargs or function.args.vararg or function.args.kwarg:
        yield "each parameter must have a name that a caller can give"
    if skill.gives and skill.parameters["required"]:
        yield "a skill with effects needs a default for each parameter"
    known = {*_GIVEN, *skill.tools, *skill.calls, skill.name}
    for name in sorted(set(_globals(symtable(skill.code, skill.name, "exec"))) - known):
        yield f"{name} is not defined, nor called as a tool or a skill"
    for part in ast.walk(function):
        match part:
            case ast.Call(ast.Name(name), args):
                if name == skill.name or skill.name in below(name, library):
                    yield f"calling {name} would make a cycle"
                if args and name in skill.tools + skill.calls:
                    yield f"{name} takes keyword arguments only"


def _depth(node: ast.AST) -> int:
    """Python compiles a sum of 900 terms, but cannot write its tree back as code."""
    level, depth = [node], 0
    while level := [child for parent in level for child in ast.iter_child_nodes(parent)]:
        depth += 1
    return depth


def _globals(table: SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for inner in table.get_children():
        yield from _globals(inner)


def _schema(function: ast.FunctionDef) -> dict[str, Any]:
    given = function.args
    required = given.args[: len(given.args) - len(given.defaults)]
    required += [
        a for a, value in zip(given.kwonlyargs, given.kw_defaults, strict=True) if not value
    ]
    properties = {}
    for argument in given.args + given.kwonlyargs:
        kind = _TYPES.get(ast.unparse(argument.annotation)) if argument.annotation else None
        properties[argument.arg] = {"type": kind} if kind else {}
    return {"type": "object", "properties": properties, "required": [a.arg for a in required]}
