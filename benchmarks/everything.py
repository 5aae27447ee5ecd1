"""Seconds for each command and its function, on one core, beside a scikit-image script.

    python benchmarks/everything.py [--runs 3]

The images are synthetic: 512 x 512 with 170 ellipses, and ten times that area. The first run of a
command starts from the machine code that the rows above it have left, and the table from none.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from statistics import median

import numpy as np
import tifffile
import watershed
from skimage.draw import ellipse

import mpp

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import landscapes
import scenes

SIDES = 512, 1620
Call = Callable[[], object]


def write_inputs(side: int) -> None:
    generator = np.random.default_rng(side)
    centres = scenes.lattice((side, side), 39, jitter=10, seed=side)
    rows = np.hstack([centres, generator.uniform((20, 16, 0), (30, 22, np.pi), (len(centres), 3))])
    tifffile.imwrite("cells.tif", scenes.ellipses((side, side), rows, noise=60))
    labels = np.zeros((side, side), np.uint16)
    for label, (x, y, length, width, angle) in enumerate(rows, 1):
        labels[ellipse(y, x, width / 2, length / 2, labels.shape, -angle)] = label
    tifffile.imwrite("truth.tif", labels)
    pictures = {
        "town": landscapes.town(0.5)[0].astype(np.float32),
        "wood": landscapes.woodland((60, 110, 50), (190, 170, 130), 40, radius=18)[0],
        "moon": landscapes.cratered()[0].astype(np.float32),
    }
    for name, picture in pictures.items():
        margins = [(0, side - length) for length in picture.shape[:2]] + [(0, 0)]
        tifffile.imwrite(f"{name}.tif", np.pad(picture, margins[: picture.ndim], "symmetric"))


def features() -> dict[str, tuple[str, Call]]:
    """By name, the arguments of a command, and the call that does its work in the library."""
    result = mpp.detect("cells.tif", confidence=True, jobs=1)
    result.save("out/cells.mpp.json")
    x, y = result.objects.rows[0, :2]

    def detect(name: str, options: str = "", **choices: object) -> tuple[str, Call]:
        command = f"detect {name}.tif -o NEW --jobs 1 {options}"
        return command, lambda: mpp.detect(f"{name}.tif", jobs=1, **choices)

    def export(name: str, suffix: str) -> tuple[str, Call]:
        return f"export out --format {name} -o NEW", lambda: result.save(f"saved{suffix}")

    def show(options: str, output: str, **choices: object) -> tuple[str, Call]:
        return f"show out {options} -o {output}", lambda: mpp.show(result, output, **choices)

    town = {"preset": "buildings", "pixel_size": "0.5m"}
    sweep = {"vary": {"cost": "2:6:5"}, "jobs": 1}
    return {
        "`detect`, no option": detect("cells"),
        "the same, `--confidence`": detect("cells", "--confidence", confidence=True),
        "`blobs`": detect("cells", "--preset blobs", preset="blobs"),
        "`buildings`": detect("town", "--preset buildings --pixel-size 0.5m", **town),
        "`trees`": detect("wood", "--preset trees", preset="trees"),
        "`craters`": detect("moon", "--preset craters", preset="craters"),
        "`export`: CSV": export("csv", ".csv"),
        "labels": export("labels", ".tif"),
        "GeoJSON": export("geojson", ".geojson"),
        "GeoPackage": export("gpkg", ".gpkg"),
        "ROIs": export("roi", ".zip"),
        "overlay": export("png", ".png"),
        "`show`: overlay": show("", "shown.png"),
        "sizes": show("--plot sizes", "shown.png", plot="sizes"),
        "terms": show("--plot terms", "shown.png", plot="terms"),
        "report": show("", "shown.html"),
        "`edit`": (
            f"edit out --forbid {x},{y} --pin {x},{y}",
            lambda: result.forbid(x, y).pin(x, y),
        ),
        "`evaluate`": ("evaluate out --truth truth.tif", lambda: mpp.evaluate(result, "truth.tif")),
        "`sweep`, 5 settings": (
            "sweep cells.tif --vary cost=2:6:5 --jobs 1 -o NEW",
            lambda: mpp.sweep("cells.tif", **sweep),
        ),
        "`measure`": (
            "measure out --exclude-border --ring 3",
            lambda: mpp.measure(result, exclude_border=True, ring=3),
        ),
        "`fit`, without a network": (
            "fit cells.tif --preset blobs --truth truth.tif --jobs 1 -o fitted.toml",
            lambda: mpp.fit("cells.tif", "truth.tif", preset="blobs", jobs=1),
        ),
        "`simulate --preset packing`": (
            "simulate --preset packing -o NEW",
            lambda: mpp.simulate(preset="packing"),
        ),
        "`demo`; `load`": ("demo -o NEW", lambda: mpp.load("out/cells.mpp.json").table),
        "`model`; `load_model`": ("model", mpp.load_model),
    }


def seconds(call: Call, runs: int) -> float:
    """The median; of one run, if that is long."""
    times: list[float] = []
    while len(times) < runs and sum(times) < 10:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return median(times)


def process(*words: str | Path, cache: Path) -> Call:
    def run() -> None:
        command = [tempfile.mkdtemp(dir=".") if word == "NEW" else word for word in words]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        subprocess.run(command, check=True, capture_output=True, env=environment)

    return run


def measure(cache: Path, runs: int) -> dict[str, list[float]]:
    """For each row, the first run, the later ones, and the library's call."""
    rows = {}
    for name, (arguments, call) in features().items():
        command = process(Path(sys.executable).with_name("mpp"), *arguments.split(), cache=cache)
        first = seconds(command, 1)
        call()
        rows[name] = [first, seconds(command, runs), seconds(call, runs)]
    script = process(sys.executable, watershed.__file__, "cells.tif", "8", "NEW", cache=cache)
    image = tifffile.imread("cells.tif")
    calls = seconds(lambda: watershed.table(watershed.segment(image, 8), image), runs)
    return rows | {"scikit-image watershed": [seconds(script, 1), seconds(script, runs), calls]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3)
    runs, tables = parser.parse_args().runs, []
    logging.getLogger("mpp").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as cache:
        for side in SIDES:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                Path("out").mkdir()
                write_inputs(side)
                tables.append(measure(Path(cache), runs))
    print("| | First run | Command | Command, 10x | Library | Library, 10x |\n|---|" + "--:|" * 5)
    for name, (first, command, library) in tables[0].items():
        _, large_command, large_library = tables[1][name]
        whole = f"{first:.1f} | {command:.1f} | {large_command:.1f}"
        print(f"| {name} | {whole} | {library:.2g} | {large_library:.2g} |")


if __name__ == "__main__":
    main()
