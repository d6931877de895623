"""A model that is trained here, and answered for by a vLLM server, with or without an adapter."""

import os
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path
from typing import Any

from byheart import limits
from byheart.errors import ModelError, extra
from byheart.experience.episode import Usage
from byheart.models.base import Prompt, Reply
from byheart.models.calls import held_to, reply_from
from byheart.models.endpoint import Endpoint
from byheart.models.local.card import card_of
from byheart.models.reader import whole_characters

MOUNT = "BYHEART_VLLM_ADAPTERS"
"""Where the server sees the home's `adapters` folder, if that is not where byheart does."""


class Served(Endpoint):
    """It is sent tokens, not messages, so its prompts are the very ones that training saw."""

    takes_adapters = True
    batch = 16

    def __init__(self, base: str, url: str) -> None:
        super().__init__(f"{base}@{url}")
        self.name, self.base = f"vllm:{base}@{url}", base

    def complete(self, prompt: Prompt) -> Reply:
        request = self._tokens_request(prompt)
        status, body = self._send("/completions", request)
        # The server has never had this adapter, or has been restarted since.
        if status == 404 and prompt.adapter:
            self._load(request["model"], prompt.adapter)
            status, body = self._send("/completions", request)
        if status != 200:
            raise self._error(f"answered {status}: {body}")
        try:
            answer = whole_characters(limits.loads(body))
            choice, written = answer["choices"][0], int(answer["usage"]["completion_tokens"])
            text, ended = choice["text"].strip(), choice["finish_reason"] == "stop"
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise self._error(f"did not send a completion: {body}") from error
        usage = Usage(1, len(request["prompt"]), written)
        cut_as_asked = prompt.max_tokens and not (prompt.legal or prompt.tools or prompt.schema)
        if not (ended or cut_as_asked):
            return Reply(text, (), usage, f"it had not ended after {written} tokens")
        read = reply_from(text, prompt)
        return held_to(prompt, Reply(read.text, read.calls, usage, read.unreadable))

    def _tokens_request(self, prompt: Prompt) -> dict[str, Any]:
        with extra("local"):
            from byheart.models.local import asking
            from byheart.models.local.network import load_chat
        chat = load_chat(self.base)
        tokens = chat.prompt(asking.messages_for(prompt))
        most = asking.most_tokens(prompt, chat.context - len(tokens))
        request = {
            "model": _name_of(prompt.adapter, chat.digest) if prompt.adapter else self.base,
            "prompt": tokens,
            "max_tokens": most,
            "stop_token_ids": [chat.end],
            # What is left out would be taken from the model's own generation_config.json.
            "temperature": 0, "repetition_penalty": 1, "top_p": 1, "top_k": 0,
        }  # fmt: skip
        if prompt.seed is not None:
            request |= {"temperature": asking.TEMPERATURE, "seed": prompt.seed % 2**63}
        if prompt.legal:
            request["structured_outputs"] = {"choice": list(map(str, prompt.legal))}
        elif prompt.tools or prompt.schema is not None:
            request["structured_outputs"] = {"grammar": asking.grammar_for(prompt)}
        return request

    def _load(self, name: str, folder: Path) -> None:
        mount = os.environ.get(MOUNT)
        path = f"{mount.rstrip('/')}/{folder.name}" if mount else str(folder.absolute())
        status, body = self._send("/load_lora_adapter", {"lora_name": name, "lora_path": path})
        # Another thread or program may have been first.
        if status != 200 and "already been loaded" not in body:
            raise self._error(
                f"did not load {path}. It needs that folder (see {MOUNT}), --enable-lora and "
                f"VLLM_ALLOW_RUNTIME_LORA_UPDATING=True. It answered {status}: {body}"
            )

    def _send(self, path: str, body: dict[str, Any]) -> tuple[int, str]:
        import openai

        try:
            options = {"headers": self._withheld}
            return 200, self._client.post(path, cast_to=str, body=body, options=options)
        except openai.APIStatusError as error:
            keyless = error.status_code in (401, 403) and not self._key
            return error.status_code, f"{self._why_no_key()} " * keyless + error.response.text
        except openai.APIConnectionError as error:
            raise self._error(f"could not be reached: {error.__cause__ or error}") from None


def _name_of(folder: Path, template: str) -> str:
    """By its weights, since the server keeps what it has computed under an adapter's name."""
    if card_of(folder).template not in (None, template):
        raise ModelError(f"The adapter {folder} was trained under another chat template.")
    weights = folder / "adapter_model.safetensors"
    try:
        return f"byheart-{_digest(weights, weights.stat().st_mtime_ns)}"
    except OSError as error:
        raise ModelError(f"The adapter {folder} cannot be used: {error}") from error


@lru_cache(maxsize=256)
def _digest(file: Path, written: int) -> str:
    with file.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()[:16]
