"""A skill's code as a syntax tree, and its place in the network."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from heapq import nlargest
from keyword import iskeyword
from typing import Any

from byheart.experience.messages import Call
from byheart.gate.versions import Skill

Library = Mapping[str, Skill]


def function_of(skill: Skill) -> ast.FunctionDef | None:
    """A fresh tree, or None unless the code is one function and nothing else."""
    try:
        body = ast.parse(skill.code).body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
    return body[0] if len(body) == 1 and isinstance(body[0], ast.FunctionDef) else None


def parameters_of(function: ast.FunctionDef) -> list[str]:
    return [argument.arg for argument in function.args.args + function.args.kwonlyargs]


def callees(node: ast.AST) -> Iterator[str]:
    """The name of everything that it calls, with repeats."""
    for part in ast.walk(node):
        match part:
            case ast.Call(ast.Name("call_tool"), [ast.Constant(str(name)), *_]):
                yield name
            case ast.Call(ast.Name(name)):
                yield name


def spelled(call: Call, source: Callable[[Any], str] = repr) -> str:
    """A call as Python, whatever its tool and arguments are named. `source` writes a value."""
    if all(name.isidentifier() and not iskeyword(name) for name in (call.name, *call.arguments)):
        given = ", ".join(f"{k}={source(v)}" for k, v in sorted(call.arguments.items()))
        return f"{call.name}({given})"
    given = ", ".join(f"{k!r}: {source(v)}" for k, v in call.arguments.items())
    return f"call_tool({call.name!r}, {{{given}}})"


def rewritten(
    skill: Skill,
    function: ast.FunctionDef,
    tools: Collection[str],
    skills: Collection[str],
    **fields: Any,
) -> Skill:
    """`skill` with new code, allowed to call only those of `tools` and `skills` that it names."""
    names = sorted(set(callees(function)))
    calls = tuple(name for name in names if name in skills)
    fields |= {
        "code": ast.unparse(ast.fix_missing_locations(function)),
        "tools": tuple(name for name in names if name in tools and name not in calls),
        "calls": calls,
    }
    return skill.model_copy(update=fields)


def with_child(skill: Skill, function: ast.FunctionDef, child: Skill) -> Skill:
    """`skill` with new code that calls `child`. Whatever retires the child will retire it too."""
    episodes = tuple(dict.fromkeys(skill.episodes + child.episodes))
    return rewritten(skill, function, skill.tools, {*skill.calls, child.name}, episodes=episodes)


def below(name: str, library: Library) -> set[str]:
    """A skill and all that it may call, however indirectly."""
    found, waiting = set(), [name]
    while waiting:
        if (name := waiting.pop()) not in found and name in library:
            found.add(name)
            waiting += library[name].calls
    return found


def nearest(text: str, skills: Iterable[Skill], count: int = 5) -> list[Skill]:
    """The skills most like `text`, by the words in what they are called, do and use."""
    wanted = words(text)

    def likeness(skill: Skill) -> float:
        own = words(gist(skill))
        return len(own & wanted) / (len(own | wanted) or 1)

    return nlargest(count, skills, key=likeness)


def gist(skill: Skill) -> str:
    return " ".join([skill.name, skill.description, *skill.gives, *skill.tools, *skill.calls])


@lru_cache(maxsize=8192)
def words(text: str) -> frozenset[str]:
    return frozenset(slug(text).split("_")) - {""}


def slug(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))
