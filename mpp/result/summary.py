"""Figures for a whole image, and for each region of its mask."""

from typing import Any

import numpy as np

from mpp.result.result import Result

SUMMARY, OBJECTS, REGIONS = BATCH_TABLES = ("summary.csv", "objects.csv", "regions.csv")
PERCENTILES = (10, 50, 90)


def size_statistics(diameters: np.ndarray) -> dict[str, float]:
    """Mean, standard deviation, and D10, D50 and D90 by number and by the volume of spheres."""
    names = [f"d{percent}{by}" for by in ("", "_volume") for percent in PERCENTILES]
    if not len(diameters):
        return dict.fromkeys(["diameter_mean", "diameter_sd", *names], np.nan)
    by_number = np.percentile(diameters, PERCENTILES)
    by_volume = np.percentile(diameters, PERCENTILES, weights=diameters**3, method="inverted_cdf")
    return {
        "diameter_mean": float(diameters.mean()),
        "diameter_sd": float(diameters.std(ddof=1)) if len(diameters) > 1 else np.nan,
        **dict(zip(names, [*by_number.tolist(), *by_volume.tolist()], strict=True)),
    }


def summarise(result: Result) -> dict[str, Any]:
    """A result's row of summary.csv."""
    table, scale, area = result.measurements, result.origin.scale, result.measured.searched.area
    row: dict[str, Any] = {"count": len(result)}
    if interval := result.count_interval:
        row["count_low"], row["count_high"] = interval
    if result.origin.checksum:
        row["doubtful"] = result.doubtful
    else:  # A study of a simulation compares its seeds.
        row |= {"seed": result.seed, "energy": result.run.get("energy")}
    row |= {"unit": scale.unit, "pixel_size": scale.size, **_density(len(result), area)}
    if "pixels" in table:
        covered = table["pixels"] @ np.linalg.det(scale.matrices(result.layout.centres))
        row["covered_fraction"] = float(covered / area) if area else np.nan
    return row | size_statistics(table["equivalent_diameter_area"])


def summarise_regions(result: Result) -> list[dict[str, Any]]:
    """A row for each polygon of the mask, over the objects whose centre it holds."""
    regions = result.origin.regions()
    if regions is None:
        return []
    diameters = result.measurements["equivalent_diameter_area"]
    members = regions.members(result.layout.centres)
    return [
        {"region": name, "count": len(rows), "unit": result.origin.scale.unit}
        | _density(len(rows), area)
        | size_statistics(diameters[rows])
        for name, rows, area in zip(
            regions.names, members, result.measured.searched.regions, strict=True
        )
    ]


def _density(count: int, area: float) -> dict[str, float]:
    return {"searched_area": area, "density": count / area if area else np.nan}
