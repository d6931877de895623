"""Counting one part of a run's model calls."""

from dataclasses import replace

from byheart.models.base import Meter, Model, Prompt, Reply


class Tally(Meter):
    """Its `usage` is its own calls'. The run's `meter` counts them too, and keeps the budget.

    With a `seed`, its replies are sampled.
    """

    def __init__(self, meter: Meter, seed: int | None = None) -> None:
        super().__init__()
        self._meter, self._seed = meter, seed

    def complete(self, model: Model, prompt: Prompt) -> Reply:
        if self._seed is not None:
            # Samples that are drawn within a retry must still differ from each other.
            prompt = replace(prompt, seed=(prompt.seed or 0) + self._seed)
        reply = self._meter.complete(model, prompt)
        with self._lock:
            self.usage += reply.usage
        return reply
