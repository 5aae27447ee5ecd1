"""Outlines over a picture."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mpp.plot.marks import GREY, ORANGE, PALETTE, Shapes
from mpp.plot.outlines import draw
from mpp.plot.picture import Picture
from mpp.plot.scale_bar import ScaleBar
from mpp.plot.style import RAMP, axes, colour_bar, plain


def backdrop(picture: Picture, ax: Axes | None = None) -> Axes:
    """The picture in pixel coordinates, with a scale bar."""
    ax = axes(ax)
    left, top, right, bottom = picture.window
    picture.draw(ax)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect=picture.pixel_aspect)
    ax.set_xlabel("x (px)", loc="left")
    ax.set_ylabel("y (px)", loc="top")
    ax.add_artist(ScaleBar(ax, picture.scale))
    return ax


def overlay(
    picture: Picture, shapes: Shapes, values: Any = None, label: str = "", ax: Axes | None = None
) -> Axes:
    """Outlines coloured by `values`, numbers or names, which `label` describes."""
    values = np.asarray(values if values is not None and len(shapes) else [])
    if values.dtype.kind not in "fiu":
        names = np.unique(values)
        return layers(picture, {f"{name}": shapes[values == name] for name in names}, label, ax)
    ax, known = backdrop(picture, ax), np.isfinite(values)
    if not known.any():
        draw(ax, shapes, edgecolors=ORANGE, cased=picture.colour)
        return ax
    ramp = RAMP.with_extremes(bad=GREY)
    colour_bar(ax, draw(ax, shapes, values, cmap=ramp, cased=picture.colour), label)
    return ax


def heat_overlay(
    picture: Picture, heat: np.ndarray, label: str, shapes: Shapes, ax: Axes | None = None
) -> Axes:
    """Outlines over a map of values from 0 to 1, which covers the picture's window."""
    ax = backdrop(picture, ax)
    style: dict[str, Any] = {"cmap": "cividis", "vmin": 0, "vmax": 1, "aspect": ax.get_aspect()}
    colour_bar(ax, ax.imshow(heat, extent=picture.extent, **style), label)
    draw(ax, shapes, edgecolors="white", alpha=0.6)
    return ax


def layers(
    picture: Picture,
    sets: Mapping[str, Shapes],
    label: str = "",
    ax: Axes | None = None,
    colours: tuple[str, ...] = PALETTE,
) -> Axes:
    """Several sets of outlines, each in a colour of its own, with a legend."""
    ax, keys = backdrop(picture, ax), []
    for k, (name, shapes) in enumerate(sets.items()):
        colour = colours[k % len(colours)]
        draw(ax, shapes, edgecolors=colour, cased=picture.colour)
        keys.append(Line2D([], [], color=colour, label=f" {plain(name, 24)} ({len(shapes):,})"))
    if len(keys) <= len(colours):  # With more, a colour would stand for several sets.
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        ax.legend(handles=keys, title=plain(label), **place)
    return ax
