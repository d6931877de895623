"""Small changes to a function, each with the words that report it."""

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from byheart.experience.messages import Call
from byheart.skills.code import spelled

Edit = tuple[ast.FunctionDef, str]


@dataclass(frozen=True)
class Supply:
    """A call of a tool or a skill, repeated until it has raised a fact far enough."""

    call: Call
    fact: str
    times: int

    def statement(self, arguments: Mapping[str, Any]) -> ast.stmt:
        """A value that the function was given in `arguments` is written as its parameter."""
        names = {repr(value): name for name, value in arguments.items()}
        code = spelled(self.call, lambda value: names.get(repr(value), repr(value)))
        looped = f"for _ in range({self.times}): {code}" if self.times > 1 else code
        return ast.parse(looped).body[0]


def raised(function: ast.FunctionDef) -> Iterator[Edit]:
    """A count that may be too low."""
    counts = [(p, p.value) for p in _constants(function) if type(p.value) is int and p.value]
    for more in (1, 2, 4):
        for part, count in counts:
            yield _swapped(function, part, ast.Constant(count + more))


def altered(function: ast.FunctionDef, words: Collection[str]) -> Iterator[Edit]:
    """A wrong word, a test the wrong way round, two steps out of order, or one too many."""
    for part in _constants(function):
        if isinstance(part.value, str):
            yield from (_swapped(function, part, ast.Constant(w)) for w in words if w != part.value)
    for node in ast.walk(function):
        if isinstance(node, ast.If | ast.While):
            yield _swapped(function, node.test, _negated(node.test))
    for block, at in _places(function):
        if at + 1 < len(block):
            report = f"Moved `{_line(block[at])}` one step later."
            yield _spliced(function, block, at, 2, [block[at + 1], block[at]]), report
    for block, at in _places(function):
        if at < len(block):
            yield _spliced(function, block, at, 1, []), f"Removed `{_line(block[at])}`."


def replaced(function: ast.FunctionDef, statements: Sequence[ast.stmt]) -> Iterator[Edit]:
    """A wrong step."""
    for block, at in _places(function):
        if at < len(block) and isinstance(block[at], ast.Expr):
            yield from (_swapped(function, block[at], statement) for statement in statements)


def added(function: ast.FunctionDef, statement: ast.stmt) -> Iterator[Edit]:
    """A missing step."""
    for block, at in _places(function):
        yield _spliced(function, block, at, 0, [statement]), f"Added `{_line(statement)}`."


def anew(function: ast.FunctionDef, statements: list[ast.stmt]) -> Edit:
    start = int(ast.get_docstring(function) is not None)
    edited = _spliced(function, function.body, start, len(function.body), statements)
    return edited, "Wrote it again, from the calls that have worked."


def _places(function: ast.FunctionDef) -> Iterator[tuple[list[ast.stmt], int]]:
    """Each place before, between and after statements, but none before the docstring."""
    documented = ast.get_docstring(function) is not None
    for node in ast.walk(function):
        for block in (getattr(node, "body", None), getattr(node, "orelse", None)):
            if isinstance(block, list) and block:
                first = int(documented and node is function)
                yield from ((block, at) for at in range(first, len(block) + 1))


def _constants(function: ast.FunctionDef) -> list[ast.Constant]:
    body = function.body[ast.get_docstring(function) is not None :]
    return [part for s in body for part in ast.walk(s) if isinstance(part, ast.Constant)]


def _negated(test: ast.expr) -> ast.expr:
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
    return ast.UnaryOp(ast.Not(), test)


def _swapped(function: ast.FunctionDef, old: ast.AST, new: ast.AST) -> Edit:
    return deepcopy(function, {id(old): new}), f"Changed `{_line(old)}` to `{_line(new)}`."


def _spliced(
    function: ast.FunctionDef, block: list[ast.stmt], at: int, count: int, new: list[ast.stmt]
) -> ast.FunctionDef:
    edited = [*block[:at], *new, *block[at + count :]] or [ast.Pass()]
    return deepcopy(function, {id(block): edited})


def _line(node: ast.AST) -> str:
    return " ".join(ast.unparse(node).split())
