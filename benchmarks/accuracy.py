"""Accuracy and CPU time of the presets on labelled images.

    python benchmarks/accuracy.py DATA [SET...] [--seeds 3] [--per-image] [--fit]

DATA has a folder for each set, with the images and their truth. That of nuclei, particles and rods
also has a hints.csv, with the columns image, polarity and radius. Craters are synthetic.
The halves of a set are its alternate rows.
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
from mpp.model.model_file import load_model
from mpp.study.scoring.evaluate import pool
from mpp.study.scoring.matching import Comparison, compare
from mpp.study.scoring.truth import Drawn, clipped, read_truth

LESSONS, CHOICES = 3, 3  # Images to fit on, and how many choices of them.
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


def greedy(kind: Set) -> dict[str, int]:
    """The same suggestions, each improved alone and taken best first, with no annealing after."""
    descent = load_model(None, kind.preset).search.descent
    return {"search.descent": descent or 150, "search.steps": 1}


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
        show("  first half", first[::2], kind)
        show("  second half", first[1::2], kind)
        show("  every fourth image", first[::4], kind)
        if small := [outcome for outcome in first if outcome.pixels == 256**2]:
            show("  images of 256 x 256", small, kind)
    for outcome in first if arguments.per_image or not kind.hinted else []:
        show(f"  {outcome.name}", [outcome], kind)
    for seed, outcomes in enumerate(seeds[1:], 1):
        show(f"  seed {seed}", outcomes, kind)
    show("greedy selection alone", run(cases, kind, settings=greedy(kind), **options), kind)
    if kind.hinted:
        plain = run(cases, kind, preset=kind.preset)
        show(f"{kind.preset}, no hint", plain, kind)
        show("  second half", plain[1::2], kind)


def report_fit(cases: list[Case], kind: Set, preset: str) -> None:
    """Learn from a few images spread over the set, and count the errors on the rest."""
    before = {hints: run(cases, kind, hints, preset=preset) for hints in (True, False)}
    for first in range(CHOICES):
        taught = [first + k * len(cases) // LESSONS for k in range(LESSONS)]
        rest = [k for k in range(len(cases)) if k not in taught]
        start = time.process_time()
        fitted = mpp.fit([cases[k].image for k in taught], cases[0].truth, preset=preset, jobs=1)
        print(
            f"  {preset} fitted on images {taught} in {time.process_time() - start:.0f} s: "
            f"cross-validated F1 {fitted.before.f1:.3f} -> {fitted.after.f1:.3f}"
            + ("" if fitted.improved else "; the preset's weights are kept"),
            flush=True,
        )
        for hints, outcomes in before.items() if fitted.improved else ():
            after = run([cases[k] for k in rest], kind, hints, model=fitted.model)
            old, new = errors([outcomes[k] for k in rest], kind), errors(after, kind)
            print(f"    the rest, {'hinted' if hints else 'no hint'}: {old} -> {new}", flush=True)


def errors(outcomes: list[Outcome], kind: Set) -> str:
    score = pool([outcome.comparison for outcome in outcomes], kind.iou)
    return f"{score.true + score.predicted - 2 * score.matched} errors (F1 {score.f1:.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"of {', '.join(SETS)}")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--per-image", action="store_true")
    parser.add_argument("--fit", action="store_true", help="score mpp fit instead")
    arguments = parser.parse_args()
    if unknown := set(arguments.sets) - set(SETS):
        parser.error(f"There is no set {unknown.pop()}.")
    logging.getLogger("mpp").setLevel(logging.ERROR)
    for name in arguments.sets or SETS:
        kind = SETS[name]
        cases = synthetic_craters() if name == "craters" else cases_in(arguments.data / name, kind)
        print(name)
        if not arguments.fit:
            report(list(cases), kind, arguments)
        elif kind.hinted:  # Also from the default model, if the set has a preset of its own.
            for preset in dict.fromkeys([kind.preset, "blobs"]):
                report_fit(list(cases), kind, preset)


if __name__ == "__main__":
    main()
