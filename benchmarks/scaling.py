"""The cost of a step, and the memory of an object, from 1,000 to 1,000,000 discs.

    python benchmarks/scaling.py

The packing model is held at T = 1, and the window grows with the count. Median of 5 runs.
"""

import time
from statistics import median

import mpp
from energies import intersection_area
from mpp.sampler.moves import MOVES

DISCS_PER_AREA, STEPS = 65, 2_000_000


def main() -> None:
    print(f"{'objects':>9}  {'ns per birth or death':>21}  {'ns per default move':>19}  bytes each")
    for count in (1_000, 10_000, 100_000, 1_000_000):
        area = count / DISCS_PER_AREA
        window = mpp.Window(0, 0, area**0.5, area**0.5)
        process = mpp.Process(
            mpp.Circle(radius=(0.02, 0.1)),
            window,
            mpp.Poisson(200 * area),
            unary=-1,
            binary=10_000 * intersection_area(),
        )
        configuration, costs = mpp.Configuration(process), []
        for weights in (dict.fromkeys(MOVES, 0) | {"birth": 1}, None):
            sampler = mpp.Sampler(process, mpp.default_kernels(process, weights=weights))
            for _ in range(1 + 30 * count // STEPS):
                sampler(configuration, 1.0, STEPS)
            costs.append(median(nanoseconds(sampler, configuration) for _ in range(5)))
        store = configuration.store
        held = sum(
            a.nbytes for a in (store.rows, store.links, store.grid.blocks, store.grid.filled)
        )
        size = len(configuration)
        print(f"{size:9,}  {costs[0]:21.0f}  {costs[1]:19.0f}  {held / size:10.0f}", flush=True)


def nanoseconds(sampler: mpp.Sampler, configuration: mpp.Configuration) -> float:
    started = time.process_time()
    sampler(configuration, 1.0, STEPS)
    return (time.process_time() - started) / STEPS * 1e9


if __name__ == "__main__":
    main()
