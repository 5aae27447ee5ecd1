"""Figures for a whole image, and for each region of its mask."""

from typing import Any

import numpy as np

from mpp.result.border import WEIGHT
from mpp.result.dimensions import DIAMETER
from mpp.result.result import Result

SUMMARY, OBJECTS, REGIONS = "summary.csv", "objects.csv", "regions.csv"
PARENTS, GROUPS, TRACKS = "parents.csv", "groups.csv", "tracks.csv"
BATCH_TABLES = SUMMARY, OBJECTS, REGIONS, PARENTS, GROUPS, TRACKS
PERCENTILES = (10, 50, 90)


def size_statistics(diameters: np.ndarray, weights: np.ndarray | None = None) -> dict[str, float]:
    """Mean, standard deviation, and D10, D50 and D90 by number and by the volume of spheres."""
    names = [f"d{percent}{by}" for by in ("", "_volume") for percent in PERCENTILES]
    if not len(diameters):
        return dict.fromkeys(["diameter_mean", "diameter_sd", *names], np.nan)
    order = np.argsort(diameters, kind="stable")
    diameters, weights = (
        diameters[order],
        np.ones(len(order)) if weights is None else weights[order],
    )
    ranks = np.cumsum(weights) - (weights + weights[0]) / 2  # Unweighted, as in np.percentile.
    by_number = np.interp(np.multiply(PERCENTILES, ranks[-1] / 100), ranks, diameters)
    by_volume = np.percentile(
        diameters, PERCENTILES, weights=weights * diameters**3, method="inverted_cdf"
    )
    variance = np.cov(diameters, aweights=weights) if len(diameters) > 1 else np.nan
    return {
        "diameter_mean": float(np.average(diameters, weights=weights)),
        "diameter_sd": float(np.sqrt(variance)),
        **dict(zip(names, [*by_number.tolist(), *by_volume.tolist()], strict=True)),
    }


def summarise(result: Result) -> dict[str, Any]:
    """A result's row of summary.csv."""
    table, scale, area = result.measurements, result.origin.scale, result.measured.searched.area
    row: dict[str, Any] = {"count": len(result)}
    if interval := result.count_interval:
        row["count_low"], row["count_high"] = interval
    if result.choices.filters:
        row["excluded"] = result.excluded_count
    row |= _classes(result, slice(None))
    if result.origin.checksum:
        row["doubtful"] = result.doubtful
    else:  # A study of a simulation compares its seeds.
        row |= {"seed": result.seed, "energy": result.run.get("energy")}
    row |= {"unit": scale.unit, "pixel_size": scale.size, **_density(len(result), area)}
    if "pixels" in table:
        covered = table["pixels"] @ np.linalg.det(scale.matrices(result.layout.centres))
        row["covered_fraction"] = float(covered / area) if area else np.nan
    return row | _sizes(result, slice(None))


def summarise_regions(result: Result) -> list[dict[str, Any]]:
    """A row for each polygon of the mask, over the objects whose centre it holds."""
    regions = result.origin.regions()
    if regions is None:
        return []
    members = regions.members(result.layout.centres)
    return [
        {"region": name, "count": len(rows)}
        | _classes(result, rows)
        | {"unit": result.origin.scale.unit}
        | _density(len(rows), area)
        | _sizes(result, rows)
        for name, rows, area in zip(
            regions.names, members, result.measured.searched.regions, strict=True
        )
    ]


def _classes(result: Result, rows: Any) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name in result.choices.classes:
        flags = result.measurements[name][rows]
        row[f"count_{name}"] = int(flags.sum())
        row[f"percent_{name}"] = float(100 * flags.mean()) if len(flags) else np.nan
    return row


def _sizes(result: Result, rows: Any) -> dict[str, float]:
    table = result.measurements
    weights = table[WEIGHT][rows] if WEIGHT in table else None
    return size_statistics(table[DIAMETER][rows], weights)


def _density(count: int, area: float) -> dict[str, float]:
    return {"searched_area": area, "density": count / area if area else np.nan}
