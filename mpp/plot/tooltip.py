"""Text beside the pointer."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from mpp.plot.style import plain

_GAP = 18  # Pixels from the pointer.


class Tooltip:
    """It is painted over a copy of the figure, since many outlines are slow to draw again."""

    def __init__(self, figure: Figure) -> None:
        self._figure = figure
        self._canvas: Any = figure.canvas
        self._behind = None
        look: dict[str, Any] = {"color": "white", "size": "small", "multialignment": "left"}
        look["bbox"] = {"facecolor": "black", "alpha": 0.85, "boxstyle": "round"}
        self.text = figure.text(0, 0, "", transform=None, animated=True, in_layout=False, **look)
        self._canvas.mpl_connect("draw_event", self._remember)

    def show(self, lines: Sequence[str], x: float, y: float) -> None:
        """Show `lines` at a pixel of the canvas, on its roomier side. No lines, no tooltip."""
        if self._behind is None or not (lines or self.text.get_text()):
            return
        right, up = x < self._figure.bbox.width / 2, y < self._figure.bbox.height / 2
        self.text.set(
            text="\n".join(map(plain, lines)),
            position=(x + (_GAP if right else -_GAP), y + (_GAP if up else -_GAP)),
            horizontalalignment="left" if right else "right",
            verticalalignment="bottom" if up else "top",
        )
        self._canvas.restore_region(self._behind)
        self._figure.draw_artist(self.text)
        self._canvas.blit()

    def _remember(self, _: object) -> None:
        self.text.set_text("")
        if not self._canvas.is_saving():
            self._behind = self._canvas.copy_from_bbox(self._figure.bbox)
