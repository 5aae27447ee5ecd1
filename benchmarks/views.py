"""How long a crowded overlay takes to draw, and a large report to open.

    python benchmarks/views.py

The report has 100 noisy images of 1024 x 1024 with 1,024 objects each. It needs Chromium.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import mpp
from mpp import Result
from mpp.io.image import open_image
from mpp.shapes.objects import ELLIPSE, Objects
from mpp.shapes.table import ObjectTable

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import browser


def crowd(side: int, across: int, seed: int = 0) -> Result:
    """Ellipses on a lattice over noise, which is what packs worst."""
    generator, pitch, count = np.random.default_rng(seed), side / across, across**2
    centres = (np.indices((across, across)).reshape(2, -1).T + 0.5) * pitch
    halves = generator.uniform(0.2, 0.4, (count, 2)) * pitch
    places = centres + generator.uniform(-0.1, 0.1, (count, 2)) * pitch
    rows = np.column_stack([places, halves, generator.uniform(0, np.pi, count), np.zeros(count)])
    image = open_image(generator.integers(256, size=(side, side), dtype=np.uint8))
    return Result.found(
        image, ObjectTable(Objects(rows, (ELLIPSE,)), generator.gamma(3, size=count))
    )


def time_overlays(folder: Path) -> None:
    result = crowd(6000, 317)
    for name, draw in (("STEM.overlay.png", result.save), ("mpp show", partial(mpp.show, result))):
        start = time.perf_counter()
        draw(folder / "overlay.png")
        print(f"{name}, {len(result):,} objects: {time.perf_counter() - start:.2f} s")


def time_report(path: Path) -> None:
    mpp.show([crowd(1024, 32, seed) for seed in range(100)], path)
    with browser.blank_page() as page:
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.locator("#cards").evaluate("cards => cards.scrollIntoView()")
        page.locator("nav").nth(5).wait_for()
        seconds = time.perf_counter() - start
    print(f"report: {path.stat().st_size / 1e6:.1f} MB, six images ready after {seconds:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        time_overlays(Path(folder))
        time_report(Path(folder, "report.html"))
