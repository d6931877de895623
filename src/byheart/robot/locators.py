"""EEAgent's two ways to locate an error, with no model.

One describes each chosen thing and what it was chosen for, and compares the descriptions. The
other says from the actions alone which instruction they carry out, and compares that with the real
one.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from byheart.errors import SkillError
from byheart.gate.versions import Skill
from byheart.robot.entities import Entity, description, likeness
from byheart.robot.interpreter import Choice
from byheart.robot.looks import look_of
from byheart.robot.repertoire import looks_in, options
from byheart.robot.trial import Trial

SAME_COLOURS = 0.9
SAME_SHAPE = 0.97
SAME_WORDS = 0.9


class Locator(Protocol):
    """Each method says what disagrees, or returns None."""

    def in_choice(self, choice: Choice, trial: Trial) -> str | None: ...

    def in_plan(self, trial: Trial) -> str | None: ...


@dataclass(frozen=True)
class LocalLocator:
    skills: Sequence[Skill]

    def in_choice(self, choice: Choice, trial: Trial) -> str | None:
        chosen = choice.entity
        if choice.shown and not any(_same(reference, chosen) for reference in choice.shown):
            shown = " or ".join(map(description, choice.shown))
            return f"{choice.label} is {shown}, but the chosen thing is {description(chosen)}."
        if choice.words and not choice.shown:
            wanted = look_of(choice.words, looks_in(self.skills))
            # Things of quite another size are things of another kind.
            entities = trial.interpreter.entities
            rivals = [e for e in entities if 0.6 < e.size / chosen.size < 1 / 0.6]
            best = max(likeness(wanted, rival.colours) for rival in rivals)
            if likeness(wanted, chosen.colours) < best - 0.1:
                return f"Another thing looks more {choice.label} than {description(chosen)}."
        return None

    def in_plan(self, trial: Trial) -> str | None:
        for option in options(self.skills, trial.interpreter):
            with suppress(SkillError):
                if option.run(trial.interpreter) == trial.plan:
                    told = " ".join(option.skill.needs)
                    fits = option.fit >= SAME_WORDS
                    return None if fits else f'The actions carry out "{told}", which is not asked.'
        return "The actions carry out no instruction that has been learned."


def _same(first: Entity, second: Entity) -> bool:
    return (
        likeness(first.colours, second.colours) >= SAME_COLOURS
        and likeness(_spread(first), _spread(second)) >= SAME_SHAPE
        and 0.8 < len(first.points) / len(second.points) < 1.25
    )


def _spread(entity: Entity) -> np.ndarray:
    """The share of its pixels at each distance from its centre, which no turn changes."""
    rings = np.linalg.norm(entity.points - entity.centre, axis=1) // 3
    return np.bincount(np.minimum(rings, 63).astype(int), minlength=64) / len(rings)
