"""The sampler's statistical tests, ten times as long as the test suite runs them.

    python benchmarks/long_laws.py [--seed 1]

Each figure is a p-value, multiplied by the number of comparisons behind it. The exit status is
non-zero if one is under 0.0001.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import mpp
from energies import hard_core, strauss

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import chains


def checks(seed: int) -> Iterator[tuple[str, float]]:
    for move, shapes in chains.CASES:
        name = f"{move} of {', '.join(shapes)}"
        large = chains.free_process(shapes, 50_000 // len(shapes))
        yield (
            f"{name}: marks",
            chains.invariance_pvalue(large, chains.only(large, **{move: 1}), seed=seed),
        )
        small = chains.free_process(shapes, 3)
        kernels = chains.only(small, **{"birth": 1, move: 2})
        yield (
            f"{name}: count",
            chains.counts_pvalue(small, kernels, 20_000, 400 * len(shapes), seed),
        )
    for rule in mpp.Metropolis(), mpp.Barker():
        yield (
            f"area at T = 2 under {type(rule).__name__}",
            chains.tempered_pvalue(2, rule, 20_000, seed),
        )
        for term in strauss, hard_core:
            name = f"{term.__name__} under {type(rule).__name__}"
            yield name, chains.gibbs_pvalue(term, 0.8, 1.5, rule, 30_000, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    least = 1.0
    for name, pvalue in checks(parser.parse_args().seed):
        print(f"{min(pvalue, 1):.4f}  {name}", flush=True)
        least = min(least, pvalue)
    sys.exit(int(least < 1e-4))


if __name__ == "__main__":
    main()
