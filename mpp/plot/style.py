"""What all figures share: colours, labels, and where a figure goes."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from mpp.core.errors import InputError
from mpp.core.words import shortened
from mpp.io.atomic import atomic
from mpp.plot.marks import GREY

FORMATS = (".png", ".svg", ".pdf")

# Without its darkest and palest ends, plasma shows on black and on white images alike.
RAMP = ListedColormap(colormaps["plasma"](np.linspace(0.3, 0.95, 256)))


def own_style() -> AbstractContextManager[None]:
    """Within it, figures do not depend on the user's matplotlibrc, and their text stays text."""
    vectors = {"svg.fonttype": "none", "svg.hashsalt": "mpp", "pdf.fonttype": 42}
    return style.context(["default", vectors])


def axes(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained").add_subplot()


def save(figure: Figure, path: str | Path, **options: Any) -> None:
    """Write a figure in the format that the file's name stands for."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"{path} names no format for a figure. End it in {', '.join(FORMATS)}.")
    if suffix == ".png":
        options["pil_kwargs"] = {"compress_level": 1}  # Noise hardly packs, however long one tries.
    else:  # With no date, the same figure gives the same bytes.
        options["metadata"] = {"Date" if suffix == ".svg" else "CreationDate": None}
    with atomic(path) as draft:
        figure.savefig(draft, **options)


def plain(text: object, limit: int = 60) -> str:
    """A user's text as a label: short enough to fit, and never read as a formula."""
    return shortened(text, limit).replace("$", r"\$")


def colour_bar(ax: Axes, coloured: ScalarMappable, label: str) -> None:
    """A colour bar that is as high as `ax`."""
    ax.figure.colorbar(coloured, ax.inset_axes((1.03, 0, 0.035, 1)), label=plain(label))


def say(ax: Axes, message: str) -> Axes:
    """Explain why there is nothing to draw."""
    ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", va="center", color=GREY)
    ax.set(xticks=[], yticks=[])
    return ax
