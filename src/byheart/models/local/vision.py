"""A Hugging Face vision-language model, run in this process. It takes images, and no tools."""

import threading
from base64 import b64decode
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np

from byheart.errors import ModelError, extra
from byheart.experience.episode import Usage
from byheart.experience.messages import Message, text_of
from byheart.models.base import Prompt, Reply
from byheart.models.calls import held_to
from byheart.models.local.grammar import ANY_TEXT, json_grammar
from byheart.models.local.model import share_cores

MAX_TOKENS = 96
_LOCK = threading.Lock()


@dataclass(frozen=True)
class VisionModel:
    model: str
    takes_adapters = False

    @property
    def name(self) -> str:
        return f"vision:{self.model}"

    def complete(self, prompt: Prompt) -> Reply:
        if prompt.tools or prompt.legal:
            raise ModelError(f"{self.name} takes no tools.")
        share_cores()
        with extra("local"), _LOCK:
            return held_to(prompt, _reply(self.model, prompt))


def _reply(name: str, prompt: Prompt) -> Reply:
    """Greedy, and held to the schema if there is one."""
    import torch
    from llguidance import LLMatcher

    processor, network, vocabulary = _loaded(name)
    parts = [part for message in prompt.messages for part in _parts(message)]
    images = [part.pop("image") for part in parts if part["type"] == "image"]
    # Small vision models have no system turn, and read best with the images first.
    turn = {"role": "user", "content": sorted(parts, key=lambda part: part["type"] != "image")}
    text = processor.apply_chat_template([turn], add_generation_prompt=True)
    given = processor(text=text, images=images or None, return_tensors="pt")
    before = given["input_ids"].shape[1]
    grammar = ANY_TEXT if prompt.schema is None else json_grammar(prompt.schema)
    matcher = LLMatcher(vocabulary, grammar, log_level=0)

    def allowed(tokens: Any, logits: Any) -> Any:
        if tokens.shape[1] > before:
            matcher.consume_token(int(tokens[0, -1]))
        bias = np.frombuffer(matcher.compute_logit_bias(), np.uint8)[: logits.shape[1]]
        return logits.masked_fill(torch.from_numpy(bias == 0), -torch.inf)

    written = network.generate(
        **given, do_sample=False, logits_processor=[allowed], eos_token_id=vocabulary.eos_token,
        max_new_tokens=prompt.max_tokens or MAX_TOKENS,
    )[0, before:]  # fmt: skip
    said = processor.tokenizer.decode(written, skip_special_tokens=True)
    return Reply(said.strip(), usage=Usage(1, before, len(written)))


def _parts(message: Message) -> list[dict[str, Any]]:
    from PIL import Image

    content = message.get("content")
    parts: list[dict[str, Any]] = [{"type": "text", "text": f"{text_of(message)}\n"}]
    for part in content if isinstance(content, list) else ():
        if part["type"] == "image_url":
            try:
                data = b64decode(part["image_url"]["url"].partition(";base64,")[2])
                parts.append({"type": "image", "image": Image.open(BytesIO(data)).convert("RGB")})
            except (OSError, ValueError) as error:
                raise ModelError("A local model reads images from data URLs only.") from error
    return parts


@lru_cache(maxsize=1)
def _loaded(name: str) -> tuple[Any, Any, Any]:
    import llguidance.hf
    import torch
    from transformers import AutoModelForImageTextToText, AutoProcessor

    from byheart.models.local.network import pretrained, weights_of

    # Split into tiles, a small image would cost seventeen passes and show no more.
    processor = pretrained(AutoProcessor, name, do_image_splitting=False)
    network = weights_of(AutoModelForImageTextToText, name, torch.float32).eval()
    size = max(network.config.get_text_config().vocab_size, len(processor.tokenizer))
    end = int(np.ravel(network.generation_config.eos_token_id)[0])
    return processor, network, llguidance.hf.from_tokenizer(processor.tokenizer, size, end)
