"""How quick the review page and the report are in Chromium, and a crowded overlay to draw.

    python benchmarks/views.py [--side 20000]

Each result is a detection of 1,000 x 1,000 pixels, repeated to fill its image. Beside each time
stands the CPU time of mpp and of the browser, which depends less on what else the machine does.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import tifffile

import mpp
from mpp.runs.folder import Folder
from mpp.shapes.table import ObjectTable

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import browser
import scenes

SIDE, PITCH, CLICKS = 1000, 45, 9
CENTRES = scenes.lattice((SIDE, SIDE), PITCH, 5)
PICTURE = scenes.discs(CENTRES, (SIDE, SIDE), background=20, value=200, dtype=np.uint8)

# From the release of the button to the first drawing with other outlines.
TIME_A_CLICK = """void (window.clicked = new Promise((done) => {
    const before = viewer.outlines;
    viewer.canvas.addEventListener("pointerup", ({ timeStamp }) => {
        const drawn = () => viewer.outlines !== before && done(performance.now() - timeStamp);
        viewer.addEventListener("draw", drawn);
    }, { once: true });
}))"""
TIME_A_PAN = """(async () => {
    const times = [];
    for (let frame = 0; frame < 240; frame++) {
        times.push(await new Promise(requestAnimationFrame));
        viewer.pan(-8, -3);
    }
    return times;
})()"""
WARM = "new Promise((done) => page.addEventListener('warm', done))"


def repeated(small: mpp.Result, times: int, path: Path) -> mpp.Result:
    tifffile.imwrite(path, np.tile(PICTURE, (times, times)), tile=(512, 512), compression="zstd")
    shifts = np.indices((times, times)).reshape(2, -1).T * SIDE
    shapes = ObjectTable.join([small.shapes.mapped(np.eye(2), shift) for shift in shifts])
    return mpp.Result.found(mpp.open_image(path), shapes, model=small.model, run=small.run)


def clocks() -> np.ndarray:
    """Seconds on the wall, of this process and of the browser's."""
    children = (each for each in psutil.Process().children(True) if "chrom" in each.name())
    used = sum(sum(child.cpu_times()[:2]) for child in children)
    return np.array([time.perf_counter(), time.process_time(), used])


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = clocks()
    yield
    print("{}: {:.2f} s (CPU {:.2f} + {:.2f})".format(name, *clocks() - start))


def time_clicks(page: Any, name: str, spots: np.ndarray) -> None:
    """Each once the last is saved."""
    page.get_by_role("button", name=name, exact=True).click()
    times, used = [], []
    for spot in spots:
        page.mouse.move(*browser.on_screen(page, *spot))
        page.wait_for_timeout(300)
        browser.inside(page, TIME_A_CLICK)
        start = clocks()
        page.mouse.down()
        page.mouse.up()
        times.append(page.evaluate("clicked"))
        used.append(1000 * (clocks() - start))
        page.get_by_text("Saved", exact=True).wait_for()
    _, own, browsers = np.median(used, axis=0)
    print(
        f"  a click to {name.lower()}: median {np.median(times):.0f} ms, "
        f"worst {max(times):.0f} ms (CPU {own:.0f} + {browsers:.0f})"
    )


def time_page(chromium: Any, result: mpp.Result, folder: Path) -> None:
    Folder(folder).put("crowd", result)
    print(f"{result.origin.width:,} pixels square, {len(result):,} objects")
    with ExitStack() as stack:
        with timed("  from the start of the server to the outlines and all tiles in view"):
            address = stack.enter_context(browser.served(folder))
            page = browser.ready(stack.enter_context(browser.tab(chromium, address)))
        with timed("  and then until the maps are warm"):
            browser.inside(page, WARM)
        middle = np.reshape(browser.inside(page, "viewer.view"), (2, 2)).mean(axis=0)
        centres = result.objects.rows[:, :2]
        spots = centres[np.argsort(np.hypot(*(centres - middle).T))[:CLICKS]]
        time_clicks(page, "Remove", spots)
        time_clicks(page, "Add", spots + PITCH / 2)  # On blank ground, so that a shape is fitted.
        with timed("  a pan of 240 frames"):
            gaps = np.diff(browser.inside(page, TIME_A_PAN))
        print(f"  a frame: median {np.median(gaps):.0f} ms, worst {gaps.max():.0f} ms")
        with timed("  the whole image"):
            browser.inside(page, "viewer.fit()")
            page.wait_for_timeout(50)
            browser.ready(page)


def time_report(chromium: Any, small: mpp.Result, path: Path) -> None:
    with timed("writing a report of 100 images"):
        mpp.show([small] * 100, path)
    with ExitStack() as stack, timed(f"opening it, of {path.stat().st_size / 1e6:.1f} MB"):
        stack.enter_context(browser.tab(chromium, path.as_uri()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--side", type=int, default=20_000)
    times, small = parser.parse_args().side // SIDE, mpp.detect(PICTURE, diameter=20)
    with tempfile.TemporaryDirectory() as name, browser.chromium() as chromium:
        folder = Path(name)
        time_page(chromium, repeated(small, 1, folder / "small.tif"), folder / "small")
        large = repeated(small, times, folder / "large.tif")
        time_page(chromium, large, folder / "large")
        with timed(f"an overlay of {len(large):,} objects"):
            large.save(folder / "overlay.png")
        time_report(chromium, small, folder / "report.html")


if __name__ == "__main__":
    main()
