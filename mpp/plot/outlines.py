"""Objects or polygons as closed lines."""

from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PolyCollection
from matplotlib.patheffects import withStroke

from mpp.plot.marks import Shapes, rings

_MOST_VECTORS = 20_000  # Viewers of SVG and PDF stall on more.
_MOST_CASED = 3_000  # Each is then drawn by itself, in Python.


class Outlines(PolyCollection):
    """Closed lines that get thinner as the objects get smaller on the screen.

    If `cased`, they have dark edges, so as to show on any colour.
    """

    def __init__(
        self, lines: Any, values: np.ndarray | None, cased: bool = False, **style: Any
    ) -> None:
        self._cased = cased and len(lines) <= _MOST_CASED
        widths = [np.ptp(line[:, 0]) for line in lines[:: len(lines) // 100 + 1]]
        self._typical_width = np.median(widths or 0)
        many = len(lines) > _MOST_VECTORS
        if many and values is None and isinstance(lines, np.ndarray):
            lines, style["closed"] = _joined(lines), False
        super().__init__(lines, array=values, facecolors="none", rasterized=many, **style)
        self.set_in_layout(False)

    @allow_rasterization
    def draw(self, renderer: RendererBase) -> None:
        pixels = self._typical_width * abs(self.get_transform().get_matrix()[0, 0])
        width = np.clip(pixels / renderer.points_to_pixels(10), 0.4, 1.3)
        self.set_linewidth(width)
        if self._cased:
            self.set_path_effects([withStroke(linewidth=2.3 * width, foreground="black")])
        super().draw(renderer)


def draw(ax: Axes, shapes: Shapes, values: Any = None, **style: Any) -> Outlines:
    """Add outlines to `ax`, coloured by `values` if given."""
    lines, owners = rings(shapes)
    outlines = Outlines(lines, None if values is None else values[owners], **style)
    ax.add_collection(outlines, autolim=False)
    return outlines


def _joined(lines: np.ndarray) -> list[np.ndarray]:
    """A thousand rings to a line, with gaps between them: each line costs matplotlib 2 kB."""
    closed = np.concatenate([lines, lines[:, :1], np.full_like(lines[:, :1], np.nan)], axis=1)
    return [part.reshape(-1, 2) for part in np.array_split(closed, len(lines) // 1000)]
