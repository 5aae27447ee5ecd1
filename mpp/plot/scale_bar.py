"""A scale bar that follows the zoom."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.offsetbox import AnchoredOffsetbox, AuxTransformBox, HPacker, TextArea
from matplotlib.patches import Rectangle

from mpp.io.scale import Scale
from mpp.plot.marks import bar_length

_TICK_POINTS = 18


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
