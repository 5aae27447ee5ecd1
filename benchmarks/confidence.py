"""How much the probabilities and count intervals mean, and the constants to put in a model.

    python benchmarks/confidence.py DATA [SET...]

DATA and the sets are as for accuracy.py; name those of one preset, by default nuclei and particles.
Every image is measured with constants fitted on the other half of the images: first those of its
own set, then those of all sets, as a preset's are. The last lines are fitted on everything.
"""

import argparse
import itertools
import logging
import time
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from accuracy import SETS, Case, cases_in, synthetic_craters

import mpp
from mpp.core.workers import Workers
from mpp.model.model import Confidence
from mpp.selection.confidence import recalibrated
from mpp.study.fitting.calibration import calibrate
from mpp.study.scoring.matching import compare
from mpp.study.scoring.truth import Drawn, Truth, read_truth

BINS = 10
TIMED = 4  # One image in so many is also detected without confidence.


class Example(NamedTuple):
    result: mpp.Result
    truth: Truth

    @property
    def right(self) -> np.ndarray:
        """Which rows of the table match a true object."""
        return np.isin(range(len(self.result)), compare(*self).pairs()[1])


def detected(data: Path, name: str) -> list[Example]:
    kind = SETS[name]
    cases = list(synthetic_craters()) if name == "craters" else cases_in(data / name, kind)

    def detect(case: Case, confidence: bool = True) -> mpp.Result:
        options = {"preset": kind.preset, "confidence": confidence, "jobs": 1} | case.hints
        return mpp.detect(case.image, **options)

    def example(case: Case) -> Example:
        result = detect(case)
        truth = read_truth(case.truth, result) if name != "craters" else Drawn(case.truth)
        return Example(result, Drawn(truth.geometries, boxes=True) if kind.boxes else truth)

    with Workers() as workers:
        examples = list(workers.map(example, cases))
    seconds = np.zeros(2)
    for case, confidence in itertools.product(cases[::TIMED], (False, True)):
        start = time.process_time()
        detect(case, confidence)
        seconds[int(confidence)] += time.process_time() - start
    print(f"{name}: confidence adds {seconds[1] / seconds[0] - 1:.0%} to the CPU time", flush=True)
    return examples


def fitted(examples: list[Example]) -> Confidence:
    return calibrate(*zip(*examples, strict=True))


def held_out(examples: list[Example]) -> list[Example]:
    """Each example with the constants of the half that it is not in."""
    constants = fitted(examples[1::2]), fitted(examples[::2])
    return [
        Example(recalibrated(result, constants[index % 2]), truth)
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
        if len(examples) > 1:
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
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["nuclei", "particles"])
    arguments = parser.parse_args()
    logging.getLogger("mpp").setLevel(logging.ERROR)
    summarise({name: detected(arguments.data, name) for name in arguments.sets})


if __name__ == "__main__":
    main()
