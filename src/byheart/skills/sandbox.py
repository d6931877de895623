"""Runs a skill's code in a Monty worker: no files, no sockets, bounded time and memory.

Inside, the skill sees its tools and the skills that it calls as functions that take keyword
arguments, the same tools through `call_tool(name, arguments)` for names that Python cannot spell,
and `state()`.
"""

import atexit
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pydantic_monty as monty

from byheart import limits
from byheart.errors import SkillError, ToolError
from byheart.experience.episode import State
from byheart.experience.messages import Call, as_text
from byheart.gate.versions import Skill

SECONDS = 2.0
"""Of one skill's own computing. Time spent in tools does not count."""
MEGABYTES = 64
HOST_CALLS = 10_000
"""For a skill and all that it calls together."""
DEPTH = 16
TOO_LONG = f"the code may be at most {limits.SKILL:,} characters long"


@dataclass
class Run:
    """The trace of one call of a skill. With no `after`, it was interrupted."""

    call: Call
    before: State
    after: State | None = None
    error: str | None = None
    steps: list[Run | Call] = field(default_factory=list)
    """The skills and tools that its own code called, in order."""


def run_skill(
    skill: Skill,
    arguments: dict[str, Any],
    make: Callable[[Call], Any],
    state: Callable[[], State] = dict,
    library: Mapping[str, Skill] | None = None,
    trace: list[Run | Call] | None = None,
) -> Any:
    """Run `skill` and return what it returns, or raise `SkillError`. Its `Run` joins `trace`.

    `make` carries out each tool call. A `ToolError` from it, or the failure of a skill called from
    `library`, is raised inside the skill. Any other exception abandons every running skill where it
    stands, and reaches the caller.
    """
    host = _Host(make, state, library or {})
    return host.run(skill, arguments, [] if trace is None else trace)


@dataclass
class _Host:
    make: Callable[[Call], Any]
    state: Callable[[], State]
    library: Mapping[str, Skill]
    depth: int = 0
    answered: int = 0

    def run(self, skill: Skill, arguments: dict[str, Any], trace: list[Run | Call]) -> Any:
        run = Run(Call(skill.name, arguments), self.state())
        trace.append(run)
        self.depth += 1
        try:
            output = self._execute(skill, run)
        except (monty.MontyError, SkillError) as error:
            run.after, run.error = self.state(), str(error)
            raise SkillError(f"The skill {skill.name} was stopped: {error}") from error
        finally:
            self.depth -= 1
        run.after = self.state()
        return output

    def _execute(self, skill: Skill, run: Run) -> Any:
        if self.depth > DEPTH:
            raise SkillError(f"skills may call each other only {DEPTH} deep")
        if len(skill.code) > limits.SKILL:
            raise SkillError(TOO_LONG)
        most = monty.ResourceLimits(
            max_feed_duration_secs=SECONDS, max_memory=MEGABYTES << 20, max_suspensions=HOST_CALLS
        )
        with _pool(os.getpid()).checkout(limits=most, os_policy={"sleep": "zero"}) as session:
            paused = session.feed_start(
                f"{skill.code}\n{skill.name}(**_arguments)",
                inputs={"_arguments": _bounded(run.call.arguments)},
                print_callback=lambda stream, text: None,
            )
            while not isinstance(paused, monty.MontyComplete):
                if isinstance(paused, monty.NameLookupSnapshot):
                    paused = paused.resume()
                elif isinstance(paused, monty.FunctionSnapshot):
                    paused = paused.resume(self._answer(skill, paused, run))
                else:
                    raise SkillError("it may not await")
            return _bounded(paused.output)

    def _answer(
        self, skill: Skill, paused: monty.FunctionSnapshot, run: Run
    ) -> monty.ExternalResult:
        name, arguments = str(paused.function_name), paused.kwargs
        self.answered += 1
        if self.answered > HOST_CALLS:
            raise SkillError(f"it passed the limit of {HOST_CALLS:,} calls")
        if paused.is_os_function:
            wanted = " ".join([name, *map(str, paused.args[:1])])
            raise SkillError(f"it may not use files or the system ({wanted})")
        child = self.library.get(name) if name in skill.calls else None
        match name, paused.args:
            case "state", () if name not in skill.tools:
                return {"return_value": self.state()}
            case "call_tool", (str(name), dict(arguments)):
                pass
            case _, (_, *_) if child or name in skill.tools:
                raise SkillError(f"{name} takes keyword arguments only")
        if not child and name not in skill.tools:
            raise SkillError(f"{name} is not one of its tools or skills")
        _bounded(arguments)
        try:
            if child:
                return {"return_value": self.run(child, arguments, run.steps)}
            _check_json(name, arguments)
            run.steps.append(call := Call(name, arguments))
            return {"return_value": self.make(call)}
        except (ToolError, SkillError) as error:
            return {"exception": RuntimeError(str(error))}


def _bounded(value: Any) -> Any:
    """A list that holds another twice is small in the sandbox, and twice as long written out."""
    sizes: dict[tuple[int, int], int] = {}

    def size(part: Any, room: int) -> int:
        if not isinstance(part, dict | list | tuple | set | frozenset):
            return 1 + (len(part) if isinstance(part, str | bytes) else 0)
        if not room:
            raise SkillError(f"a value is nested more than {limits.DEPTH} levels deep")
        if (key := (id(part), room)) not in sizes:
            inner = [*part, *part.values()] if isinstance(part, dict) else part
            sizes[key] = 2 + sum(size(one, room - 1) for one in inner)
        return sizes[key]

    if size(value, limits.DEPTH) > limits.REQUEST:
        raise SkillError(f"a value may be at most {limits.REQUEST:,} characters long")
    return value


def _check_json(tool: str, arguments: dict[str, Any]) -> None:
    try:
        as_text(arguments)
    except (TypeError, ValueError) as error:
        raise SkillError(f"the arguments of {tool} must be JSON ({error})") from None


@cache
def _pool(process: int) -> monty.Monty:
    """One pool for each process: a forked child must not talk to its parent's workers."""
    # A worker is held while its skill waits for a tool, so more are needed than there are cores.
    pool = monty.Monty(max_processes=256, request_timeout=5 * SECONDS).__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool
