"""Objects or polygons as closed lines."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from mpp.shapes.objects import Objects

Shapes = Objects | np.ndarray
"""The array holds shapely polygons."""

_VERTICES = 1_000_000
_MOST_VECTORS = 20_000  # Viewers of SVG and PDF stall on more.


def rings(shapes: Shapes) -> tuple[Any, np.ndarray]:
    """The (m, 2) vertices of each ring, and the index of the shape that it belongs to."""
    if isinstance(shapes, Objects):
        points = int(np.clip(_VERTICES // max(len(shapes), 1), 12, 48))
        return shapes.outlines(points), np.arange(len(shapes))
    import shapely

    parts, owners = shapely.get_parts(shapes, return_index=True)
    lines, part = shapely.get_rings(parts, return_index=True)
    ends = np.cumsum(shapely.get_num_coordinates(lines))
    return np.split(shapely.get_coordinates(lines), ends)[:-1], owners[part]


def draw(ax: Axes, shapes: Shapes, values: Any = None, **style: Any) -> PolyCollection:
    """Add outlines to `ax`, coloured by `values` if given. The more there are, the thinner."""
    lines, owners = rings(shapes)
    style.setdefault("linewidths", np.clip(25 / np.sqrt(len(lines) + 1), 0.3, 1.2))
    outlines = PolyCollection(
        lines,
        array=None if values is None else np.asarray(values)[owners],
        facecolors="none",
        rasterized=len(lines) > _MOST_VECTORS,
        **style,
    )
    ax.add_collection(outlines, autolim=False)
    return outlines
