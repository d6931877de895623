"""An instruction as words, and how well it fits the cues that a plan was learned with."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from byheart.robot.interpreter import Interpreter

Cues = Mapping[str, int]
"""The words that a plan's instructions have in common, and how often each comes."""

STEADY = 0.85
"""The share of a plan's instructions in which a cue comes equally often."""
_TOKEN = re.compile(r"\{(\d{1,4})\}|(-?\d{1,9}(?:\.\d+)?)|([^\W\d_]+)")


@dataclass(frozen=True)
class Instruction:
    tokens: tuple[str, ...]
    """Its words, with `{thing}`, `{scene}` and `{number}` for pictures and numbers."""
    numbers: tuple[float, ...]

    def phrases(self, cues: Cues, count: int, known: Collection[str] = ()) -> list[str]:
        """Up to `count` runs of words that are no cues. Those with `known` words are kept first."""
        runs = [
            list(run)
            for free, run in groupby(self.tokens, lambda t: t not in cues and t.isalpha())
            if free
        ]
        kept = sorted(range(len(runs)), key=lambda n: -sum(word in known for word in runs[n]))
        return [" ".join(runs[n]) for n in sorted(kept[:count])]

    def fit(self, cues: Cues, phrases: Sequence[str] = ()) -> float:
        """In 0..1: Dice's coefficient of the cues and the words outside `phrases`."""
        said = Counter(self.tokens) - Counter(" ".join(phrases).split())
        return 2 * (said & Counter(cues)).total() / (said.total() + sum(cues.values()) or 1)


def instruction_of(interpreter: Interpreter) -> Instruction:
    tokens, numbers = [], []
    scenes = dict(enumerate(interpreter.scenes, 1))
    for picture, number, word in _TOKEN.findall(interpreter.sight["instruction"].casefold()):
        if number:
            numbers.append(float(number))
        kind = "number" if number else "scene" if scenes.get(int(picture or 0)) else "thing"
        tokens.append(word or f"{{{kind}}}")
    return Instruction(tuple(tokens), tuple(numbers))


def typical(instructions: Sequence[Instruction]) -> list[bool]:
    """For each, whether it has most of the words that most of them have."""
    counts = Counter(token for instruction in instructions for token in set(instruction.tokens))
    usual = {token for token, count in counts.items() if count > len(instructions) / 2}
    return [len(usual.intersection(i.tokens)) > 0.55 * len(usual) for i in instructions]


def cues_of(instructions: Sequence[Instruction]) -> dict[str, int]:
    """In the order in which they are said."""
    counts = Counter(pair for i in instructions for pair in Counter(i.tokens).items())
    return {token: n for (token, n), seen in counts.items() if seen >= STEADY * len(instructions)}
