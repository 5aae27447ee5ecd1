"""Memory, time, seams and repeatability of `mpp detect` on a synthetic tiled GeoTIFF.

    python benchmarks/large_image.py --side 20000 --jobs 1 2 --dask

The image has a disc of diameter 20 for every 2,000 pixels. Times per megapixel are those of the
whole process, less the start-up, which is measured on a tiny image. Other options are passed on
to `mpp detect`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from scipy.spatial import KDTree

import mpp
from mpp import load
from mpp.editing.reopen import maps_of
from mpp.selection.tiles import plan_tiles

PITCH, JITTER, RADIUS, BLOCK = 44.7, 11, 10, 512
SMALL_SIDE = 2000


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    result: Path


def write_image(path: Path, side: int) -> np.ndarray:
    """Write the image by blocks, and return the centres of its discs."""
    generator = np.random.default_rng(0)
    ticks = np.arange(PITCH / 2, side - PITCH / 2, PITCH)
    centres = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    centres += generator.uniform(-JITTER, JITTER, centres.shape)
    layout = {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK, "compress": "deflate"}
    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(1, 0, 500_000, 0, -1, 5_400_000)}
    with (
        rasterio.Env(GDAL_CACHEMAX=32),
        rasterio.open(path, "w", "GTiff", side, side, 1, dtype="uint16", **layout, **place) as file,
    ):
        for _, window in file.block_windows():
            cover = _cover(centres - (window.col_off, window.row_off), window.height, window.width)
            values = 100 + 900 * cover + generator.normal(0, 5, cover.shape)
            file.write(values.round().astype(np.uint16), 1, window=window)
    return centres


def _cover(centres: np.ndarray, height: int, width: int) -> np.ndarray:
    cover = np.zeros((height, width))
    for x, y in centres[(abs(centres - BLOCK / 2) < BLOCK / 2 + RADIUS + 1).all(axis=1)]:
        rows = np.arange(max(int(y) - RADIUS - 1, 0), min(int(y) + RADIUS + 2, height))[:, None]
        columns = np.arange(max(int(x) - RADIUS - 1, 0), min(int(x) + RADIUS + 2, width))
        cover[rows, columns] += np.clip(RADIUS + 0.5 - np.hypot(columns - x, rows - y), 0, 1)
    return cover


def detect(image: Path, *options: str) -> Usage:
    output = Path(tempfile.mkdtemp(dir=image.parent))
    command = [Path(sys.executable).with_name("mpp"), "detect", image, "-o", output, "--quiet"]
    started = time.perf_counter()
    child = subprocess.Popen([*command, *options])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("mpp detect failed")
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return Usage(wall, cpu, usage.ru_maxrss / 1024, output / f"{image.stem}.mpp.json")


def detect_on_dask(image: Path, *settings: str) -> Usage:
    """On two workers, one of which is killed once a few tiles are done."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:

        def kill_midway() -> None:
            while sum(p.states["forgotten"] for p in cluster.scheduler.task_prefixes.values()) < 2:
                time.sleep(0.1)
            os.kill(cluster.workers[0].pid, 9)
            print("  killed a worker")

        threading.Thread(target=kill_midway, daemon=True).start()
        return detect(image, *settings, "--scheduler", cluster.scheduler_address)


def print_seams(result: mpp.Result, centres: np.ndarray) -> None:
    """Recall and surplus objects within a radius of any edge of a tile, and elsewhere."""
    maps = maps_of(result)
    boxes = [box for t in plan_tiles(maps, maps.model) for box in (t.core, t.claim, t.window)]
    lines = np.unique([(box.left, box.left + box.width) for box in boxes])[1:-1]
    found = result.objects.rows[:, :2]
    distance, nearest = KDTree(found).query(centres)
    hit, surplus = distance < 2, np.delete(found, nearest[distance < 2], axis=0)
    for name, wanted in (("along seams", True), ("elsewhere", False)):
        discs, extra = (
            (abs(points[..., None] - lines) < RADIUS).any(axis=(1, 2)) == wanted
            for points in (centres, surplus)
        )
        print(
            f"{name}: {discs.sum():,} discs, recall {hit[discs].mean():.5f}, "
            f"{extra.sum()} surplus, mean error {distance[discs & hit].mean():.3f} px"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--side", type=int, default=4000)
    parser.add_argument("--jobs", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--dask", action="store_true", help="also run on a local cluster")
    options, others = parser.parse_known_args()
    settings = ["--format", "csv,labels,png", *others]
    with tempfile.TemporaryDirectory() as folder:
        tiny, small, large = (Path(folder, f"{name}.tif") for name in ("tiny", "small", "large"))
        write_image(tiny, 100)
        write_image(small, SMALL_SIDE)
        centres = write_image(large, options.side)
        detect(small, *settings, "--steps", "1000")  # Compiles, if need be.
        start_up = detect(tiny, *settings)
        runs = [(small, SMALL_SIDE, options.jobs[0])]
        runs += [(large, options.side, jobs) for jobs in options.jobs]
        results = []
        for image, side, jobs in runs:
            usage = detect(image, *settings, "--jobs", str(jobs))
            wall, cpu = np.subtract(usage[:2], start_up[:2]) / (side / 1000) ** 2
            print(
                f"{side} x {side}, {jobs} job(s): {usage.wall:.1f} s, {wall:.3f} s per megapixel "
                f"({cpu:.3f} of CPU), peak {usage.megabytes:.0f} MB",
                flush=True,
            )
            results += [usage.result] if image == large else []
        results += [detect_on_dask(large, *settings).result] if options.dask else []
        same = len({path.read_bytes() for path in results}) == 1
        print(f"the {len(results)} result file(s) are {'identical' if same else 'DIFFERENT'}")
        print_seams(load(results[0]), centres)


if __name__ == "__main__":
    main()
