"""The action library, and the check of a plan against it and the table."""

from collections.abc import Sequence
from functools import cache, reduce
from operator import or_
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    FiniteFloat,
    ValidationError,
    ValidationInfo,
    create_model,
)

from byheart.errors import BadInput
from byheart.robot.arm import Arm
from byheart.robot.images import wrapped
from byheart.robot.interpreter import Interpreter

LONGEST = 20
"""The most actions in a plan."""


def _on_table(thing: int, info: ValidationInfo) -> int:
    if info.context and not 0 <= thing < len(info.context.entities):
        raise ValueError(f"there is no entity {thing}")
    return thing


def _in_image(point: list[float], info: ValidationInfo) -> list[float]:
    if info.context:
        height, width = info.context.table.image.shape[:2]
        if not (0 <= point[0] < width and 0 <= point[1] < height):
            raise ValueError(f"{point} is off the table, which is {width} by {height} pixels")
    return point


Thing = Annotated[int, Field(strict=True), AfterValidator(_on_table)]
"""An entity's id."""
Point = Annotated[list[float], Field(min_length=2, max_length=2), AfterValidator(_in_image)]


class Action(BaseModel, frozen=True, extra="forbid"):
    """A subclass's name, docstring and fields are what a planner is told of it."""

    def run(self, arm: Arm) -> None:
        raise NotImplementedError

    @property
    def json_value(self) -> dict[str, Any]:
        return {"action": type(self).__name__} | self.model_dump(mode="json")


class PickPlace(Action, frozen=True):
    """Lift the entity `pick` and set it down at `place`: on or in the entity with that id, with
    its centre at a pixel [x, y], or "aside" on a free spot."""

    pick: Thing
    place: Thing | Point | Literal["aside"]

    def run(self, arm: Arm) -> None:
        if isinstance(self.place, int):
            arm.move(self.pick, arm.spot_in(self.place, self.pick))
        else:
            arm.move(self.pick, arm.free_spot(self.pick) if self.place == "aside" else self.place)


class PickRotate(Action, frozen=True):
    """Turn the entity `pick` where it lies, clockwise by `degrees`; negative is anticlockwise."""

    pick: Thing
    degrees: FiniteFloat

    def run(self, arm: Arm) -> None:
        arm.move(self.pick, arm.entities[self.pick].centre, wrapped(self.degrees))


Library = tuple[type[Action], ...]
LIBRARY: Library = (PickPlace, PickRotate)


@cache
def plan_shape(library: Library) -> type[BaseModel]:
    """`{"actions": [...]}`, where each names its kind under `action`."""
    kinds = []
    for kind in library:
        tag: Any = Literal[kind.__name__]
        kinds.append(create_model(kind.__name__, __base__=kind, __doc__=kind.__doc__, action=tag))
    entry: Any = Annotated[reduce(or_, kinds), Field(discriminator="action")]
    return create_model("Plan", actions=(list[entry], Field(max_length=LONGEST)))


def checked(plan: Any, library: Library, interpreter: Interpreter) -> Sequence[Action]:
    """The actions of a JSON list, all of them or an error: half a plan is not begun."""
    try:
        found: Any = plan_shape(library).model_validate({"actions": plan}, context=interpreter)
    except ValidationError as error:
        fault = max(error.errors(), key=lambda fault: fault["type"] == "value_error")
        where = f"action {int(fault['loc'][1]) + 1}" if fault["loc"][1:] else "the list"
        field = "".join(f", {name}" for name in fault["loc"][3:4])
        raise BadInput(f"The plan is not valid ({where}{field}): {fault['msg']}") from error
    actions: list[Action] = found.actions
    if any(isinstance(action, PickPlace) and action.pick == action.place for action in actions):
        raise BadInput("The plan is not valid: it puts an entity on itself.")
    return actions
