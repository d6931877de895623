"""How a prompt is put to an open model, alike in this process and on a server."""

from collections.abc import Sequence

from byheart.experience.messages import Message
from byheart.models.base import Prompt
from byheart.models.instructions import about_schema, about_tools, with_note
from byheart.models.local.grammar import ANY_TEXT, json_grammar, tools_grammar

TEMPERATURE = 0.8
"""Of a prompt that has a seed. Any other is answered greedily."""
_MAX_TOKENS = 512


def messages_for(prompt: Prompt) -> Sequence[Message]:
    """An adapter gets the conversation as it was trained on it, with no word on tools."""
    if prompt.adapter:
        return prompt.messages
    if prompt.schema is not None:
        return with_note(prompt.messages, about_schema(prompt.schema))
    if prompt.tools:
        # First, because it is the same for every task and so stays in the cache.
        return [{"role": "system", "content": about_tools(prompt.tools)}, *prompt.messages]
    return prompt.messages


def grammar_for(prompt: Prompt) -> str:
    if prompt.schema is not None:
        return json_grammar(prompt.schema)
    return tools_grammar(prompt.tools) if prompt.tools else ANY_TEXT


def most_tokens(prompt: Prompt, room: int) -> int:
    return min(prompt.max_tokens or _MAX_TOKENS, room)
