"""FinQA's language: steps such as `subtract(7, 5), divide(#0, 5)`, run as its evaluation does."""

import operator
import re
from collections.abc import Callable, Sequence

Value = float | str
"""A number, yes or no."""

_ON_NUMBERS: dict[str, Callable[[float, float], Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "exp": operator.pow,
    "greater": lambda a, b: "yes" if a > b else "no",
}
_ON_ROWS: dict[str, Callable[[list[float]], float]] = {
    "table_max": max,
    "table_min": min,
    "table_sum": sum,
    "table_average": lambda row: sum(row) / len(row),
}
_STEP = re.compile(r"\s*(\w+)\(([^()]*)\)\s*(?:,|\Z)")
DECIMALS = 5


def steps(program: str) -> list[tuple[str, str, str]]:
    """Each operation with its two arguments. A `ValueError` if that is not what it is."""
    found: list[tuple[str, str, str]] = []
    at = 0
    while not found or at < len(program):
        if not (step := _STEP.match(program, at)):
            raise ValueError("a step must be operation(a, b)")
        # A comma with no space after it is part of a number.
        a, b = step[2].split(", ")
        found.append((step[1], a.strip(), b.strip()))
        at = step.end()
    return found


def execute(program: str, table: Sequence[Sequence[str]]) -> Value | None:
    """The last step's result, rounded. None if the program is not valid."""
    rows = {row[0]: row[1:] for row in table if row}
    results: dict[str, Value] = {}
    try:
        for number, (name, a, b) in enumerate(steps(program.strip())):
            if name in _ON_ROWS:
                cells = (cell.replace("$", "").partition("(")[0] for cell in rows[a])
                result: Value = _ON_ROWS[name](list(map(_number, cells)))
            else:
                x, y = (float(results[v]) if v in results else _number(v) for v in (a, b))
                result = _ON_NUMBERS[name](x, y)
            results[f"#{number}"] = result
        return result if isinstance(result, str) else round(result, DECIMALS)
    except ArithmeticError, KeyError, TypeError, ValueError:
        return None


def _number(text: str) -> float:
    text = text.replace(",", "")
    if "%" in text:
        return float(text.replace("%", "")) / 100
    return -1.0 if text == "const_m1" else float(text.removeprefix("const_"))
