"""A teacher's demonstration that begins where the student went wrong."""

from contextlib import suppress
from random import Random

from byheart.envs.attempt import Attempt
from byheart.envs.base import Environment
from byheart.errors import ToolError
from byheart.experience.messages import Call, steps_of
from byheart.learner import Policy

SHARE = 3
"""The student's calls may take up one in this many of those that the task allows."""


def corrected(env: Environment, teacher: Policy, failed: Attempt, seed: str) -> Attempt | None:
    """The student's first calls again in a fresh world, then the teacher's. None if that fails."""
    calls = _prefix(failed, Random(seed))
    if not calls:
        return None
    attempt = Attempt(failed.task, env.start(failed.task))
    attempt.route = "teacher"
    for call in calls:
        with suppress(ToolError):
            attempt.call(call, exemplary=False)
        if attempt.over:
            return None
    teacher(attempt)
    return attempt if attempt.outcome.score == 1 else None


def _prefix(failed: Attempt, random: Random) -> list[Call]:
    """Up to its first repeated or refused call, or where none comes in time, a drawn one."""
    steps = steps_of(failed.messages)
    if failed.answer is None and failed.over:
        steps = steps[:-1]
    steps = steps[: failed.task.max_calls // SHARE]
    calls = [step.call for step in steps]
    for at, step in enumerate(steps):
        if step.call in calls[:at] or (step.result or "").startswith("Error: "):
            return calls[: at + 1]
    return calls and calls[: random.randint(1, len(calls))]
