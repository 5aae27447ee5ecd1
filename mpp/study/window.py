"""A window on a result: hovering shows an object's numbers, and a click pins or forbids one."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from matplotlib.backend_bases import MouseButton
from matplotlib.figure import Figure
from matplotlib.widgets import Button

from mpp.core.errors import InputError
from mpp.core.words import number
from mpp.editing import edits
from mpp.figures.catalogue import facts
from mpp.figures.overlay_file import LARGEST_SIDE, image_if_any, picture_of, title_of
from mpp.plot.marks import SKY
from mpp.plot.outlines import draw
from mpp.plot.style import plain
from mpp.plot.tooltip import Tooltip
from mpp.result.pool import Edit
from mpp.result.result import Result
from mpp.runs.edit_files import edit_file

HELP = "Left click: pin an object there.   Right click: forbid it."


class ResultWindow:
    """Edits stay in the window until they are saved to `path`, so a stray click changes no file.

    `paint(result, ax=, picture=)` draws the overlay. Keep a reference while the window is open.
    """

    def __init__(
        self, figure: Figure, result: Result, paint: Callable[..., Any], path: Path
    ) -> None:
        self.result = self._saved = result
        self._paint, self._path, self._written = paint, path, path.stat().st_mtime_ns
        self._image = image_if_any(result)
        self._picture = picture_of(result, self._image)
        self._detail: Any = None
        figure.set_layout_engine("constrained", rect=(0, 0.07, 1, 0.93))
        self.ax, self._canvas = figure.add_subplot(), figure.canvas
        self._status = figure.text(0.02, 0.025, HELP, size="small")
        self._tooltip = Tooltip(figure)
        self.buttons = {
            name: Button(figure.add_axes((left, 0.012, 0.08, 0.045)), name, useblit=False)
            for name, left in (("Undo", 0.81), ("Save", 0.9))
        }
        self.buttons["Undo"].on_clicked(lambda _: self._change(edits.undo, "Undone."))
        self.buttons["Save"].on_clicked(lambda _: self._change(self._store, "Saved."))
        self._canvas.mpl_connect("motion_notify_event", self._hover)
        self._canvas.mpl_connect("button_press_event", self._click)
        self._redraw()

    def unsaved(self) -> list[str]:
        """The commands that would bring the file to what the window shows."""
        old, new = _edits(self._saved), _edits(self.result)
        kept = max(k for k in range(len(old) + 1) if old[:k] == new[:k])
        changes = ["--undo"] * (len(old) - kept)
        for edit in new[kept:]:
            point = shapely.from_wkt(edit.place)
            changes.append(f"--{edit.action}={point.x},{point.y}")
        return [shlex.join(["mpp", "edit", str(self._path), change]) for change in changes]

    def _redraw(self) -> None:
        self.ax.clear()
        self._detail = None
        self._paint(self.result, ax=self.ax, picture=self._picture)
        unsaved = " (not saved)" if self.unsaved() else ""
        self.ax.set_title(plain(title_of(self.result)) + unsaved)
        self._facts, self._tree = facts(self.result), shapely.STRtree(self.result.geometries())
        draw(self.ax, self._pinned(), edgecolors=SKY, hatch="////")
        self.ax.callbacks.connect("ylim_changed", self._sharpen)

    def _pinned(self) -> Any:
        ids = [id for edit in _edits(self.result) if edit.action == "pin" for id in edit.candidates]
        return self.result.objects[np.isin(self.result.ids, ids)]

    def _sharpen(self, _: object) -> None:
        """Show a part of a large image at full resolution, once the zoom allows it."""
        if self._detail:
            self._detail.remove()
            self._detail = None
        (left, right), (bottom, top) = self.ax.get_xlim(), self.ax.get_ylim()
        box = int(top), int(left), int(bottom - top) + 2, int(right - left) + 2
        if (
            self._image
            and self._picture.cell > 1
            and 0 < min(box[2:]) <= max(box[2:]) <= LARGEST_SIDE
        ):
            detail = self._picture.detail(self._image, box)
            self._detail = detail.draw(self.ax)

    def _row_at(self, event: Any) -> int | None:
        rows = self._tree.query(shapely.Point(event.xdata, event.ydata), "intersects")
        return min(rows, key=lambda row: self._tree.geometries[row].area, default=None)

    def _hover(self, event: Any) -> None:
        row = self._row_at(event) if event.inaxes is self.ax and not event.button else None
        columns = {} if row is None else self._facts
        lines = [f"{name}: {number(values[row])}" for name, values in columns.items()]
        self._tooltip.show(lines, event.x, event.y)

    def _click(self, event: Any) -> None:
        if event.inaxes is not self.ax or self._canvas.widgetlock.locked():  # Zooming or panning.
            return
        x, y = round(event.xdata, 1), round(event.ydata, 1)
        if event.button == MouseButton.LEFT:
            self._change(lambda result: edits.apply(result, "pin", (x, y)), "Pinned.")
        elif event.button == MouseButton.RIGHT and self._row_at(event) is not None:
            self._change(lambda result: edits.apply(result, "forbid", (x, y)), "Forbidden.")

    def _store(self, result: Result) -> Result:
        if self._path.exists() and self._path.stat().st_mtime_ns != self._written:
            raise InputError("Not saved: the file has changed since it was opened here.")
        edit_file(self._path, lambda _: result)
        self._saved, self._written = result, self._path.stat().st_mtime_ns
        return result

    def _change(self, change: Callable[[Result], Result], done: str) -> None:
        try:
            self.result, done = change(self.result), f"{done}   {HELP}"
        except InputError as error:
            done = str(error)
        view = {"xlim": self.ax.get_xlim(), "ylim": self.ax.get_ylim()}
        self._redraw()
        self.ax.set(**view)
        self._status.set_text(plain(done, 100))
        self._canvas.draw_idle()


def _edits(result: Result) -> tuple[Edit, ...]:
    return result.pool.edits if result.pool else ()
