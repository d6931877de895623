"""The training loop: one tree of samples a step, with checkpoints to resume from."""

import hashlib
import io
import math
import os
import time
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from byheart.errors import ModelError
from byheart.models.local.chat import Sample
from byheart.models.local.tree import Tree
from byheart.weights.lora import Lora

RATE = 1e-3
_WARM_STEPS = 5
_SAVE_SECONDS = 60


class Descent:
    def __init__(self, lora: Lora, steps: Sequence[Sequence[Sample]], model_name: str) -> None:
        self._lora = lora
        self._order = steps
        self._optimizer = torch.optim.AdamW([lora.vector], weight_decay=0, fused=True)
        job = hashlib.sha256(repr((model_name, RATE, steps)).encode())
        job.update(lora.vector.detach().cpu().numpy().tobytes())
        self._job = job.hexdigest()
        self._targets = [sum(len(sample.targets) for sample in step) for step in steps]
        self._losses: list[float] = []

    def run(self, checkpoint: Path, on_step: Callable[[int, int], None]) -> list[tuple[float, int]]:
        """Take the steps that are left. Return each step's summed loss, and its targets."""
        self._resume(checkpoint)
        saved = time.monotonic()
        try:
            on_step(len(self._losses), len(self._order))
            while len(self._losses) < len(self._order):
                self._step()
                on_step(len(self._losses), len(self._order))
                if time.monotonic() - saved > _SAVE_SECONDS:
                    self._save(checkpoint)
                    saved = time.monotonic()
        except KeyboardInterrupt:
            self._save(checkpoint)
            raise
        return list(zip(self._losses, self._targets, strict=True))

    @torch.enable_grad()
    def _step(self) -> None:
        done = len(self._losses)
        loss = self._lora.loss(Tree(self._order[done]))
        self._optimizer.zero_grad()
        # By the mean length, so that a token weighs the same in a short step as in a long one.
        (loss * len(self._order) / sum(self._targets)).backward()
        if not math.isfinite(torch.nn.utils.clip_grad_norm_(self._lora.vector, 1.0)):
            raise ModelError(f"Training diverged at step {done + 1}: the gradient is not finite.")
        left = (len(self._order) - done) / max(len(self._order) - _WARM_STEPS, 1)
        self._optimizer.param_groups[0]["lr"] = RATE * min((done + 1) / _WARM_STEPS, 1, left)
        self._optimizer.step()
        self._losses.append(loss.item())

    def _save(self, checkpoint: Path) -> None:
        state = {
            "job": self._job,
            "vector": self._lora.vector.detach(),
            "optimizer": self._optimizer.state_dict(),
            "losses": self._losses,
        }
        # In memory first, since torch would hide a full disk behind an error of its own.
        torch.save(state, saved := io.BytesIO())
        partial = checkpoint.with_suffix(".partial")
        with partial.open("wb") as stream:
            stream.write(saved.getbuffer())
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(checkpoint)

    def _resume(self, checkpoint: Path) -> None:
        """A checkpoint that is damaged, or of other data or settings, is passed over."""
        if zipfile.is_zipfile(checkpoint):
            state = torch.load(checkpoint, map_location="cpu", weights_only=True)
            if state["job"] == self._job:
                self._lora.vector.data.copy_(state["vector"])
                self._optimizer.load_state_dict(state["optimizer"])
                self._losses = state["losses"]
