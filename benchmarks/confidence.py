"""How much probabilities, count intervals and doubts mean, and the constants to put in a model.

    python benchmarks/confidence.py DATA SET... [--preset NAME] [--weights FILE.onnx] [--fit]

The arguments are as for accuracy.py. With --fit, each set is measured with constants fitted on the
other sets, and the last lines are fitted on all. Up to 16 evenly spaced images stand for a set.
"""

import msgspec
import numpy as np
from accuracy import Outcome, parser_for, run, sets_of

from mpp.model.model import Confidence
from mpp.selection.confidence import recalibrated
from mpp.study.fitting.calibration import calibrate
from mpp.study.scoring.matching import compare

BINS, IMAGES = 10, 16
WELL_COUNTED = 0.1


def fitted(outcomes: list[Outcome]) -> Confidence:
    results, truths, _ = zip(*outcomes, strict=True)
    return calibrate(results, truths)


def report(name: str, outcomes: list[Outcome]) -> None:
    results, truths, _ = zip(*outcomes, strict=True)
    chances = np.concatenate([result.measurements["probability"] for result in results])
    right = np.concatenate(
        [np.isin(range(len(each.result)), compare(*each[:2]).pairs()[1]) for each in outcomes]
    )
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    error = abs(np.bincount(bins, chances - right)).sum() / len(chances)
    low, high = np.transpose([result.count_interval for result in results])
    found, true = np.array([list(map(len, results)), list(map(len, truths))])
    held, marked = (low <= true) & (true <= high), np.array([each.doubtful for each in results])
    well = abs(found - true) <= WELL_COUNTED * true
    print(
        f"| {name} | {error:.3f} | {held.sum()} of {len(true)} | {(held | marked).sum()} "
        f"| {marked[well].sum()} of {well.sum()} "
        f"| {np.median((high - low) / 2 / np.maximum(found, 1)):.0%} |",
        flush=True,
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    sets = {
        name: run(cases[:: -(-len(cases) // IMAGES)], model, confidence=True)
        for name, _, cases, model in sets_of(arguments)
    }
    print("| Images | Calibration error | Count held | Held or doubtful ", end="")
    print("| Doubtful, of those within 10 % | Median half-width |\n|---|---|---|---|---|---|")
    measured = []
    for name, own in sets.items():
        if arguments.fit and len(sets) > 1:
            constants = fitted([each for other in sets if other != name for each in sets[other]])
            own = [each._replace(result=recalibrated(each.result, constants)) for each in own]
        report(name, own)
        measured += own
    report("All", measured)
    if arguments.fit:
        constants = fitted([each for own in sets.values() for each in own])
        print("\n[confidence]")
        for key, value in msgspec.structs.asdict(constants).items():
            print(f"{key} = {value}" if value is not None else "")


if __name__ == "__main__":
    main()
