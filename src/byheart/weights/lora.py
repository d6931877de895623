"""A LoRA adapter in training, and its PEFT folder."""

from pathlib import Path

import torch
from peft import LoraConfig
from safetensors.torch import save
from torch import Tensor, nn

from byheart.errors import ModelError
from byheart.models.local.adapters import WEIGHTS, peft_key, read
from byheart.models.local.kernels import Factors
from byheart.models.local.network import Network
from byheart.models.local.tree import Tree

RANK = 16
ALPHA = 32
_MOST_ACTIVATIONS = 2**28
"""Tokens by the outputs of all linear layers. Beyond this, activations are computed again."""


class Lora:
    """Every factor is a view of one fp32 vector, so a cast or an update is one operation."""

    def __init__(self, network: Network, seed: int) -> None:
        self._network = network
        random = torch.Generator().manual_seed(seed % 2**63)
        self._shapes: list[torch.Size] = []
        parts = []
        for outputs, inputs in network.shapes.values():
            bound = inputs**-0.5  # as PEFT starts: no change at first
            down = torch.empty(RANK, inputs).uniform_(-bound, bound, generator=random)
            for factor in (down, torch.zeros(outputs, RANK)):
                self._shapes.append(factor.shape)
                parts.append(factor.flatten())
        self.vector = nn.Parameter(torch.cat(parts).to(network.like.device))

    def loss(self, tree: Tree) -> Tensor:
        """The cross-entropy summed over the targets. No other logits are computed."""
        network = self._network
        # Each factor takes the root of the scale, so that their product needs no further step.
        factors = self.factors((self.vector * (ALPHA / RANK) ** 0.5).to(network.like))
        size = len(tree.tokens) * sum(shape[0] for shape in network.shapes.values())
        logits = network.at_targets(network.changed(factors), tree, size > _MOST_ACTIVATIONS)
        targets = torch.tensor(tree.targets, device=logits.device)
        return nn.functional.cross_entropy(logits.float(), targets, reduction="sum")

    def factors(self, vector: Tensor) -> dict[str, Factors]:
        """`vector` in parts, by layer."""
        parts = vector.split([shape.numel() for shape in self._shapes])
        views = [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]
        return dict(
            zip(self._network.shapes, zip(views[::2], views[1::2], strict=True), strict=True)
        )

    def start_from(self, folder: Path, model_name: str) -> None:
        given = read(folder, model_name, self._network.shapes)
        for layer, (down, up) in self.factors(self.vector.detach()).items():
            if layer not in given or given[layer][0].shape != down.shape:
                raise ModelError(
                    f"Training cannot go on from {folder}: it is another shape of LoRA."
                )
            down.copy_(given[layer][0])
            up.copy_(given[layer][1] * RANK / ALPHA)

    def save(self, folder: Path, model_name: str) -> None:
        tensors = {
            peft_key(layer, letter): factor.clone()
            for layer, pair in self.factors(self.vector.detach().cpu()).items()
            for letter, factor in zip("AB", pair, strict=True)
        }
        (folder / WEIGHTS).write_bytes(save(tensors, {"format": "pt"}))
        LoraConfig(
            base_model_name_or_path=model_name,
            task_type="CAUSAL_LM",
            inference_mode=True,
            r=RANK,
            lora_alpha=ALPHA,
            target_modules=sorted({name.rpartition(".")[2] for name in self._network.shapes}),
        ).save_pretrained(str(folder))
