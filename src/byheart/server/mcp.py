"""The memory as MCP tools. The scope is fixed when the server starts: no model can choose it."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from byheart import limits
from byheart.agent.hints import BUDGET
from byheart.agent.memory import Memory
from byheart.errors import BadInput, ByheartError
from byheart.experience.episode import check_label

_INSTRUCTIONS = (
    "A memory of earlier work. Call recall before a task, and record after it. "
    "If the outcome becomes known only later, call feedback."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_REPLACES = ToolAnnotations(destructive_hint=True, idempotent_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)


def server_for(memory: Memory, scope: str | None = None, budget: int = BUDGET) -> MCPServer[Any]:
    check_label("scope", scope)
    limits.check_episode((), (), scope, None)
    if budget < 0:
        raise BadInput("The budget must not be negative.")
    server: MCPServer[Any] = MCPServer(
        "byheart", instructions=_INSTRUCTIONS, version=version("byheart"), log_level="WARNING"
    )

    @server.tool(annotations=_READS, structured_output=False)
    def recall(request: str) -> str:
        """Get lessons, skills and similar episodes for a request, before working on it."""
        with _explained():
            hints = memory.recall(request, scope, budget=budget)
        skills = "\n".join(f"- {skill.name}: {skill.description}" for skill in hints.skills)
        parts = [hints.text, skills and f"Skills, whose code read_skill shows:\n{skills}"]
        return "\n\n".join(filter(None, parts)) or "Nothing is known about this yet."

    @server.tool(annotations=_ADDS)
    def record(
        messages: list[dict[str, Any]],
        success: bool | None = None,
        reward: float | None = None,
        topic: str | None = None,
    ) -> dict[str, str]:
        """Store an attempt at a task as an episode, and get its id.

        `messages` are OpenAI chat messages, such as [{"role": "user", "content": "the request"},
        {"role": "assistant", "content": "what was done"}], with tool calls and results if any.
        Give `success`, or a `reward` from 0 to 1, only if the outcome is known.
        """
        with _explained():
            return {"id": memory.record(messages, success, reward=reward, topic=topic, scope=scope)}

    @server.tool(annotations=_REPLACES)
    def feedback(
        id: str,
        success: bool | None = None,
        reward: float | None = None,
        correction: str | None = None,
    ) -> dict[str, Any]:
        """Say how an episode went: a success, a reward from 0 to 1, or the reply it should have."""
        with _explained():
            if memory.store.episodes.get(id).scope != scope:
                raise BadInput(f"There is no episode {id!r}.")
            episode = memory.feedback(id, success, reward=reward, correction=correction)
        return {"id": episode.id, "success": episode.success, "reward": episode.reward}

    @server.tool(annotations=_READS)
    def list_skills() -> dict[str, str]:
        """Get the name and description of each live skill."""
        with _explained():
            return {skill.name: skill.description for skill in memory.live.skills}

    @server.tool(annotations=_READS)
    def read_skill(name: str) -> dict[str, Any]:
        """Get a skill's Python code, its parameters, and the tools and skills that it calls."""
        with _explained():
            skill = memory.live.find(f"skill:{name}")
        return skill.model_dump(
            mode="json", include={"name", "description", "parameters", "code", "tools", "calls"}
        )

    return server


@contextmanager
def _explained() -> Iterator[None]:
    """The SDK tells a model the cause only of its own kind of error."""
    try:
        yield
    except ByheartError as error:
        raise ToolError(str(error)) from error
