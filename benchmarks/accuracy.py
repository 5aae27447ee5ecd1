"""Accuracy and CPU time of the presets on labelled images.

    python benchmarks/accuracy.py DATA [SET...] [--seeds 3] [--per-image] [--fit]

DATA has a folder for each set, with the images and their truth. That of nuclei, particles and rods
also has a hints.csv, with the columns image, polarity and radius. Craters are synthetic.
"""

import argparse
import logging
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import mpp
from mpp.io.readers import list_images
from mpp.io.tables import read_csv
from mpp.study.evaluate import pool
from mpp.study.matching import Comparison, compare
from mpp.study.truth import Drawn, clipped, read_truth

# The same candidates, each improved alone and taken best first, with no annealing after.
GREEDY = {"search.steps": 1}
LESSONS = 3
RELIEFS = {  # The sun's azimuth and elevation, the ground's slope, and the noise.
    "plain": (0, 30, 0.05, 0.02),
    "low sun": (130, 15, 0.08, 0.02),
    "high sun": (250, 50, 0.03, 0.02),
    "rough and noisy": (300, 30, 0.1, 0.04),
}


@dataclass(frozen=True)
class Set:
    preset: str
    hinted: bool = False
    iou: float = 0.5
    boxes: bool = False


SETS = {
    "nuclei": Set("blobs", hinted=True),
    "particles": Set("blobs", hinted=True),
    "rods": Set("rods", hinted=True),
    "houses": Set("buildings"),
    "terraces": Set("buildings"),
    "trees": Set("trees", iou=0.4, boxes=True),
    "craters": Set("craters"),
}


@dataclass(frozen=True)
class Case:
    """An image with its hints, and its truth: a folder, or polygons."""

    name: str
    image: Path | np.ndarray
    truth: Path | np.ndarray
    hints: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    name: str
    comparison: Comparison
    seconds: float
    pixels: int


def cases_in(folder: Path, kind: Set) -> list[Case]:
    if not kind.hinted:
        return [Case(path.stem, path, folder) for path in list_images(folder)]
    table = read_csv(folder / "hints.csv", ("image", "polarity", "radius"))
    rows = zip(table["image"], table["polarity"], table.numbers("radius").tolist(), strict=True)
    return [
        Case(Path(name).stem, folder / name, folder, {"polarity": polarity, "diameter": 2 * radius})
        for name, polarity, radius in rows
    ]


def synthetic_craters() -> Iterator[Case]:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from landscapes import cratered, outlines

    for seed, (name, light) in enumerate(RELIEFS.items(), 1000):
        picture, craters = cratered((512, 512), 130, *light, seed=seed)
        yield Case(name, picture, outlines(craters))


def run(cases: list[Case], kind: Set, hints: bool = False, **options: Any) -> list[Outcome]:
    outcomes = []
    for case in cases:
        start = time.process_time()
        result = mpp.detect(case.image, jobs=1, **(case.hints if hints else {}), **options)
        seconds = time.process_time() - start
        if isinstance(case.truth, Path):
            truth = read_truth(case.truth, result)
        else:
            truth = Drawn(clipped(case.truth, result.searched_area()))
        pixels = result.origin.height * result.origin.width
        outcomes.append(Outcome(case.name, compare(result, truth, kind.boxes), seconds, pixels))
    return outcomes


def show(label: str, outcomes: list[Outcome], kind: Set) -> None:
    score = pool([outcome.comparison for outcome in outcomes], kind.iou)
    seconds, pixels = sum(o.seconds for o in outcomes), sum(o.pixels for o in outcomes)
    print(
        f"  {label:34}{score.f1:6.3f}{score.precision:6.3f}{score.recall:7.3f}{score.mean_f1:8.3f}"
        f"{score.count_error:7.1%}{score.area_iou:7.3f}{score.predicted:7}"
        f"{seconds / len(outcomes):8.2f}{seconds / pixels * 1e6:7.2f}",
        flush=True,
    )


def report(cases: list[Case], kind: Set, arguments: argparse.Namespace) -> None:
    print(f"  {'':34}    F1 prec. recall mean F1  count   area  found s/image   s/MP")
    options = {"preset": kind.preset, "hints": kind.hinted}
    run(cases[:1], kind, **options)  # Compiles.
    seeds = [run(cases, kind, seed=seed, **options) for seed in range(arguments.seeds)]
    first, label = seeds[0], kind.preset + ", hinted" * kind.hinted
    show(label, first, kind)
    if kind.hinted:
        show("  tuned half", first[::2], kind)
        show("  other half", first[1::2], kind)
        show("  every fourth image", first[::4], kind)
        if small := [outcome for outcome in first if outcome.pixels == 256**2]:
            show("  images of 256 x 256", small, kind)
    for outcome in first if arguments.per_image or not kind.hinted else []:
        show(f"  {outcome.name}", [outcome], kind)
    for seed, outcomes in enumerate(seeds[1:], 1):
        show(f"  seed {seed}", outcomes, kind)
    show("greedy selection alone", run(cases, kind, settings=GREEDY, **options), kind)
    if kind.hinted:
        plain = run(cases, kind, preset=kind.preset)
        show(f"{kind.preset}, no hint", plain, kind)
        show("  other half", plain[1::2], kind)
    if kind.hinted and arguments.fit:
        report_fit(cases, kind, first, plain)


def report_fit(cases: list[Case], kind: Set, hinted: list[Outcome], plain: list[Outcome]) -> None:
    """Learn from a few images spread over the set, and compare on the rest."""
    taught = np.linspace(0, len(cases), LESSONS, endpoint=False).astype(int).tolist()
    rest = [k for k in range(len(cases)) if k not in taught]
    start = time.process_time()
    fitted = mpp.fit([cases[k].image for k in taught], cases[0].truth, preset=kind.preset, jobs=1)
    print(f"  the rest, after {time.process_time() - start:.0f} s of fitting on {LESSONS} images")
    for label, hints, before in ("hinted", True, hinted), ("no hint", False, plain):
        show(f"  preset, {label}", [before[k] for k in rest], kind)
        show(
            f"  fitted, {label}",
            run([cases[k] for k in rest], kind, hints, model=fitted.model),
            kind,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"of {', '.join(SETS)}")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--per-image", action="store_true")
    parser.add_argument("--fit", action="store_true", help="also score mpp fit")
    arguments = parser.parse_args()
    if unknown := set(arguments.sets) - set(SETS):
        parser.error(f"There is no set {unknown.pop()}.")
    logging.getLogger("mpp").setLevel(logging.ERROR)
    for name in arguments.sets or SETS:
        kind = SETS[name]
        cases = synthetic_craters() if name == "craters" else cases_in(arguments.data / name, kind)
        print(name)
        report(list(cases), kind, arguments)


if __name__ == "__main__":
    main()
