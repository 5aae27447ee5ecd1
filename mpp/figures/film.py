"""The annealing of one image as a short film."""

from pathlib import Path

import numpy as np

from mpp.core.words import counted
from mpp.figures.overlay_file import picture_of, shapes_of
from mpp.pipeline import Snapshot
from mpp.plot.animation import write_gif
from mpp.plot.marks import ORANGE, Shapes
from mpp.plot.snapshot import snapshot
from mpp.result.result import Result

FRAMES = 50
SIDE = 640


class Film:
    """An observer for `detect` that keeps up to `FRAMES` moments, more of them early in the run."""

    def __init__(self) -> None:
        self._moments: dict[int, Snapshot] = {}

    def __call__(self, moment: Snapshot) -> None:
        self._moments.setdefault(int(FRAMES * np.sqrt(moment.steps / moment.planned)), moment)

    def save(self, path: str | Path, result: Result) -> None:
        """Write a GIF that ends on `result`."""
        picture = picture_of(result, result.open_image(), SIDE)
        scenes: list[tuple[Shapes, str]] = [
            (m.objects, f"step {m.steps:,}, T = {m.temperature:.2g}: {counted(len(m.objects))}")
            for m in self._moments.values()
        ]
        scenes.append((shapes_of(result), f"result: {counted(len(result))}"))
        write_gif(
            path, [snapshot(picture, {ORANGE: shapes}, title, SIDE) for shapes, title in scenes]
        )
