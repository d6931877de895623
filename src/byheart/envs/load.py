"""From a name to an environment. The built-in ones come through the same door as a user's."""

import inspect
from annotationlib import Format
from functools import partial
from pathlib import Path

from byheart.envs.base import Environment, Stateful
from byheart.errors import BadInput
from byheart.experience.episode import Task
from byheart.plugins import is_plugin, plugin

BUILT_IN = {
    "crafter": "byheart.envs.crafter:Crafter",
    "crafter-requests": "byheart.envs.crafter:CrafterRequests",
    "minecraft": "byheart.envs.minecraft:Minecraft",
    "alfworld": "byheart.envs.alfworld:ALFWorld",
    "webshop": "byheart.envs.webshop:WebShop",
    "vima": "byheart.envs.vima:Vima",
    "hotpotqa": "byheart.envs.questions:HotpotQA",
    "webquestions": "byheart.envs.questions:WebQuestions",
    "finqa": "byheart.envs.questions:FinQA",
}


def load_environment(name: str, data: Path | None = None) -> Environment:
    """`module:object` may be an environment, or make one, from `data` if it takes that."""
    if not is_plugin(BUILT_IN.get(name, name)):
        known = ", ".join(BUILT_IN)
        raise BadInput(f"There is no environment {name!r}. Use {known}, or your own module:object.")
    found = plugin("environment", BUILT_IN.get(name, name))
    makes = inspect.isclass(found) or inspect.isfunction(found)
    # An annotation may name what is imported for type checkers alone.
    signature = partial(inspect.signature, found, annotation_format=Format.FORWARDREF)
    if data is not None and not (makes and "data" in signature().parameters):
        raise BadInput(f"The environment {name} takes no data folder.")
    if makes:
        given = {} if data is None else {"data": data}
        try:
            signature().bind(**given)
        except TypeError as error:
            raise BadInput(f"{name} cannot be made ({error}). Only --data is passed.") from error
        found = found(**given)
    if not isinstance(found, Environment):
        raise BadInput(f"{name} needs `name`, `tasks(split, seed)` and `start(task)`.")
    return found


def first_task(env: Environment, split: str, seed: int) -> Task:
    task = next(iter(env.tasks(split, seed)), None)
    if task is None:
        raise BadInput(f"The environment {env.name} has no {split} tasks.")
    if not isinstance(task, Task):
        raise BadInput(f"The tasks of {env.name} must be byheart.Task, not {type(task).__name__}.")
    return task


def has_state(env: Environment) -> bool:
    """Whether its worlds have a state, so that skills can be learned in them by play."""
    return isinstance(env.start(first_task(env, "train", 0)), Stateful)
