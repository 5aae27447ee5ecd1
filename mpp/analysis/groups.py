"""groups.csv. The image is the replicate, since the objects of one image share its accidents."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from mpp.io.tables import Columns

LEVEL = 0.95
OF_IMAGES = re.compile(r"count|count_per_parent|density|d50|percent_.*")
SIGNED = re.compile(r"(intensity_mean|ring_ratio)(_.*)?")
OF_OBJECTS = re.compile(f"area|{SIGNED.pattern}")
OF_SECTIONS = ("density", "d50", "area")

Row = dict[str, Any]


class Replicate(NamedTuple):
    """An image, with its conditions by name. `values` are the mean over its planes."""

    group: dict[str, str]
    folder: str
    well: str
    objects: int
    values: dict[str, float]


def digest(summary: Row, objects: Columns) -> dict[str, float]:
    """An image's own figures, and the means over its objects."""
    values = {name: float(summary[name]) for name in filter(OF_IMAGES.fullmatch, summary)}
    return values | {name: mean(objects[name]) for name in filter(OF_OBJECTS.fullmatch, objects)}


def body_digest(bodies: Columns, classes: Iterable[str]) -> dict[str, float]:
    """Likewise for the 3-D objects of a stack."""
    if not bodies:
        return {}
    shares = {f"percent_{name}": 100 * mean(bodies[name]) for name in classes if name in bodies}
    means = {name: mean(bodies[name]) for name in ("volume", *filter(SIGNED.fullmatch, bodies))}
    return {"count": len(bodies["track"]), **shares, **means}


def track_digest(tracks: Columns) -> dict[str, float]:
    means = {name: mean(tracks[name]) for name in ("volume", "speed") if name in tracks}
    return {"tracks": len(tracks["track"]), **means} if tracks else {}


def averaged(digests: list[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for each in digests for name in each)
    return {name: mean(each[name] for each in digests if name in each) for name in names}


def replicate_figures(
    planes: list[dict[str, float]], stacks: list[dict[str, float]]
) -> tuple[int, dict[str, float]]:
    """The objects of a series, and its values. 3-D objects take the place of their sections."""
    values = averaged(planes) | averaged(stacks)
    if bodies := [stack for stack in stacks if "count" in stack]:
        values = {name: value for name, value in values.items() if name not in OF_SECTIONS}
    return sum(int(each["count"]) for each in bodies or planes), values


def mean(values: Iterable[float]) -> float:
    known = _known(values)
    return float(known.mean()) if len(known) else math.nan


def interval(name: str, images: Iterable[Replicate]) -> tuple[float, float, float, float]:
    """A measure's mean, its standard deviation, and Student's interval for the mean.

    The interval is cut to the values that the measure can take, which loses it no coverage.
    """
    from scipy.special import stdtrit

    if len(known := _known(image.values.get(name, math.nan) for image in images)) < 2:
        return mean(known), math.nan, math.nan, math.nan
    middle, deviation = float(known.mean()), float(known.std(ddof=1))
    half = float(stdtrit(len(known) - 1, (1 + LEVEL) / 2)) * deviation / math.sqrt(len(known))
    least = -math.inf if SIGNED.fullmatch(name) else 0.0
    most = 100.0 if name.startswith("percent_") else math.inf
    return middle, deviation, max(middle - half, least), min(middle + half, most)


def by_group(images: Iterable[Replicate]) -> dict[str, list[Replicate]]:
    groups = defaultdict(list)
    for image in images:
        groups[label(image.group)].append(image)
    return groups


def label(group: dict[str, str]) -> str:
    return ", ".join(group.values())


def measures(images: Iterable[Replicate]) -> list[str]:
    return list(dict.fromkeys(name for image in images for name in image.values))


def group_table(images: list[Replicate], unit: str | None) -> Columns:
    rows, names = [], measures(images)
    for members in by_group(images).values():
        row: Row = members[0].group | {"images": len(members)}
        row |= {"objects": sum(image.objects for image in members), "unit": unit}
        for name in names:
            figures = interval(name, members)
            row |= zip(
                (f"{name}_{end}" for end in ("mean", "sd", "low", "high")), figures, strict=True
            )
        rows.append(row)
    return {name: [row[name] for row in rows] for name in rows[0]} if rows else {"images": []}


def _known(values: Any) -> np.ndarray:
    numbers = np.asarray(values if isinstance(values, np.ndarray) else list(values), float)
    return numbers[np.isfinite(numbers)]
