"""The simulator's process: one JSON request to a line in, one reply to a line out.

VIMA-Bench prints from C, leaves temporary files, and works only as a process's first physics
client, so it is kept apart. Nothing that is privileged leaves here, but for the oracle's moves.
"""

import json
import math
import os
import re
import sys
from base64 import b64encode
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import numpy as np

PIXELS_PER_METRE = 251
CENTRE = (127.5, 63.5)
"""The pixel at which the top camera sees x = 0.5, y = 0."""
RESEEDS = 20


def pixel_of(position: Any) -> list[float]:
    x, y = map(float, position)
    pixel = CENTRE[0] + y * PIXELS_PER_METRE, CENTRE[1] + (x - 0.5) * PIXELS_PER_METRE
    return [round(value, 1) for value in pixel]


def position_of(pixel: list[float]) -> list[float]:
    across, down = ((at - mid) / PIXELS_PER_METRE for at, mid in zip(pixel, CENTRE, strict=True))
    return [0.5 + down, across]


def move_of(action: dict[str, Any]) -> dict[str, Any]:
    """One of the benchmark's actions, as the arguments of `move`."""
    *_, z, w = action["pose1_rotation"]
    degrees = (180 - math.degrees(2 * math.atan2(z, w))) % 360 - 180
    pick, place = (pixel_of(action[f"pose{n}_position"]) for n in (0, 1))
    return {"pick": pick, "place": place, "degrees": round(degrees, 1)}


def numbered(prompt: str) -> tuple[str, list[str]]:
    """The prompt without its placeholders' names, which tell their roles, and those names."""
    names = list(dict.fromkeys(re.findall(r"\{(\w+)\}", prompt)))
    return re.sub(r"\{(\w+)\}", lambda found: f"{{{names.index(found[1]) + 1}}}", prompt), names


class Bench:
    def __init__(self) -> None:
        self._vima = _imported()
        self._env: Any = None
        self._steps, self._taught = 0, False

    def reset(self, name: str, partition: str, seed: int) -> dict[str, Any]:
        specs = self._vima.PARTITION_TO_SPECS
        given = (specs["train"] if partition == "train" else specs["test"][partition])[name]
        settings = (given or {}) | {"obs_img_views": ["top"]}
        for again in range(RESEEDS):
            if self._env:
                self._env.close()
            self._env = self._vima.make(
                name, task_kwargs=settings, modalities=["rgb"], seed=seed + (again << 40)
            )
            try:
                seen = self._env.reset()
            except ValueError, TypeError:  # It found no room for an object.
                continue
            self._steps, self._taught = 0, False
            instruction, names = numbered(self._env.prompt)
            pictures = [_url(self._env.prompt_assets[name]) for name in names]
            return {"instruction": instruction, "pictures": pictures, "table": _url(seen)}
        raise RuntimeError(f"{name} could not be laid out with {RESEEDS} seeds")

    def move(self, pick: list[float], place: list[float], degrees: float) -> dict[str, Any]:
        half = -math.radians(degrees) / 2
        action = {
            "pose0_position": position_of(pick),
            "pose0_rotation": [0, 0, 0, 1],
            "pose1_position": position_of(place),
            "pose1_rotation": [0, 0, math.sin(half), math.cos(half)],
        }
        space = self._env.action_space
        bounded = {
            name: np.clip(np.array(value, np.float32), space[name].low, space[name].high)
            for name, value in action.items()
        }
        seen, _, done, info = self._env.step(bounded, skip_oracle=not self._taught)
        self._steps += 1
        done = done or self._steps >= self._env.task.oracle_max_steps
        return {"table": _url(seen), "success": bool(info["success"]), "done": bool(done)}

    def oracle(self) -> dict[str, Any] | None:
        self._taught = True  # The oracle has goals of its own, such as clearing the way.
        task = self._env.task
        action = task.oracle(self._env).act(None) if task.goals else None
        return move_of(action) if action else None


def _imported() -> Any:
    """VIMA-Bench, with libraries that act as it expects. No other code runs in this process."""
    resources: Any = import_module("importlib_resources")
    files = resources.files
    # It opens its folders by `with`, which a path does not allow.
    resources.files = lambda package: nullcontext(files(package))
    vima = import_module("vima_bench")
    bullet: Any = import_module("pybullet")
    photograph = bullet.getCameraImage

    def in_arrays(*given: Any, **named: Any) -> tuple[Any, ...]:
        """A pybullet that pip has compiled gives tuples."""
        width, height, *images = photograph(*given, **named)
        kinds = np.uint8, np.float32, np.int32
        return width, height, *map(np.asarray, images, kinds, strict=True)

    bullet.getCameraImage = in_arrays
    return vima


def _url(seen: dict[str, Any]) -> str:
    image = seen["rgb"]["top"].transpose(1, 2, 0)[..., ::-1]
    png = import_module("cv2").imencode(".png", image)[1]
    return f"data:image/png;base64,{b64encode(png).decode()}"


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    bench = Bench()
    for line in sys.stdin:
        method, arguments = json.loads(line)
        print(json.dumps(getattr(bench, method)(**arguments)), file=replies, flush=True)


if __name__ == "__main__":
    serve()
