"""Adapters, read from PEFT folders."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from byheart.errors import ModelError
from byheart.models.local.card import card_of
from byheart.models.local.kernels import Factors
from byheart.models.local.network import Network, load_chat

WEIGHTS = "adapter_model.safetensors"


def peft_key(layer: str, factor: str) -> str:
    return f"base_model.model.{layer}.lora_{factor}.weight"


class Adapters:
    """The latest few, ready for a network's passes."""

    def __init__(self, network: Network, name: str) -> None:
        self._network, self._name = network, name
        self._base = network.changed({})
        self._kept = lru_cache(maxsize=16)(self._read)

    def changes(self, folder: Path | None) -> Any:
        """The very same object for as long as the folder stays as it is."""
        if folder is None:
            return self._base
        with _usable(folder):
            return self._kept(folder, (folder / WEIGHTS).stat().st_mtime_ns)

    def _read(self, folder: Path, written: int) -> Any:
        like, factors = self._network.like, read(folder, self._name, self._network.shapes)
        return self._network.changed({n: (d.to(like), u.to(like)) for n, (d, u) in factors.items()})


def read(folder: Path, name: str, shapes: Mapping[str, torch.Size]) -> dict[str, Factors]:
    """Each changed layer's two factors, with the scale taken into the second."""
    with _usable(folder):
        config = json.loads((folder / "adapter_config.json").read_text("utf-8"))
        base = config.get("base_model_name_or_path") or name
        if Path(base).name != Path(name).name:
            raise ValueError(f"it was trained on {base}, not {name}")
        if card_of(folder).template not in (None, load_chat(name).digest):
            raise ValueError(f"it was trained under another chat template than {name} has now")
        scale = config["lora_alpha"] / config["r"] ** (0.5 if config.get("use_rslora") else 1)
        tensors = load_file(folder / WEIGHTS)
        factors = {}
        for layer, shape in shapes.items():
            if peft_key(layer, "A") in tensors:
                down, up = (tensors.pop(peft_key(layer, factor)).float() for factor in "AB")
                if (up.shape[0], down.shape[1]) != shape:
                    raise ValueError(f"its layer {layer} does not fit {name}")
                factors[layer] = down, up * scale
        if tensors or any(
            config.get(k) for k in ("rank_pattern", "alpha_pattern", "alora_invocation_tokens")
        ):
            raise ValueError(f"it is not plain LoRA on the linear layers of {name}")
        return factors


@contextmanager
def _usable(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, AttributeError, SafetensorError) as error:
        raise ModelError(f"The adapter {folder} cannot be used: {error}") from error
