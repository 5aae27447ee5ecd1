"""Accuracy and CPU time of the presets on labelled images, with no option.

    python benchmarks/accuracy.py DATA [SET...] [--preset NAME] [--weights FILE.onnx] [--seeds 3]

DATA has a folder for each set, with the images and their truth; a hints.csv may list the images.
The set `craters` is synthetic, and `validation` stands for those that training can leave out.
"""

import argparse
import hashlib
import logging
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

import mpp
from mpp.io.readers import list_images
from mpp.io.tables import read_csv
from mpp.model.model_file import changed, load_model
from mpp.study.scoring.evaluate import pool
from mpp.study.scoring.matching import compare
from mpp.study.scoring.truth import Drawn, Truth, clipped, read_truth

VALIDATION = ("axons-sem", "blood-smear", "dsb-brightfield", "pebbles", "powder-sem", "tnbc")
RELIEFS = {  # The sun's azimuth and elevation, the ground's slope, and the noise.
    "plain": (0, 30, 0.05, 0.02),
    "low sun": (130, 15, 0.08, 0.02),
    "high sun": (250, 50, 0.03, 0.02),
    "rough and noisy": (300, 30, 0.1, 0.04),
}


@dataclass(frozen=True)
class Set:
    preset: str = "learned"
    iou: float = 0.5
    boxes: bool = False


SETS = {
    "nuclei": Set(),
    "particles": Set(),
    "rods": Set(),
    "houses": Set("buildings"),
    "terraces": Set("buildings"),
    "trees": Set("trees", iou=0.4, boxes=True),
    "craters": Set("craters"),
    "moon-craters": Set("craters"),
}


class Case(NamedTuple):
    """An image and its truth: a folder, or polygons."""

    image: Path | np.ndarray
    truth: Path | np.ndarray


class Outcome(NamedTuple):
    result: mpp.Result
    truth: Truth
    seconds: float


def cases_of(data: Path, name: str) -> list[Case]:
    if name == "craters":
        return list(synthetic_craters())
    if (hints := data / name / "hints.csv").exists():
        images = [data / name / image for image in read_csv(hints, ("image",))["image"]]
    else:
        images = list_images(data / name)
    return [Case(image, data / name) for image in images]


def synthetic_craters() -> Iterator[Case]:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from landscapes import cratered, outlines

    for seed, light in enumerate(RELIEFS.values(), 1000):
        picture, craters = cratered((512, 512), 130, *light, seed=seed)
        yield Case(picture, outlines(craters))


def model_of(preset: str, weights: Path | None) -> mpp.Model:
    if weights is None:
        return load_model(None, preset)
    checksum = hashlib.sha256(weights.read_bytes()).hexdigest()
    network = {"network.weights": str(weights), "network.sha256": checksum}
    return changed(load_model(None, preset), network)


def run(cases: list[Case], model: mpp.Model, **options: object) -> list[Outcome]:
    outcomes = []
    for image, labels in cases:
        start = time.process_time()
        result = mpp.detect(image, model, jobs=1, **options)
        seconds = time.process_time() - start
        if isinstance(labels, Path):
            truth = read_truth(labels, result)
        else:
            truth = Drawn(clipped(labels, result.searched_area()))
        outcomes.append(Outcome(result, truth, seconds))
    return outcomes


def show(label: str, outcomes: list[Outcome], kind: Set) -> None:
    comparisons = [compare(result, truth, kind.boxes) for result, truth, _ in outcomes]
    score, ratios = pool(comparisons, kind.iou), []
    for (result, truth, _), comparison in zip(outcomes, comparisons, strict=True):
        true, found = comparison.pairs()
        areas = shapely.area(clipped(result.geometries()[found], result.searched_area()))
        ratios += list(areas / shapely.area(truth.geometries[true]))
    pixels = sum(result.origin.height * result.origin.width for result, *_ in outcomes)
    print(
        f"{label:30}{score.f1:6.3f}{score.precision:6.3f}{score.recall:7.3f}{score.mean_f1:8.3f}"
        f"{score.count_error:7.1%}{score.area_iou:9.3f}{np.median(ratios) - 1:+7.1%}"
        f"{sum(outcome.seconds for outcome in outcomes) / pixels * 1e6:6.2f}",
        flush=True,
    )


def parser_for(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"such as {', '.join(SETS)}")
    parser.add_argument("--preset", help="instead of each set's own")
    parser.add_argument("--weights", type=Path, help="instead of the preset's own")
    return parser


def sets_of(arguments: argparse.Namespace) -> Iterator[tuple[str, Set, list[Case], mpp.Model]]:
    logging.getLogger("mpp").setLevel(logging.ERROR)
    for given in arguments.sets or SETS:
        for name in [f"train/{each}" for each in VALIDATION] if given == "validation" else [given]:
            kind = SETS.get(name, Set())
            model = model_of(arguments.preset or kind.preset, arguments.weights)
            yield name, kind, cases_of(arguments.data, name), model


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    print(f"{'':30}    F1 prec. recall mean F1  count area IoU   area  s/MP")
    for name, kind, cases, model in sets_of(arguments):
        run(cases[:1], model)  # Compiles.
        for seed in range(arguments.seeds):
            show(f"  seed {seed}" if seed else name, run(cases, model, seed=seed), kind)
        descent = model.search.descent or 150 * (not model.network.weights)
        greedy = changed(model, {"search.descent": descent, "search.steps": 1})
        show("  greedy selection alone", run(cases, greedy), kind)


if __name__ == "__main__":
    main()
