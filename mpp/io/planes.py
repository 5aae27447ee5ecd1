"""Which plane of a stack a shape was drawn on."""

from typing import Protocol

import numpy as np


class Located(Protocol):
    """An image, or what a result remembers of one."""

    @property
    def plane(self) -> int: ...
    @property
    def planes(self) -> int: ...
    @property
    def position(self) -> dict[str, int]: ...
    @property
    def project(self) -> str | None: ...


def depth_and_time(image: Located) -> tuple[int, int]:
    """From 1, or 0 if the image has no such axis. QuPath takes unnamed planes for times."""
    position = image.position
    unnamed = image.planes > 1 and not position and not image.project
    return position.get("Z", 0), image.plane if unnamed else position.get("T", 0)


def lies_on(places: np.ndarray, image: Located) -> np.ndarray:
    """Which of the (n, 2) depths and times are those of `image`. 0 stands for any."""
    here = np.array(depth_and_time(image))
    if not image.project and not here.all():  # Programs disagree on what a lone axis is.
        places, here = places.max(axis=1, keepdims=True), here.max(keepdims=True)
    return ((places == here) | (places == 0) | (here == 0)).all(axis=1)
