"""Segmenting by Segment Anything, for a table that is not plain."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from byheart.errors import BadInput, extra
from byheart.robot.images import Array, differing
from byheart.robot.segmenters import SMALLEST

_MEAN, _SPREAD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
"""Of the pixels that SAM was trained on."""
_SURE = 0.75
_BATCH = 16
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Sam:
    name: str = "facebook/sam-vit-base"
    size: int = 512
    """The side to which an image is scaled. SAM's own is 1024, and costs five times as much."""
    step: int = 8
    """The pixels between the points that it is asked about."""

    def __post_init__(self) -> None:
        if self.size not in range(128, 1025, 16) or self.step < 1:
            raise BadInput("SAM's size is a multiple of 16 from 128 to 1024, and its step over 0.")

    def __call__(self, image: Array) -> list[Array]:
        kept: list[Array] = []
        # The largest first: a part of a thing, such as one stripe, is no thing of its own.
        for mask in sorted(self._masks(image), key=lambda mask: -mask.sum()):
            if all((mask & other).sum() < 0.6 * mask.sum() for other in kept):
                kept.append(mask)
        return kept

    def _masks(self, image: Array) -> list[Array]:
        with extra("local"), _LOADING:
            import torch

            network = _network(self.name, self.size)
        height, width = image.shape[:2]
        side, half = max(height, width), self.step // 2
        square = np.zeros((side, side, 3), np.float32)
        square[:height, :width] = (image - _MEAN) / _SPREAD
        pixels = torch.from_numpy(cv2.resize(square, (self.size, self.size))).permute(2, 0, 1)
        grid = np.argwhere(differing(image)[half :: self.step, half :: self.step])[:, ::-1]
        points = torch.tensor((grid * self.step + half) * self.size / side, dtype=torch.float32)
        masks = []
        with torch.inference_mode():
            seen = network.get_image_embeddings(pixels[None])
            for start in range(0, len(points), _BATCH):
                asked = points[None, start : start + _BATCH, None]
                found = network(image_embeddings=seen, input_points=asked)
                for logits in found.pred_masks[found.iou_scores >= _SURE].numpy():
                    masks.append(cv2.resize(logits, (side, side))[:height, :width] > 0)
        return [mask for mask in masks if SMALLEST <= mask.sum() <= mask.size / 6]


@lru_cache(maxsize=1)
def _network(name: str, size: int) -> Any:
    """With its learned positions resampled for images of another size."""
    import torch
    from transformers import SamModel

    from byheart.models.local.network import weights_of

    network = weights_of(SamModel, name, torch.float32).eval()
    encoder, prompts = network.vision_encoder, network.prompt_encoder
    cells = size // network.config.vision_config.patch_size
    positions = encoder.pos_embed.data.permute(0, 3, 1, 2)
    positions = torch.nn.functional.interpolate(positions, (cells, cells), mode="bicubic")
    encoder.pos_embed.data = positions.permute(0, 2, 3, 1)
    encoder.patch_embed.image_size = (size, size)
    prompts.image_embedding_size, prompts.input_image_size = (cells, cells), size
    network.config.prompt_encoder_config.image_embedding_size = cells
    return network
