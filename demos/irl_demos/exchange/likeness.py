"""Whether an observation in a file is one that the world gave, allowing for how it was stored."""

import io
from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import Image

from irl_demos.exchange.parts import parts_of
from irl_demos.replay import gaps, rounding
from irl_envs.arrays import Array
from irl_envs.world import World

JPEG_PASSES = 4  # Minari compresses pictures again whenever it combines or extends datasets
JPEG_SLACK = 8  # of 255, for other builds of the JPEG library


class Likeness:
    def __init__(self, world: World) -> None:
        self._rounding = rounding(world)
        self._pictures, first = [], 0
        for _, space in parts_of(world):
            last = first + spaces.flatdim(space)
            if _is_picture(space):
                self._pictures.append((slice(first, last), space.shape))
            first = last

    def difference(self, given: Array, stored: Array) -> int | None:
        """The first entry in which the two differ, if they do."""
        if given.tobytes() == stored.tobytes() and given.dtype == stored.dtype:
            return None
        allowed = self._rounding
        if stored.dtype.kind == "f":  # large numbers lose more in a narrow type
            allowed = allowed + np.finfo(stored.dtype).eps * np.abs(stored.ravel())
        differing = gaps(given, stored) > allowed
        for entries, shape in self._pictures:
            picture = given.ravel()[entries].reshape(shape).astype(np.uint8)
            for _ in range(JPEG_PASSES):
                if differing[entries].any():
                    picture = _through_jpeg(picture)
                    if gaps(picture, stored.ravel()[entries]).max() <= JPEG_SLACK:
                        differing[entries] = False
        return int(differing.argmax()) if differing.any() else None


def _is_picture(space: Any) -> bool:
    """Whether Minari, by default, stores it as a JPEG."""
    if not isinstance(space, spaces.Box) or space.dtype != np.uint8 or len(space.shape) < 2:
        return False
    return min(space.shape[:2]) >= 32 and space.shape[2:] in ((), (3,))


def _through_jpeg(picture: Array) -> Array:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG")
    return np.asarray(Image.open(file))
