"""A scale bar that follows the zoom."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.offsetbox import AnchoredOffsetbox, AuxTransformBox, HPacker, TextArea
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter

from mpp.io.scale import Scale
from mpp.io.units import METRES
from mpp.plot.style import unit_label

_TICK_POINTS = 18


def bar_length(scale: Scale, pixels: float) -> tuple[float, str]:
    """A round length of at most `pixels` along x: in pixels, and in words."""
    per_pixel = float(np.linalg.norm(scale.matrix[:, 0])) * METRES.get(scale.unit, 1)
    power = 10.0 ** math.floor(math.log10(pixels * per_pixel))
    length = power * max(step for step in (1, 2, 5) if step < 1.001 * pixels * per_pixel / power)
    if scale.unit in METRES:
        return length / per_pixel, EngFormatter("m").format_data(length)
    return length / per_pixel, f"{length:,g} {unit_label(scale.unit)}"


class ScaleBar(AnchoredOffsetbox):
    """It hangs under the right corner of the axes, where it hides no object."""

    def __init__(self, ax: Axes, scale: Scale) -> None:
        self._ax, self._scale = ax, scale
        self._bar = Rectangle((0, 0), 1, 0, edgecolor="black", linewidth=2.5)
        self._words = TextArea("", textprops={"size": "small"})
        holder = AuxTransformBox(ax.transData)
        holder.add_artist(self._bar)
        row = HPacker(children=[self._words, holder], align="center", sep=5)
        super().__init__("upper right", child=row, pad=0.4, borderpad=0, frameon=False)
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        pixels, words = bar_length(self._scale, np.ptp(self._ax.get_xlim()) / 4)
        self._bar.set_width(pixels)
        self._words.set_text(words)
        under_ticks: Any = renderer.points_to_pixels(_TICK_POINTS) if self._ax.axison else 0
        self.set_bbox_to_anchor(self._ax.bbox.translated(0, -self._ax.bbox.height - under_ticks))
        super().draw(renderer)
