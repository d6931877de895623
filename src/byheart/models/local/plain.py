"""Any other network, run by transformers itself, a sequence at a time."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache, DynamicLayer

from byheart.models.local.chat import Tokens
from byheart.models.local.kernels import Factors
from byheart.models.local.tree import Row, Tree

Changes = Mapping[str, Factors]


class Plain:
    def __init__(self, network: Any, shapes: dict[str, torch.Size], like: Tensor) -> None:
        self.shapes, self.like = shapes, like
        self._network = network.to(like.device)
        self._layers = {name: network.get_submodule(name) for name in shapes}
        config = network.config.get_text_config()
        self.token_bytes = config.num_hidden_layers * config.hidden_size * like.itemsize

    def changed(self, factors: Changes) -> Changes:
        return factors

    def cache(self, old: Any = None, length: int = 0, keep: bool = False) -> Any:
        if old is None:
            return DynamicCache(config=self._network.config)
        cache = deepcopy(old) if keep else old
        if surplus := cache.get_seq_length() - length:
            cache.crop(-surplus)
        return cache

    def rewinds(self) -> bool:
        return all(type(layer) is DynamicLayer for layer in self.cache().layers)

    def extended(self, changes: Changes, rows: Sequence[Row]) -> Tensor:
        self._use(changes)
        self._network.eval()
        return torch.cat(
            [self._logits(added, n, cache=cache, use_cache=True) for cache, added, n in rows]
        )

    def at_targets(self, changes: Changes, tree: Tree, lean: bool) -> Tensor:
        network = self._network
        self._use(changes)
        lean = lean and network.supports_gradient_checkpointing
        if lean and not network.is_activation_checkpointing:
            network.activation_checkpointing_enable()
        network.train(lean)
        sources = (torch.tensor(s.targets, device=self.like.device) - 1 for s in tree.samples)
        pairs = zip(tree.samples, sources, strict=True)
        return torch.cat([self._logits(s.tokens[:-1], at, use_cache=False) for s, at in pairs])

    def _logits(self, tokens: Tokens, wanted: int | Tensor, **options: Any) -> Tensor:
        given = torch.tensor([tokens], device=self.like.device)
        logits: Tensor = self._network(given, logits_to_keep=wanted, **options).logits[0]
        return logits

    def _use(self, changes: Changes) -> None:
        for name, layer in self._layers.items():
            vars(layer)["forward"] = partial(_linear, layer, changes.get(name))


def _linear(layer: nn.Linear, factors: Factors | None, x: Tensor) -> Tensor:
    y = nn.functional.linear(x, layer.weight, layer.bias)
    return y + x @ factors[0].T @ factors[1].T if factors else y
