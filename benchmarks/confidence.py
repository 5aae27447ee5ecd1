"""How much the probabilities and count intervals mean, and the constants to put in a model.

    python benchmarks/confidence.py DATA/nuclei DATA/particles [--preset blobs]

Each folder holds images with their truth, and may hold hints.csv (image, polarity, radius).
Every image is measured with constants fitted on the other half of the images: first those of its
own folder, then those of all folders, as a preset's are. The last lines are fitted on everything.
"""

import argparse
import logging
import time
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

import mpp
from mpp.detector.confidence import reweighed
from mpp.detector.model import Confidence, Model
from mpp.detector.workers import Workers
from mpp.io.readers import list_images
from mpp.io.tables import read_csv
from mpp.study.calibration import calibrate
from mpp.study.matching import compare
from mpp.study.truth import Truth, read_truth

BINS = 10
TIMED = 4  # One image in so many is also detected without confidence.


class Example(NamedTuple):
    result: mpp.Result
    truth: Truth

    @property
    def right(self) -> np.ndarray:
        """Which rows of the table match a true object."""
        return np.isin(range(len(self.result)), compare(*self).pairs()[1])


def images(folder: Path) -> list[tuple[Path, dict[str, Any]]]:
    if not (folder / "hints.csv").exists():
        return [(path, {}) for path in list_images(folder)]
    hints = read_csv(folder / "hints.csv", ("image", "polarity", "radius"))
    rows = zip(hints["image"], hints["polarity"], hints.numbers("radius").tolist(), strict=True)
    return [(folder / name, {"polarity": way, "diameter": 2 * r}) for name, way, r in rows]


def detected(folder: Path, model: Model) -> list[Example]:
    def detect(image: tuple[Path, dict[str, Any]], confidence: bool = True) -> mpp.Result:
        return mpp.detect(image[0], model, confidence=confidence, jobs=1, **image[1])

    with Workers() as workers:
        results = list(workers.map(detect, images(folder)))
    seconds = np.zeros(2)
    for image in images(folder)[::TIMED]:
        for confidence in (False, True):
            start = time.process_time()
            detect(image, confidence)
            seconds[int(confidence)] += time.process_time() - start
    print(f"{folder.name}: confidence adds {seconds[1] / seconds[0] - 1:.0%} to the CPU time")
    return [Example(result, read_truth(folder, result)) for result in results]


def fitted(examples: list[Example]) -> Confidence:
    return calibrate(*zip(*examples, strict=True))


def held_out(examples: list[Example]) -> list[Example]:
    """Each example with the constants of the half that it is not in."""
    constants = fitted(examples[1::2]), fitted(examples[::2])
    return [
        Example(reweighed(result, constants[index % 2]), truth)
        for index, (result, truth) in enumerate(examples)
    ]


def report(name: str, examples: list[Example]) -> None:
    tables = [result.measurements for result, _ in examples]
    chances = np.concatenate([table["probability"] for table in tables])
    right = np.concatenate([example.right for example in examples])
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    error = abs(np.bincount(bins, chances - right)).sum() / len(chances)
    doubtful = np.argsort(chances, kind="stable")[: len(chances) // 10]
    low, high = np.transpose([result.count_interval for result, _ in examples])
    found, true = np.transpose([(len(result), len(truth)) for result, truth in examples])
    approximate = np.concatenate([table["approximate"] for table in tables]).mean()
    print(
        f"| {name} | {error:.3f} | {(~right[doubtful]).sum() / max((~right).sum(), 1):.0%} "
        f"| {((low <= true) & (true <= high)).sum()} of {len(true)} "
        f"| {np.median((high - low) / 2 / np.maximum(found, 1)):.0%} | {approximate:.1%} |"
    )


def summarise(sets: dict[str, list[Example]]) -> None:
    print("| Images | Calibration error | False in least sure tenth ", end="")
    print("| Count covered | Median half-width | Approximate |\n|---|---|---|---|---|---|")
    for name, examples in sets.items():
        report(name, held_out(examples))
    everything = [example for examples in sets.values() for example in examples]
    if len(sets) > 1:
        together = iter(held_out(everything))
        for name, examples in sets.items():
            report(f"{name}, shared constants", [next(together) for _ in examples])
    print("\n[confidence]")
    for key, value in msgspec.structs.asdict(fitted(everything)).items():
        print(f"{key} = {value}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--preset")
    arguments = parser.parse_args()
    logging.getLogger("mpp").setLevel(logging.ERROR)
    model = mpp.load_model(preset=arguments.preset)
    summarise({folder.name: detected(folder, model) for folder in arguments.folders})


if __name__ == "__main__":
    main()
