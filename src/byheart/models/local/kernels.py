"""The fastest arithmetic that the hardware has, for the two operations that take the time."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

Forward = Callable[[Tensor], Tensor]
Factors = tuple[Tensor, Tensor]
"""`down` and `up`. A layer's weights change by `up @ down`."""


class Frozen:
    """Linear layers that read the same input, as one, laid out once for the hardware."""

    def __init__(self, layers: Sequence[nn.Linear], like: Tensor) -> None:
        self._layers, self._like = layers, like
        biases: list[Tensor] = [layer.bias for layer in layers if layer.bias is not None]
        self.forward = _packed(self._weight(), torch.cat(biases).to(like) if biases else None)

    def __call__(self, x: Tensor, factors: Factors | None = None) -> Tensor:
        through: Callable[..., Tensor] = _ThroughFrozen.apply
        y = through(x, self) if x.requires_grad else self.forward(x)
        return y.addmm_(x @ factors[0].T, factors[1].T) if factors else y

    @cached_property
    def backward(self) -> Forward:
        return _packed(self._weight().T, None)

    def _weight(self) -> Tensor:
        if len(self._layers) == 1:
            return self._layers[0].weight.to(self._like)
        return torch.cat([layer.weight for layer in self._layers]).to(self._like)


class _ThroughFrozen(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: Frozen) -> Tensor:
        context.layer = layer
        return layer.forward(x.detach())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.layer.backward(gradients[0]), None


def _packed(weight: Tensor, bias: Tensor | None) -> Forward:
    if weight.is_cpu and weight.dtype == torch.bfloat16:
        blocks = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 64)
        linear = torch.ops.mkldnn._linear_pointwise.default
        return lambda x: linear(x.contiguous(), blocks, bias, "none", [], "")
    if weight.is_cpu and torch.backends.quantized.engine in ("x86", "fbgemm"):
        # A short pass waits on memory, so weights are kept in 16 bits. Sums are still in 32.
        halves = torch.ops.quantized.linear_prepack_fp16(weight.contiguous(), bias)
        linear = torch.ops.quantized.linear_dynamic_fp16.default
        return lambda x: linear(x, halves)
    return partial(nn.functional.linear, weight=weight, bias=bias)


def has_bf16(device: torch.device) -> bool:
    """Where it is only emulated, bf16 is several times slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type == "cpu":
        features = torch.cpu.get_capabilities()
        return any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return False


def block_for(like: Tensor) -> int:
    """Tokens that attend together. Few spare a CPU masked work, and many spare a GPU launches."""
    return 96 if like.is_cpu else 512


def attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    """By key head. The query heads that share one are stacked, so that keys are not copied."""
    if mask is None or not (query.is_cpu and query.requires_grad):
        fused = nn.functional.scaled_dot_product_attention
        return fused(query[None], key[None], value[None], mask)[0]
    # On the short blocks of training, a CPU does two matmuls faster than torch's fused kernel.
    scores = torch.baddbmm(mask, query, key.mT, alpha=query.shape[-1] ** -0.5)
    return torch.bmm(scores.softmax(-1), value)
