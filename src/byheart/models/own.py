"""A user's own model, under a name that loads it again."""

from dataclasses import dataclass
from functools import cached_property

from byheart.models.base import Model, Prompt, Reply
from byheart.plugins import made


@dataclass
class OwnModel:
    name: str
    """`python:module:object`"""
    takes_adapters = False

    def complete(self, prompt: Prompt) -> Reply:
        return self._model.complete(prompt)

    @cached_property
    def _model(self) -> Model:
        model: Model = made("model", self.name.partition(":")[2], "complete")
        return model
