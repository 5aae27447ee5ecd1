"""Speed of the dynamic sampler, of edits and of --confidence, on synthetic input.

    python benchmarks/dynamic.py [--objects 50000]

Times are CPU seconds, except that of `mpp edit`, which is the wall time of the whole process.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from scipy.ndimage import gaussian_filter
from skimage.draw import disk

import mpp
from mpp import load
from mpp.dynamic import grid_edges, ising
from mpp.maps.preparation import make_maps
from mpp.runs.folder import Folder
from mpp.selection.confidence import with_confidence
from mpp.shapes.table import ObjectTable

COUPLING, UPDATES, EDITS = 0.05, 20_000, 200
DIAMETER, PITCH = 12, 18


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.process_time()
    value = function(*arguments, **options)
    return time.process_time() - start, value


def sampler_speed(side: int) -> None:
    building, sampler = timed(ising, side * side, grid_edges(side, side), COUPLING)
    drawing, _ = timed(sampler.sample)
    print(f"Ising {side} x {side}: built in {building:.3f} s, first sample in {drawing:.3f} s")
    handles = np.random.default_rng(0).integers(side * side, size=UPDATES).tolist()
    agree = math.exp(2 * COUPLING)

    def updates(change: Callable[[int, Any], None], values: Any) -> int:
        draws = 0
        for handle in handles:
            change(handle, values)
            draws += sampler.update()
        return draws

    for name, change, values in [
        ("a field", sampler.set_weights, [1, 1.2]),
        ("a coupling", sampler.set_table, [[1, agree], [agree, 1]]),
    ]:
        seconds, draws = timed(updates, change, values)
        print(f"  changing {name}: {seconds / UPDATES * 1e6:.1f} µs, {draws / UPDATES:.1f} draws")


def crowd(count: int) -> np.ndarray:
    """Discs of varied size and brightness, of which many touch."""
    generator, side = np.random.default_rng(0), math.ceil(math.sqrt(count))
    centres = (np.indices((side, side)).reshape(2, -1).T + 0.5) * PITCH
    picture = np.zeros((side * PITCH, side * PITCH), np.float32)
    for centre in centres + generator.uniform(-3.5, 3.5, centres.shape):
        radius = DIAMETER / 2 * generator.uniform(0.8, 1.2)
        picture[disk(centre, radius, shape=picture.shape)] = generator.uniform(500, 1000)
    noisy = gaussian_filter(picture, 0.8) + generator.normal(200, 30, picture.shape)
    return noisy.astype(np.uint16)


def detect(image: Any, confidence: bool = True) -> Any:
    return mpp.detect(image, diameter=DIAMETER, polarity="bright", confidence=confidence)


def edit_speed(result: Any, name: str, edits: Iterable[Callable[[Any], Any]]) -> Any:
    times = []
    for edit in edits:
        seconds, result = timed(edit, result)
        times.append(1000 * seconds)
    print(f"  {name}: mean {np.mean(times):.1f} ms, slowest {max(times):.1f} ms")
    return result


def repeated(small: Any, picture: np.ndarray, times: int, path: Path) -> Any:
    """The result for `times` x `times` copies of a picture, without annealing each of them."""
    tifffile.imwrite(path, np.tile(picture, (times, times)))
    maps = make_maps(mpp.open_image(path), mpp.load_model(small.model))
    candidates = small.pool.candidates
    shifts = np.indices((times, times)).reshape(2, -1).T * len(picture)
    objects = mpp.Objects.join([candidates.objects.mapped(np.eye(2), shift) for shift in shifts])
    scores = np.tile(candidates.shapes.scores, len(shifts))
    shown = np.tile(np.arange(len(candidates)) < candidates.annealed, len(shifts))
    result = mpp.Result.found(maps.image, ObjectTable(objects, scores)[shown], model=small.model)
    misses = ObjectTable(objects, scores)[~shown]
    return with_confidence(result, maps, maps.model, misses)


def edits_speed(large: Any, folder: Path) -> None:
    owner = Folder(folder)
    owner.render(owner.put("crowd", large), ["csv", "png"])
    path = owner.file("crowd")
    loading, result = timed(load, path)
    print(
        f"{len(result)} objects, {len(result.pool.candidates)} candidates: "
        f"{path.stat().st_size / 1e6:.0f} MB, loaded in {loading:.2f} s"
    )
    spots = np.random.default_rng(0).permutation(result.objects.rows[:, :2])[: EDITS + 1].tolist()
    x, y = spots.pop()
    result = edit_speed(result, "first edit, which indexes the pool", [lambda r: r.forbid(x, y)])
    result = edit_speed(result, "forbid", [lambda r, s=spot: r.forbid(*s) for spot in spots[::2]])
    result = edit_speed(result, "pin", [lambda r, s=spot: r.pin(*s) for spot in spots[1::2]])
    result = edit_speed(result, "undo", [lambda r: r.undo()] * EDITS)
    for edit in (("--forbid", f"{x},{y}"), ("--pin", "0,0")):
        start = time.perf_counter()
        command = [Path(sys.executable).with_name("mpp"), "edit", path, "--quiet", *edit]
        subprocess.run(command, check=True)
        print(f"  mpp edit {edit[0]}, with CSV and overlay: {time.perf_counter() - start:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--objects", type=int, default=50_000)
    count = parser.parse_args().objects
    detect(crowd(25)).forbid(0, 0, 40, 40).pin(0, 0)  # Compile, or load the machine code.
    sampler_speed(100)
    sampler_speed(1000)
    picture = crowd(1500)
    plain, _ = timed(detect, picture, confidence=False)
    doubting, result = timed(detect, picture)
    print(f"--confidence on {len(result)} objects: {plain:.2f} s becomes {doubting:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        times = math.ceil(math.sqrt(count / len(result)))
        edits_speed(repeated(result, picture, times, Path(folder, "crowd.tif")), Path(folder))


if __name__ == "__main__":
    main()
