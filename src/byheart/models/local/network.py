"""Loading a model's network and tokenizer, set up to be fast on the hardware at hand."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Protocol

import torch
from jinja2 import TemplateError
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from byheart.errors import ModelError
from byheart.models.local.chat import Chat
from byheart.models.local.kernels import Factors, has_bf16
from byheart.models.local.plain import Plain
from byheart.models.local.stack import Stack, fits
from byheart.models.local.tree import Row, Tree


class Network(Protocol):
    """Frozen weights. Each pass is given its adapter, so switching costs nothing."""

    shapes: dict[str, torch.Size]
    """Of the layers that an adapter may change, by name: every linear one but the output's."""
    like: Tensor
    """Has the device and the type that it computes in."""
    token_bytes: int
    """About what a cache takes for each token."""

    def changed(self, factors: Mapping[str, Factors]) -> Any:
        """An adapter as the passes take it. With no factors, it is the base."""

    def cache(self, old: Any = None, length: int = 0, keep: bool = False) -> Any:
        """An empty one, or `old` cut to `length`. Unless told to `keep` it, that uses `old` up."""

    def rewinds(self) -> bool:
        """Whether a cache can be cut. A sliding window or a recurrent state cannot."""

    def extended(self, changes: Any, rows: Sequence[Row]) -> Tensor:
        """Add tokens to each cache, and return the wanted logits, row after row."""

    def at_targets(self, changes: Any, tree: Tree, lean: bool) -> Tensor:
        """The logits of a tree's targets. If `lean`, activations are computed again, not kept."""


def load(name: str) -> tuple[Network, Chat]:
    """A network, on a GPU if there is one, and the way to write prompts for it."""
    chat = load_chat(name)
    return _tuned(name) or _network(name, tuned=False), chat


@lru_cache(maxsize=2)  # a student and a teacher
def load_chat(name: str) -> Chat:
    tokenizer = pretrained(AutoTokenizer, name)
    if not tokenizer.chat_template:
        raise ModelError(f"{name} is not a chat model: it has no chat template.")
    config = pretrained(AutoConfig, name).get_text_config()
    context = getattr(config, "max_position_embeddings", 8192)
    try:
        return Chat(tokenizer, max(config.vocab_size, len(tokenizer)), context)
    except TemplateError as error:
        raise ModelError(f"The chat template of {name} cannot be used: {error}") from error


@lru_cache(maxsize=2)
def _tuned(name: str) -> Network | None:
    """A pass changes nothing in it, so answering and training share one."""
    return _network(name, tuned=True) if fits(pretrained(AutoConfig, name)) else None


@torch.inference_mode(False)
def _network(name: str, tuned: bool) -> Network:
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    like = torch.empty(0, dtype=torch.bfloat16 if has_bf16(device) else torch.float32).to(device)
    if like.is_cuda:
        # cuDNN's attention is planned anew for each length, and hardly two passes have the same.
        torch.backends.cuda.enable_cudnn_sdp(False)
    # The tuned path makes its own copy of the weights, so they are read as they are stored.
    network = weights_of(AutoModelForCausalLM, name, "auto" if tuned else like.dtype)
    head = network.requires_grad_(False).get_output_embeddings()
    shapes = {
        name: layer.weight.shape
        for name, layer in network.named_modules()
        if type(layer) is nn.Linear and layer is not head
    }
    return (Stack if tuned else Plain)(network, shapes, like)


def weights_of(kind: Any, name: str, dtype: torch.dtype | str) -> Any:
    """Unless told not to, transformers fetches kernels from the hub and runs them."""
    return pretrained(kind, name, dtype=dtype, use_kernels=False)


def pretrained(kind: Any, name: str, **options: Any) -> Any:
    bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()  # they would tear through the caller's own
    try:
        return kind.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"The model {name} could not be loaded: {error}") from error
    finally:
        if bars:
            logging.enable_progress_bar()
