"""From a failed trial to the stage at fault, and advice for the next."""

from dataclasses import dataclass

from byheart.robot.advice import against_match, against_skill
from byheart.robot.locators import Locator
from byheart.robot.trial import Trial

CLOSE = 0.55
"""A runner-up with this share of a match's score is worth a trial."""


@dataclass(frozen=True)
class Fault:
    stage: str | None
    """`choice`, `plan` or `motion`."""
    cause: str
    advice: str = ""

    def __str__(self) -> str:
        found = f"An error in the {self.stage}." if self.stage else "No error was located."
        return f"{found} {self.cause} {self.advice}".strip()


def fault_in(trial: Trial, locator: Locator) -> Fault:
    if not trial.actions:
        return Fault("plan", "No plan was made for this instruction.")
    choices = sorted(trial.interpreter.choices.values(), key=lambda choice: -choice.rival)
    for choice in choices:
        doubtful = choice.rival >= CLOSE or not trial.slips
        if doubtful and (cause := locator.in_choice(choice, trial)):
            # With no other thing to take, ruling this one out would waste the next trial.
            return Fault("choice", cause, against_match(choice) if choice.rival >= CLOSE else "")
    if cause := locator.in_plan(trial):
        return Fault("plan", cause, against_skill(trial.skill) if trial.skill else "")
    if trial.slips:
        return Fault("motion", f"Entity {trial.slips[0]} did not stay where it was put.")
    if choices and choices[0].rival >= CLOSE:
        cause = f"The closest call was {choices[0].label}."
        return Fault(None, cause, against_match(choices[0]))
    return Fault(None, "The matches, the plan and the moves all look right.")
