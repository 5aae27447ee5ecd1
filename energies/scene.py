"""An image as the energies see it, with the maps and figures that they share."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mpp.core.errors import InputError

Value = TypeVar("Value")
BEST_RADIUS = 10.0
MOST_MAPS = 48  # A sweep over a filter's width would otherwise keep a map for every point.


@dataclass(eq=False)
class Scene:
    """A window of an image at the working scale, in which objects are bright.

    bands       channels, rows and columns, with invalid pixels filled from valid ones
    valid       which pixels hold data; None if all do
    radius      the typical radius of an object, in these pixels
    pixel_size  the side of one of these pixels in metres, if known
    samples     windows that stand for the whole image, if this is only a tile of it
    statistics  figures of the whole image, shared by all its tiles
    beneath     gives the image's own scene, if these bands are those of an evidence map
    window      top, left, height and width of where centres may lie; None for everywhere
    radii       the least and the greatest radius that the model allows
    network     the weights that `votes` reads; None for the shipped ones
    polarity    the only one that `votes` counts, if the bands were not inverted for it
    best_radius  that of the objects which the network sees best, in its own pixels
    """

    bands: np.ndarray
    valid: np.ndarray | None = None
    radius: float = 10.0
    pixel_size: float | None = None
    samples: Sequence["Scene"] = ()
    statistics: dict[tuple[Any, ...], Any] = field(default_factory=dict)
    beneath: Callable[[], "Scene"] | None = None
    window: tuple[int, int, int, int] | None = None
    radii: tuple[float, float] = (2.0, 200.0)
    network: Path | None = None
    polarity: str | None = None
    best_radius: float = BEST_RADIUS
    _maps: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False, repr=False)
    _lock: Any = field(default_factory=threading.RLock, init=False, repr=False)

    @classmethod
    def of(cls, image: "Scene | np.ndarray") -> "Scene":
        """The scene of a grey array; a scene is returned as it is."""
        if isinstance(image, Scene):
            return image
        pixels = np.asarray(image, dtype=np.float32)
        if pixels.ndim != 2 or not pixels.size or not np.isfinite(pixels).all():
            raise InputError(
                f"An energy needs a 2-D array of finite values, and got one of shape "
                f"{pixels.shape}. mpp.detect takes colour, stacks and missing values."
            )
        return cls(pixels[None])

    @property
    def shape(self) -> tuple[int, int]:
        return self.bands.shape[1], self.bands.shape[2]

    @property
    def image(self) -> "Scene":
        """The image itself, even where an evidence map is what is searched."""
        return self.beneath() if self.beneath else self

    @property
    def evidence(self) -> "Scene":
        if not self.beneath:
            raise InputError("The model reads an evidence map. Give one with --evidence.")
        return self

    @cached_property
    def grey(self) -> np.ndarray:
        return self.bands[0] if len(self.bands) == 1 else self.bands.mean(axis=0)

    def map(self, make: Callable[..., Value], *args: Any) -> Value:
        """`make(self, *args)`, computed once while it is among the maps last used."""
        key = (make, *args)
        with self._lock:
            self._maps[key] = self._maps.pop(key) if key in self._maps else make(self, *args)
            if len(self._maps) > MOST_MAPS:
                del self._maps[next(iter(self._maps))]
            return self._maps[key]

    def statistic(self, estimate: Callable[..., Value], *args: Any) -> Value:
        """`estimate(sample scenes, *args)`, computed once for the whole image."""
        key = (estimate.__module__, estimate.__qualname__, *args)
        if key not in self.statistics:
            self.statistics[key] = estimate(list(self.samples) or [self], *args)
        return self.statistics[key]
