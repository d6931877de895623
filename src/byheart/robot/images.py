"""Images as arrays of RGB, and as the data URLs that episodes and models hold."""

from base64 import b64decode, b64encode
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from byheart.errors import BadInput

Array = NDArray[Any]
LARGEST = 1024
"""The longest side of an image, in pixels."""
_PNG = "data:image/png;base64,"
_FLAT = 3
"""How far a pixel of a plain background may be from its colour."""


def decoded(url: str) -> Array:
    try:
        png = b64decode(url.removeprefix(_PNG), validate=True)
    except ValueError:
        png = b""
    if not png.startswith(b"\x89PNG"):
        raise BadInput("A robot's image must be the data URL of a PNG.")
    if max(int.from_bytes(png[16:20]), int.from_bytes(png[20:24])) > LARGEST:
        raise BadInput(f"A robot's image may be at most {LARGEST:,} pixels on a side.")
    image = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise BadInput("A robot's image is a damaged PNG.")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def encoded(image: Array) -> str:
    png = cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1]
    return _PNG + b64encode(png.tobytes()).decode()


def background(image: Array) -> Array:
    """The commonest colour."""
    pixels = image[::3, ::3].reshape(-1, 3)
    _, first, counts = np.unique(pixels @ [1 << 16, 1 << 8, 1], True, return_counts=True)
    colour: Array = pixels[first[counts.argmax()]]
    return colour


def differing(image: Array) -> Array:
    """The pixels that are not of the commonest colour."""
    differs: Array = np.abs(image.astype(np.int16) - background(image)).max(axis=2) > _FLAT
    return differs


def foreground(image: Array) -> Array:
    """What differs from a plain background, but for the margins in which there is none of that."""
    differs = differing(image)
    rows, columns = (np.flatnonzero(~differs.all(axis=axis)) for axis in (1, 0))
    within = np.zeros_like(differs)
    within[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] = True
    differs &= within
    return differs


def turn(degrees: Any) -> Array:
    """`points @ turn(degrees)` turns them clockwise, as an image is seen. It takes arrays too."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.stack([np.stack([cos, sin], -1), np.stack([-sin, cos], -1)], -2)


def wrapped(degrees: float) -> float:
    """The same turn, by the shorter way."""
    return (degrees + 180) % 360 - 180
