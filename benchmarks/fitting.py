"""How many errors `mpp fit` removes on images that it has not seen.

    python benchmarks/fitting.py DATA WEIGHTS.onnx [SET...] [--labels outlines clicks points boxes]

DATA has a folder for each set, with the images, their STEM.labels.png and a hints.csv that lists
them. WEIGHTS must never have seen those sets. Three images spread over a set teach, and up to ten
others are scored. Simulated clicks mend errors of the three in a random order: they pin a missed
object, or remove a false one and pin those that it hid. A pin gets whatever outline mpp gives it.
Clicks that mend nothing are undone, and do not count.
"""

import argparse
import logging
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely
from accuracy import VALIDATION, model_of

import mpp
from mpp.io.tables import read_csv
from mpp.study.fitting.examples import Tally
from mpp.study.fitting.report import Fit
from mpp.study.scoring.matching import compare
from mpp.study.scoring.truth import Truth, read_truth

KINDS = ("outlines", "clicks", "points", "boxes")
LESSONS, TESTS, CLICKS = 3, 10, 30


def split(folder: Path, choice: int) -> tuple[list[Path], list[Path]]:
    images = [folder / name for name in read_csv(folder / "hints.csv", ("image",))["image"]]
    places = (2 * np.arange(LESSONS) + 1) * len(images) // (2 * LESSONS) + choice
    taught = [images[place % len(images)] for place in places]
    rest = [image for image in images if image not in taught]
    return taught, [rest[k] for k in np.unique(np.linspace(0, len(rest) - 1, TESTS).astype(int))]


def score(model: mpp.Model, images: list[Path]) -> Tally:
    found = mpp.evaluate([mpp.detect(image, model, jobs=1) for image in images], images[0].parent)
    return Tally(found.true, found.predicted, found.matched)


def errors(result: mpp.Result, truth: Truth) -> int:
    return len(truth) + len(result) - 2 * len(compare(result, truth).pairs()[0])


def write_clicks(images: list[Path], model: mpp.Model, folder: Path) -> None:
    rng = np.random.default_rng(0)
    results = [mpp.detect(image, model, jobs=1) for image in images]
    truths, mistakes, left = [read_truth(images[0].parent, each) for each in results], [], CLICKS
    for k, (result, truth) in enumerate(zip(results, truths, strict=True)):
        true, found = compare(result, truth).pairs()
        missed = shapely.point_on_surface(np.delete(truth.geometries, true))
        for false in np.delete(result.geometries(), found):
            hidden = [("pin", point) for point in missed[shapely.contains(false, missed)]]
            mistakes.append((k, [("forbid", false.point_on_surface()), *hidden]))
        bare = missed[~shapely.contains(shapely.union_all(result.geometries()), missed)]
        mistakes += [(k, [("pin", point)]) for point in bare]
    for k, clicks in (mistakes[chosen] for chosen in rng.permutation(len(mistakes))):
        if len(clicks) <= left:
            clicked = results[k]
            for action, point in clicks:
                clicked = getattr(clicked, action)(point)
            if errors(clicked, truths[k]) < errors(results[k], truths[k]):
                results[k], left = clicked, left - len(clicks)
    for image, result in zip(images, results, strict=True):
        result.save(folder / f"{image.stem}.mpp.json")


def write_tables(images: list[Path], kind: str, folder: Path) -> None:
    for image in images:
        outlines = read_truth(image.parent, mpp.Result.nothing_in(mpp.open_image(image))).geometries
        header, rows = "xmin,ymin,xmax,ymax", shapely.bounds(outlines) + 0.5
        if kind == "points":
            header, rows = "x,y", shapely.get_coordinates(shapely.centroid(outlines))
        np.savetxt(folder / f"{image.stem}.csv", rows, "%.2f", ",", header=header, comments="")


def fit(images: list[Path], kind: str, start: mpp.Model, jobs: int) -> tuple[Fit, str]:
    with tempfile.TemporaryDirectory() as name:
        truth = images[0].parent if kind == "outlines" else Path(name)
        if kind == "clicks":
            write_clicks(images, start, truth)
        elif kind != "outlines":
            write_tables(images, kind, truth)
        cpu, wall = time.process_time(), time.monotonic()
        fitted = mpp.fit(images, truth, start, jobs=jobs)
    return fitted, f"{time.process_time() - cpu:.0f} s of CPU, {time.monotonic() - wall:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("weights", type=Path, metavar="WEIGHTS.onnx")
    parser.add_argument("sets", nargs="*", metavar="SET", default=VALIDATION)
    parser.add_argument("--labels", nargs="+", choices=KINDS, default=KINDS[:2])
    parser.add_argument("--choice", type=int, default=0, help="shifts the images that teach")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    logging.getLogger("mpp").setLevel(logging.ERROR)
    start, removed = model_of("learned", arguments.weights), {kind: [] for kind in arguments.labels}
    for name in arguments.sets:
        taught, others = split(arguments.data / name, arguments.choice)
        before = score(start, others)
        for kind, shares in removed.items():
            fitted, took = fit(taught, kind, start, arguments.jobs)
            after = score(fitted.model, others) if fitted.improved else before
            shares.append(1 - after.errors / before.errors)
            print(
                f"{name:16}{kind:9} errors {before.errors:4} -> {after.errors:4} {shares[-1]:4.0%}"
                f"  F1 {before.f1:.3f} -> {after.f1:.3f}  held back {fitted.before.errors} -> "
                f"{fitted.after.errors}{'' if fitted.improved else ', not kept'}  {took}",
                flush=True,
            )
    for kind, shares in removed.items():
        print(f"{kind}: median {np.median(shares):.0%} removed, least {min(shares):.0%}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
