"""Runs of statements that could stand as a skill of their own, in a form that can be compared."""

import ast
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

from byheart.gate.versions import Skill
from byheart.skills.code import callees, function_of, parameters_of
from byheart.skills.refactor.flow import NONE, Names, escapes, flow, written

_OPAQUE = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.Global, ast.Nonlocal),
    *(ast.Import, ast.ImportFrom, ast.With, ast.Match, ast.NamedExpr, ast.Delete, ast.AnnAssign),
)
_READERS = {"get", "items", "keys", "values", "count", "index", "startswith", "endswith", "strip"}
_LAZY = {"iter", "range", "enumerate", "zip", "map", "filter", "reversed"}
_VALUED = (ast.Expr, ast.Assign, ast.Return)


class Source:
    """A skill's function, with each of its bodies that a fragment may be cut from."""

    def __init__(self, skill: Skill, function: ast.FunctionDef) -> None:
        self.skill, self.function = skill, function
        self.parameters = frozenset(parameters_of(function))
        self.variables = self.parameters | written(function.body)
        documented = ast.get_docstring(function) is not None
        self.top = Body(self, function.body, int(documented), self.parameters, NONE)

    @classmethod
    def of(cls, skill: Skill) -> Source | None:
        """None for code whose variables or calls cannot be followed."""
        function = function_of(skill)
        if not function or function.args.vararg or function.args.kwarg or function.decorator_list:
            return None
        parts = [part for statement in function.body for part in ast.walk(statement)]
        called = set(callees(function))
        if any(isinstance(part, _OPAQUE) for part in parts) or {skill.name, "call_tool"} & called:
            return None
        source = cls(skill, function)
        return None if called & source.variables or not source.top.size else source

    @cached_property
    def whole(self) -> Fragment | None:
        return self.top.cut(0, self.top.size)

    @cached_property
    def bodies(self) -> list[Body]:
        return list(self.top.nested())

    @cached_property
    def splits(self) -> bool:
        """Values are copied between skills, so code that shares or changes one must stay whole."""
        for part in ast.walk(self.function):
            match part:
                case ast.Attribute(attr=name) if name not in _READERS:
                    return False
                case ast.Assign(value=value) if _LAZY.intersection(callees(value)):
                    return False
                case ast.AugAssign(value=value) if not isinstance(value, ast.Constant):
                    return False
                case ast.Subscript(ctx=ast.Store()) | ast.Assign(value=ast.GeneratorExp()):
                    return False
        return True

    def outline(self, node: object, own: Names, leaves: list[ast.expr]) -> Iterator[object]:
        """The tree as tokens, blind to its leaves and to the names of its `own` variables.

        A leaf, which joins `leaves`, is a constant or a variable that comes from outside.
        """
        numbers: dict[str, int] = {}

        def walk(node: object) -> Iterator[object]:
            match node:
                case ast.Name(name) | ast.ExceptHandler(name=str(name)) if name in own:
                    yield numbers.setdefault(name, len(numbers))
                    if isinstance(node, ast.ExceptHandler):
                        yield from walk([node.type, node.body])
                case ast.Name(name) if name not in self.variables:
                    yield name, name in self.skill.calls, name in self.skill.tools
                case ast.Name() | ast.Constant():
                    leaves.append(node)
                    yield "leaf"
                case ast.Call(ast.Name("call_tool"), [ast.Constant(name), *rest]):
                    yield "call_tool", name, name in self.skill.tools
                    yield from walk(rest)
                case ast.JoinedStr(parts):
                    yield from walk([p.value if isinstance(p, ast.Constant) else p for p in parts])
                case ast.AST():
                    yield type(node)
                    for field in node._fields:
                        yield from walk(getattr(node, field, None))
                case list():
                    yield "[", len(node)
                    for item in node:
                        yield from walk(item)
                case _:
                    yield repr(node)

        return walk(node)


@dataclass(frozen=True)
class Body:
    source: Source
    block: list[ast.stmt]
    skipped: int
    """1 if the block opens with the docstring."""
    known: Names
    """The variables sure to be set on the way in."""
    wanted: Names
    """The variables that may be read on the way out."""

    @property
    def size(self) -> int:
        return len(self.block) - self.skipped

    @cached_property
    def keys(self) -> list[int]:
        """One for each statement. Fragments can have one shape only where these agree."""
        cores = [s.value if isinstance(s, _VALUED) else s for s in self.block[self.skipped :]]
        return [hash(tuple(self.source.outline(core, NONE, []))) for core in cores]

    @cached_property
    def weights(self) -> list[int]:
        return list(map(_weight, self.block[self.skipped :]))

    def nested(self) -> Iterator[Body]:
        """Itself and the bodies inside it, but none in a `try`: a call would change the error."""
        yield self
        for at, statement in enumerate(self.block):
            if isinstance(statement, ast.If | ast.For | ast.While):
                known = flow(self.block[:at], self.known)[1]
                # In a loop, what comes after a statement includes the loop itself.
                again = NONE if isinstance(statement, ast.If) else flow([statement])[0]
                wanted = self.wanted | again | flow(self.block[at + 1 :])[0]
                target = written([statement.target]) if isinstance(statement, ast.For) else NONE
                for block, more in ((statement.body, target), (statement.orelse, NONE)):
                    yield from Body(self.source, block, 0, known | more, wanted).nested()

    def cut(self, start: int, length: int) -> Fragment | None:
        """Some of its statements, if a call could take their place."""
        source, start = self.source, start + self.skipped
        statements, rest = self.block[start : start + length], self.block[start + length :]
        at_end = self is source.top and not rest
        if not (source.splits or (at_end and length == self.size)) or any(map(escapes, statements)):
            return None
        *first, last = statements
        inner = first if isinstance(last, _VALUED) else statements
        leaves_early = any(isinstance(p, ast.Return) for s in inner for p in ast.walk(s))
        # The last value can be handed back by the call, to the statement that took it before.
        value = last.value if isinstance(last, _VALUED) and not leaves_early else None
        moved: list[ast.stmt] = [*first, ast.Expr(value)] if value else statements
        own, inputs = written(moved), flow(moved)[0] & source.variables
        wanted = self.wanted | flow(rest)[0]
        if value and isinstance(last, ast.Assign):
            wanted |= flow([ast.Assign(last.targets, ast.Constant(None))])[0]
        returns = leaves_early or (isinstance(last, ast.Return) and not value)
        if (returns and not at_end) or own & (inputs | wanted):
            return None
        if not inputs <= flow(self.block[:start], self.known)[1]:
            return None
        leaves: list[ast.expr] = []
        shape = tuple(source.outline(moved, own, leaves))
        return Fragment(self, start, moved, shape, leaves, last if value else None, returns)


@dataclass(frozen=True)
class Fragment:
    body: Body
    start: int
    statements: list[ast.stmt]
    shape: tuple[object, ...]
    """Two fragments of one shape differ in their leaves alone."""
    leaves: list[ast.expr]
    taker: ast.stmt | None
    """Its last statement, if that is there for a value."""
    returns: bool

    @property
    def skill(self) -> Skill:
        return self.body.source.skill

    @cached_property
    def weight(self) -> int:
        return sum(map(_weight, self.statements))

    @property
    def wants_value(self) -> bool:
        return isinstance(self.taker, ast.Assign | ast.Return)

    def replaced_by(self, call: ast.Call) -> ast.FunctionDef:
        """A copy of its function in which `call` stands in its place."""
        statement: ast.stmt = ast.Expr(call)
        if isinstance(self.taker, ast.Assign):
            statement = ast.Assign(self.taker.targets, call)
        elif self.returns or self.wants_value:
            statement = ast.Return(call)
        block, end = self.body.block, self.start + len(self.statements)
        edited = [*block[: self.start], statement, *block[end:]]
        return deepcopy(self.body.source.function, {id(block): edited})


def _weight(node: ast.AST) -> int:
    """How many statements it has, at any depth."""
    inner = (p for p in ast.iter_child_nodes(node) if isinstance(p, ast.stmt | ast.ExceptHandler))
    return isinstance(node, ast.stmt) + sum(map(_weight, inner))
