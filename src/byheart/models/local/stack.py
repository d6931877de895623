"""The tuned path: a Llama-style network, run on a flat list of tokens with no padding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from byheart.models.local.chat import Tokens
from byheart.models.local.kernels import Factors, Frozen, attention, block_for
from byheart.models.local.tree import Row, Tree

_FUSED = (
    ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    ("self_attn.o_proj",),
    ("mlp.gate_proj", "mlp.up_proj"),
    ("mlp.down_proj",),
)
_SPARE = 96
"""Tokens by which a cache may grow before it has to move."""

Attend = Callable[[int, Tensor, Tensor], Tensor]
"""From a layer's number, its queries, and its keys and values, to what the queries read."""
Changes = list[list[Factors | None]]
"""An adapter, by layer and by fused projection."""


def fits(config: Any) -> bool:
    """Whether the network is this very computation. Any other runs through transformers."""
    return (
        config.model_type in ("llama", "mistral", "qwen2", "qwen3")
        and config.hidden_act == "silu"
        and not getattr(config, "sliding_window", None)
        and not getattr(config, "quantization_config", None)
        and config.rope_parameters["rope_type"] in ("default", "linear", "llama3", "yarn")
    )


@dataclass
class Cache:
    room: Tensor
    """Layers by keys and values by key heads by tokens by width."""
    length: int = 0


class Stack:
    def __init__(self, network: Any, shapes: dict[str, torch.Size], like: Tensor) -> None:
        self.shapes, self.like = shapes, like
        body, config = network.model, network.config
        self._embeddings, self._rotary = body.embed_tokens, body.rotary_emb
        self._groups = config.num_key_value_heads
        self._stacked = config.num_attention_heads // self._groups
        self._width = body.layers[0].self_attn.head_dim
        self._layers = [_Layer(layer, self._groups, like) for layer in body.layers]
        self._norm, self._head = _norm(body.norm, like), Frozen([network.lm_head], like)
        self.token_bytes = len(self._layers) * 2 * self._groups * self._width * like.itemsize

    def changed(self, factors: Mapping[str, Factors]) -> Changes:
        return [
            [
                self._fused([f"model.layers.{n}.{name}" for name in names], factors)
                for names in _FUSED
            ]
            for n in range(len(self._layers))
        ]

    def cache(self, old: Cache | None = None, length: int = 0, keep: bool = False) -> Cache:
        if old is None:
            return Cache(self.like.new_empty(len(self._layers), 2, self._groups, 0, self._width))
        # With no room to spare, a branch moves out of the old tensor before it writes.
        return Cache(old.room[..., :length, :] if keep else old.room, length)

    def rewinds(self) -> bool:
        return True

    def extended(self, changes: Changes, rows: Sequence[Row]) -> Tensor:
        tokens, positions, masks, seen, new = [], list[int](), [], [], []
        lasts: list[int] = []
        for cache, added, wanted in rows:
            start, end = cache.length, cache.length + len(added)
            if end > cache.room.shape[-2]:
                room = self.like.new_empty(*cache.room.shape[:3], end + _SPARE, self._width)
                room[..., :start, :], cache.room = cache.room[..., :start, :], room
            tokens += added
            lasts += range(len(tokens) - wanted, len(tokens))
            positions += range(start, end)
            sees = torch.ones(len(added), end, dtype=torch.bool).tril(start)
            masks.append(self._mask(sees) if len(added) > 1 else None)
            seen.append([cache.room[:, side, :, :end].unbind() for side in (0, 1)])
            new.append(cache.room[..., start:end, :].unbind())
        lengths = [len(added) for _, added, _ in rows]

        def attend(layer: int, queries: Tensor, pairs: Tensor) -> Tensor:
            for places, part in zip(new, pairs.split(lengths, 2), strict=True):
                places[layer].copy_(part)
            parts = queries.split([length * self._stacked for length in lengths], 1)
            read = zip(parts, seen, masks, strict=True)
            return torch.cat([attention(q, k[layer], v[layer], m) for q, (k, v), m in read], 1)

        logits = self._logits(changes, tokens, positions, attend, lasts)
        for cache, added, _ in rows:
            cache.length += len(added)
        return logits

    def at_targets(self, changes: Changes, tree: Tree, lean: bool) -> Tensor:
        size = block_for(self.like)
        blocks = [(read.to(self.like.device), self._mask(sees)) for read, sees in tree.blocks(size)]

        def attend(layer: int, queries: Tensor, pairs: Tensor) -> Tensor:
            parts = zip(queries.split(size * self._stacked, 1), blocks, strict=True)
            read = ((q, pairs.index_select(2, at).unbind(), m) for q, (at, m) in parts)
            return torch.cat([attention(q, k, v, m) for q, (k, v), m in read], 1)

        return self._logits(changes, tree.tokens, tree.positions, attend, tree.sources, lean)

    def _logits(
        self,
        changes: Changes,
        tokens: Tokens,
        positions: list[int],
        attend: Attend,
        wanted: list[int],
        lean: bool = False,
    ) -> Tensor:
        x = self._embeddings(torch.tensor(tokens)).to(self.like)
        cos, sin = self._rotary(self.like, torch.tensor([positions], device=x.device))
        # With the sign in the sines, rotating a vector's halves is a roll.
        sin[..., : self._width // 2] *= -1
        angles = cos[0, :, None], sin[0, :, None]
        run: Callable[..., Tensor]
        run = partial(checkpoint, use_reentrant=False) if lean else lambda f, *given: f(*given)
        for n, (layer, factors) in enumerate(zip(self._layers, changes, strict=True)):
            # Nothing reads the last layer's other tokens.
            only = wanted if n == len(self._layers) - 1 else None
            x = run(layer, x, factors, angles, partial(attend, n), only)
        return self._head(self._norm(x))

    def _mask(self, sees: Tensor) -> Tensor:
        return torch.where(sees, 0, -torch.inf).to(self.like).repeat_interleave(self._stacked, 0)

    def _fused(self, names: list[str], factors: Mapping[str, Factors]) -> Factors | None:
        downs = [factors[name][0] for name in names if name in factors]
        if not downs:
            return None
        if len(names) == 1:
            return factors[names[0]]
        ups = [
            factors[name][1] if name in factors else self.like.new_empty(self.shapes[name][0], 0)
            for name in names
        ]
        return torch.cat(downs), torch.block_diag(*ups)


class _Layer:
    def __init__(self, layer: Any, groups: int, like: Tensor) -> None:
        self._groups, self._width = groups, layer.self_attn.head_dim
        self._in, self._out, self._widen, self._narrow = (
            Frozen([layer.get_submodule(name) for name in names], like) for names in _FUSED
        )
        self._first = _norm(layer.input_layernorm, like)
        self._second = _norm(layer.post_attention_layernorm, like)
        self._head_norms = [
            _norm(module, like)
            for name, module in layer.self_attn.named_children()
            if name in ("q_norm", "k_norm")
        ]

    def __call__(
        self,
        x: Tensor,
        factors: list[Factors | None],
        angles: tuple[Tensor, Tensor],
        attend: Callable[[Tensor, Tensor], Tensor],
        only: list[int] | None,
    ) -> Tensor:
        count, groups, width = len(x), self._groups, self._width
        heads = self._in(self._first(x), factors[0]).view(count, -1, width)
        placed, values = heads.split([heads.shape[1] - groups, groups], 1)
        sizes = [placed.shape[1] - groups, groups]
        if self._head_norms:
            parts = zip(self._head_norms, placed.split(sizes, 1), strict=True)
            placed = torch.cat([norm(part) for norm, part in parts], 1)
        placed = torch.addcmul(placed * angles[0], placed.roll(width // 2, -1), angles[1])
        queries, keys = placed.split(sizes, 1)
        queries = queries.reshape(count, groups, -1).transpose(0, 1).reshape(groups, -1, width)
        read = attend(queries, torch.stack([keys.transpose(0, 1), values.transpose(0, 1)]))
        read = read.view(groups, count, -1).transpose(0, 1).reshape(count, -1)
        if only:
            x, read = x[only], read[only]
        x = x + self._out(read, factors[1])
        gate, up = self._widen(self._second(x), factors[2]).chunk(2, 1)
        return x + self._narrow(nn.functional.silu(gate) * up, factors[3])


def _norm(module: Any, like: Tensor) -> Callable[[Tensor], Tensor]:
    weight = module.weight.to(like)
    return lambda x: torch.rms_norm(x, weight.shape, weight, module.variance_epsilon)
