"""What `detect`, `simulate` and `load` hand to a user.

Writers, plots and edits are imported when they are first used: each takes long to load.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mpp.detector.results.detections import Detections
from mpp.detector.results.result_file import read_result
from mpp.detector.results.summary import summarise


class Result(Detections):
    """Detections, with the ways to save, plot and edit them."""

    @classmethod
    def of(cls, detections: Detections) -> Result:
        if isinstance(detections, Result):
            return detections
        result = cls.__new__(cls)
        vars(result).update(vars(detections))  # With what has been measured already.
        return result

    @property
    def summary(self) -> dict[str, Any]:
        """The count, density and sizes, as in summary.csv."""
        return summarise(self)

    def save(self, path: str | Path) -> None:
        """Write one file, in the format that the end of its name stands for."""
        from mpp.detector.results.outputs import save

        save(self, Path(path))

    def plot(self, kind: str = "overlay", ax: Any = None, **options: Any) -> Any:
        """Draw the outlines over the image, or another kind of figure, and return the Axes."""
        from mpp.detector.views.figures import plot

        return plot(self, kind, ax, **options)

    def _repr_html_(self) -> str:
        from mpp.detector.views.figures import notebook_html

        return notebook_html(self)

    def pin(self, *place: Any) -> Result:
        """A new result with an object at `x, y`, or with those in a box or polygon made certain."""
        from mpp.detector.editing import edits

        return Result.of(edits.apply(self, "pin", place[0] if len(place) == 1 else place))

    def forbid(self, *place: Any) -> Result:
        """A new result with no object at `x, y`, or in a box or polygon."""
        from mpp.detector.editing import edits

        return Result.of(edits.apply(self, "forbid", place[0] if len(place) == 1 else place))

    def undo(self) -> Result:
        """A new result without the last edit."""
        from mpp.detector.editing import edits

        return Result.of(edits.undo(self))


def load(path: str | Path) -> Result:
    """Read a result file. The image is not opened until its pixels are needed."""
    return Result.of(read_result(path))
