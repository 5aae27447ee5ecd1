"""Time and memory of measuring and writing, on a synthetic GeoTIFF with a known lattice of shapes.

python benchmarks/outputs.py [--side 20000] [--merge] [--copies 400]
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from mpp import Result, load
from mpp.io.image import open_image
from mpp.result.footprints import Merging
from mpp.runs.folder import Folder
from mpp.runs.outputs import FORMATS, RESULT
from mpp.runs.tables import Tables
from mpp.shapes.objects import ELLIPSE, RECTANGLE, Objects
from mpp.shapes.table import ObjectTable

PITCH = 44.7  # 200,000 shapes on a side of 20,000.


def write_noise(path: Path, side: int) -> None:
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(0.5, 0, 5e5, 0, -0.5, 54e5)}
    size = {"height": side, "width": side, "count": 1, "dtype": "uint16", "tiled": True}
    noise = np.random.default_rng(0).integers(90, 110, (256, 256), np.uint16)
    with rasterio.Env(GDAL_CACHEMAX=1 << 26), rasterio.open(path, "w", **place, **size) as file:
        for _, window in file.block_windows():
            file.write(noise[: window.height, : window.width], 1, window=window)


def lattice(side: int, merge: bool) -> Objects:
    """Ellipses, or rectangles that are long enough to touch now and then."""
    centres = np.mgrid[PITCH / 2 : side : PITCH, PITCH / 2 : side : PITCH].reshape(2, -1).T
    high = (32 if merge else 14, 10, np.pi, 0)
    marks = np.random.default_rng(0).uniform((10, 7, 0, 0), high, (len(centres), 4))
    return Objects(np.hstack([centres, marks]), (RECTANGLE if merge else ELLIPSE,))


def timed(name: str, work: Callable[[], Any]) -> Any:
    start = time.process_time()
    outcome = work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name:14} {time.process_time() - start:6.3f} CPU s   peak so far {peak:5.0f} MB")
    return outcome


def main(side: int, merge: bool, copies: int, folder: Path) -> None:
    write_noise(folder / "image.tif", side)
    image, objects = open_image(folder / "image.tif"), lattice(side, merge)
    found = partial(
        Result.found,
        image,
        ObjectTable(objects, objects.area),
        merging=Merging(1) if merge else None,
    )
    result = timed("read, measure", found)
    print(f"{len(result):,} objects in {side:,} x {side:,} pixels")
    for name, form in {**FORMATS, "result file": RESULT}.items():
        timed(name, partial(form.write, result, folder / f"a{form.suffix}"))
    timed("load", partial(load, folder / f"a{RESULT.suffix}"))
    print(f"A folder of {copies:,} such results")
    owner = Folder(folder / "results")
    Tables(owner.path).keep()
    for k in range(copies):
        owner.put(str(k), result)
    owner.render("0", ["csv", "png"])
    timed("list", owner.entries)
    timed("list again", owner.entries)
    timed("tables", owner.refresh)
    for x, y in objects.rows[:2, :2]:  # The first edit also loads the code for it.
        timed("edit", partial(owner.update, "0", lambda result, at=(x, y): result.forbid(*at)))
        timed("refresh", owner.refresh)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=10_000)
    parser.add_argument("--merge", action="store_true", help="merge rectangles into footprints")
    parser.add_argument("--copies", type=int, default=1, help="results in the folder")
    with tempfile.TemporaryDirectory() as scratch:
        main(**vars(parser.parse_args()), folder=Path(scratch))
