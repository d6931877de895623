"""Plain typed functions as tools."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic_core import to_jsonable_python

from byheart.errors import BadInput, ToolError
from byheart.experience.messages import Call, ToolSpec, as_text

Wait = Callable[[Awaitable[Any]], Any]


def read_only[F: Callable[..., Any]](tool: F) -> F:
    """Declare that a tool changes nothing. Every other tool is taken to write."""
    tool.read_only = True  # type: ignore[attr-defined]
    return tool


def run_here(awaitable: Awaitable[Any]) -> Any:
    """Wait for an async tool from code that has no event loop."""
    return asyncio.run(_awaited(awaitable))


def run_on(loop: asyncio.AbstractEventLoop) -> Wait:
    """Wait for async tools from a thread, on the loop that their connections belong to."""
    return lambda awaitable: asyncio.run_coroutine_threadsafe(_awaited(awaitable), loop).result()


async def _awaited(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


class Toolbox:
    def __init__(self, tools: Iterable[Callable[..., Any]], wait: Wait = run_here) -> None:
        self._tools: dict[str, Callable[..., Any]] = {}
        self._wait = wait
        for tool in tools:
            if not (inspect.isfunction(tool) or inspect.ismethod(tool)):
                raise BadInput(f"A tool must be a function or a method, not {tool!r}.")
            if self._tools.setdefault(tool.__name__, tool) != tool:
                raise BadInput(f"Two tools are named {tool.__name__}.")
        self.specs = [_described(tool)[1] for tool in self._tools.values()]

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def is_read_only(self, name: str) -> bool:
        return getattr(self._tools.get(name), "read_only", False)

    def run(self, call: Call) -> str:
        """The call's result as text, or a `ToolError`."""
        if call.name not in self._tools:
            raise ToolError(f"there is no tool {call.name}")
        tool = self._tools[call.name]
        model = _described(tool)[0]
        try:
            given = model.model_validate(call.arguments)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ToolError(f"bad arguments for {call.name} ({'; '.join(faults)})") from error
        arguments = {str(model.model_fields[key].alias): value for key, value in given}
        try:
            result = tool(**arguments)
            if inspect.isawaitable(result):
                result = self._wait(result)
        except Exception as error:
            raise ToolError(str(error) or type(error).__name__) from error
        return as_text(to_jsonable_python(result, fallback=str))


def _described(tool: Callable[..., Any]) -> tuple[type[BaseModel], ToolSpec]:
    # Every episode has a new world, but its methods are those of the same class.
    try:
        return _describe(getattr(tool, "__func__", tool), inspect.ismethod(tool))
    except (NameError, PydanticUserError) as error:
        why = str(error).partition("\n")[0].partition(". ")[0]
        raise BadInput(f"The types of the tool {tool.__name__} do not fit JSON: {why}") from error


@lru_cache(maxsize=512)
def _describe(function: Callable[..., Any], bound: bool) -> tuple[type[BaseModel], ToolSpec]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for parameter in list(inspect.signature(function).parameters.values())[bound:]:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise BadInput(f"The tool {function.__name__} must take named arguments only.")
        default: Any = ... if parameter.default is parameter.empty else parameter.default
        # Aliases leave users free to call an argument `schema`, `copy` or `_id`.
        field = Field(default, alias=parameter.name)
        fields[f"argument_{len(fields)}"] = (hints.get(parameter.name, Any), field)
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    model = create_model(function.__name__, __config__=config, **fields)
    schema = model.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    described = {"name": function.__name__, "description": inspect.getdoc(function) or ""}
    return model, {"type": "function", "function": described | {"parameters": schema}}
