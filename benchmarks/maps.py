"""The figures of docs/maps.md: footprints, trees, craters, and the gridding of a large scan.

    python benchmarks/maps.py DATA [--seeds 5] [--points 1e8]

DATA has the folders houses, terraces, trees, conifers and moon-craters. The scan is synthetic, and
is written to a temporary folder: 100 million points take about 1 GB.
"""

import argparse
import logging
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import laspy
import numpy as np
import pandas
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

import mpp
from mpp.io.image import open_image
from mpp.io.raster import blocks
from mpp.io.readers import list_images
from mpp.study.scoring.evaluate import pool
from mpp.study.scoring.matching import compare
from mpp.study.scoring.truth import clipped, read_truth

WITHIN = 2.0  # Metres between two apexes that match.
LARGE = 40  # Pixels across a crater.
DENSITY, STRIP = 5, 1_000_000  # Points in a m², and in a strip of the scan.


def timed(path: Path, **options: Any) -> tuple[mpp.Result, float]:
    start = time.process_time()
    return mpp.detect(path, jobs=1, **options), time.process_time() - start


def corners(polygons: np.ndarray) -> dict[str, float]:
    turns, counts = [], []
    for polygon in polygons:
        rings = shapely.get_rings(shapely.get_parts(polygon))
        edges = [np.diff(shapely.get_coordinates(ring) @ (1, 1j)) for ring in rings]
        turns += [abs(np.angle(each / np.roll(each, 1), deg=True)) for each in edges]
        counts.append(sum(map(len, edges)))
    return {"corners": np.median(counts), "square": np.mean(abs(np.concatenate(turns) - 90) <= 1)}


def outlines(folder: Path, preset: str, seed: int, split: bool = False) -> dict[str, float]:
    """With `split`, the true footprints stand in for parcels."""
    comparisons, polygons, seconds, boxes = [], [], [], preset == "trees"
    for path in list_images(folder):
        settings = {"split_by": str(path.with_suffix(".truth.geojson"))} if split else {}
        result, took = timed(path, preset=preset, seed=seed, settings=settings)
        comparisons.append(compare(result, read_truth(folder, result), boxes))
        polygons += list(result.geometries())
        seconds.append(took)
    score = pool(comparisons, 0.4 if boxes else 0.5)
    figures = {"F1": score.f1, "area IoU": score.area_iou, "found": score.predicted}
    figures |= {} if boxes else corners(np.array(polygons))
    return figures | {"valid": shapely.is_valid(polygons).mean(), "s/image": np.mean(seconds)}


def apexes(path: Path, seed: int) -> dict[str, float]:
    result, seconds = timed(path, preset="trees", seed=seed)
    found, true = result.table, pandas.read_csv(path.with_suffix(".truth.csv"))
    near = cdist(*(table[["map_x", "map_y"]] for table in (true, found))) <= WITHIN
    rows = maximum_bipartite_matching(csr_array(near), "column")
    errors = found["height"].to_numpy()[rows[rows >= 0]] - true["height"][rows >= 0]
    return {
        "F1": 2 * len(errors) / (len(found) + len(true)),
        "found": len(found),
        "height error": abs(errors).mean(),
        "within 0.5 m": (abs(errors) <= 0.5).mean(),
        "cover": found["area"].sum() / result.summary["searched_area"],
        "s/image": seconds,
    }


def craters(folder: Path, seed: int) -> dict[str, float]:
    comparisons, large, ratios, seconds = [], [], [], []
    for path in list_images(folder):
        result, took = timed(path, preset="craters", seed=seed)
        truth = read_truth(folder, result)
        comparisons.append(compare(result, truth))
        true, found = comparisons[-1].pairs()
        widths = np.sqrt(shapely.area(shapely.convex_hull(truth.geometries)) * 4 / np.pi)
        shown = clipped(result.geometries()[found], result.searched_area())
        ratios += list(np.sqrt(shapely.area(shown) / shapely.area(truth.geometries[true])))
        large += list(np.isin(np.flatnonzero(widths > LARGE), true))
        seconds.append(took)
    figures = {"F1": pool(comparisons, 0.5).f1, "large found": np.mean(large)}
    return figures | {"diameter ratio": np.median(ratios), "s/image": np.mean(seconds)}


def write_scan(path: Path, count: int) -> None:
    header, rng = laspy.LasHeader(point_format=1, version="1.2"), np.random.default_rng(0)
    side, strips = (count / DENSITY) ** 0.5, max(count // STRIP, 1)
    with laspy.open(path, "w", header=header) as file:
        for strip in range(strips):
            points = laspy.ScaleAwarePointRecord.zeros(count // strips, header=header)
            x, y = np.sort(rng.random(len(points))), (strip + rng.random(len(points))) / strips
            bare = rng.random(len(points)) < 0.3
            points.x, points.y, points.z = side * x, side * y, 200 * x + 15 * ~bare
            points.classification = np.where(bare, 2, 5)
            file.write_points(points)


def grid(path: Path) -> None:
    image = open_image(path)
    for box in blocks(image.height, image.width, 1024, 1024):
        image.read(box)
    used = resource.getrusage(resource.RUSAGE_SELF)
    print(
        f"{image.width} x {image.height} pixels of {image.scale.metres} m: "
        f"{used.ru_utime + used.ru_stime:.0f} s of CPU, {used.ru_maxrss / 1e6:.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--points", type=float, default=1e8, help="0 skips the gridding")
    arguments = parser.parse_args()
    logging.getLogger("mpp").setLevel(logging.ERROR)
    data = arguments.data
    for name, score in {
        "houses": lambda seed: outlines(data / "houses", "buildings", seed),
        "terraces": lambda seed: outlines(data / "terraces", "buildings", seed),
        "terraces, split": lambda seed: outlines(data / "terraces", "buildings", seed, True),
        "trees": lambda seed: outlines(data / "trees", "trees", seed),
        "conifers, raster": lambda seed: apexes(data / "conifers/plot.tif", seed),
        "conifers, LAZ": lambda seed: apexes(data / "conifers/plot.laz", seed),
        "craters": lambda seed: craters(data / "moon-craters", seed),
    }.items():
        score(0)  # Compiles.
        seeds = pandas.DataFrame(map(score, range(arguments.seeds)))
        means = ", ".join(f"{key} {value:.3g}" for key, value in seeds.mean().items())
        print(f"{name:17} {means}; F1 by seed {seeds['F1'].round(3).tolist()}", flush=True)
    if arguments.points:
        with tempfile.TemporaryDirectory() as folder:
            write_scan(path := Path(folder) / "scan.laz", int(arguments.points))
            alone = multiprocessing.get_context("spawn").Process(target=grid, args=(path,))
            alone.start()
            alone.join()


if __name__ == "__main__":
    main()
