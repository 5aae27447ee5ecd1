"""A result against the truth, as a picture."""

from pathlib import Path

import numpy as np
import shapely
from matplotlib.axes import Axes

from mpp.figures.overlay_file import image_if_any, name_of, picture_of
from mpp.plot.marks import SKY, VERMILION, YELLOW
from mpp.plot.overlay import layers
from mpp.plot.style import plain
from mpp.result.result import Result
from mpp.study.scoring.evaluate import pool
from mpp.study.scoring.matching import compare
from mpp.study.scoring.truth import read_truth


def plot_errors(result: Result, truth: str | Path, ax: Axes | None = None) -> Axes:
    """Hits, missed true objects and false ones over the image, matched as by `evaluate`."""
    true = read_truth(truth, result)
    comparison = compare(result, true)
    matched, hits = comparison.pairs()
    found, missed = result.geometries(), np.delete(true.geometries, matched)
    if true.points:
        missed = shapely.buffer(missed, max(result.origin.height, result.origin.width) / 200)
    sets = {"hit": found[hits], "missed": missed, "false": np.delete(found, hits)}
    picture = picture_of(result, image_if_any(result))
    score = f"F1 {pool([comparison]).f1:.3f}"
    ax = layers(picture, sets, score, ax, colours=(SKY, YELLOW, VERMILION))
    ax.set_title(plain(name_of(result)))
    return ax
