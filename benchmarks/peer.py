"""Our chain against librjmcmc on its two models: one thread, CPU seconds, median of the seeds.

    python benchmarks/peer.py [DATA] [--peer COMMAND] [--corrected COMMAND] [--seeds 5]

DATA holds saint-michel/ZTerrain_c3.tif; without it, only the packings run. Each COMMAND is a driver
of librjmcmc, as shipped or with its birth ratio corrected, that answers with a line of JSON:

    COMMAND packing SIDE STEPS T0 COOLING SEED                     {"energy", "seconds"}
    COMMAND buildings RAW WIDTH HEIGHT STEPS T0 COOLING SEED GOAL  {"energy", "seconds", "reached"}

RAW holds the image as float32, row by row, and "reached" is when the energy first fell to GOAL.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import tifffile

import mpp
from energies import facing_edges, flux, intersection_area, upright_width_limit
from mpp.annealing.run import Run
from mpp.sampler.moves import MOVES

PACKINGS = {1: (10_000_000, 0.999999), 4: (2_000_000, 0.999995)}  # Side: steps, cooling.
GOAL = -95_000
Figures = dict[str, Any]


def pack(side: int, seed: int, steps: int, cooling: float) -> Figures:
    started = time.process_time()
    process = mpp.Process(
        mpp.Circle(radius=(0.02, 0.1)),
        mpp.Window(0, 0, side, side),
        mpp.Poisson(200 * side**2),
        unary=-1,
        binary=10_000 * intersection_area(),
    )
    kernels = mpp.default_kernels(process, weights=dict.fromkeys(MOVES, 0) | {"birth": 1})
    schedule = mpp.Geometric(200, cooling=cooling)
    run = mpp.anneal(process, steps=steps, kernels=kernels, schedule=schedule, seed=seed)
    return {"energy": run.energy, "seconds": time.process_time() - started}


def reach_goal(heights: np.ndarray, seed: int, steps: int = 800_000) -> Figures:
    """A quick quench, timed with its maps. If it falls short, a longer one follows."""
    started = time.process_time()
    process = mpp.Process(
        mpp.Rectangle(length=(1, 283), width=(1, 57), aspect=5),
        heights.shape,
        mpp.Poisson(1e6),
        unary=250 - flux(heights) + upright_width_limit(40),
        binary=10 * intersection_area(),
    )
    weights = {"guided_birth": 8, "split": 0, "beside": 0}
    kernels = mpp.default_kernels(process, facing_edges(heights, width=57), weights, size=60)

    def there(run: Run) -> bool:
        return run.energy <= GOAL

    while True:
        schedule = mpp.Geometric(60, 10)
        run = mpp.anneal(
            process, steps=steps, kernels=kernels, schedule=schedule, stop=[there], seed=seed
        )
        if there(run) or not steps:
            return {"energy": run.energy, "seconds": time.process_time() - started}
        steps *= 2


def preset(image: Path, seed: int) -> Figures:
    """The whole command, in wall time."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [str(Path(sys.executable).with_name("mpp")), "detect", image, "-o", folder]
        figures = ask(command, "--preset", "tournaire", "--seed", seed, "--json", "--quiet")
        return figures | {"seconds": time.perf_counter() - started}


def ask(command: list[Any], *arguments: Any) -> Figures:
    return json.loads(subprocess.check_output([*map(str, [*command, *arguments])]))


def report(name: str, runs: list[Figures], ours: list[Figures] | None = None) -> None:
    energy, seconds = (median(run[key] for run in runs) for key in ("energy", "seconds"))
    ratio = f"  {seconds / median(run['seconds'] for run in ours):5.1f}x ours" if ours else ""
    print(f"  {name:<44} U = {energy:9.0f}  {seconds:6.3f} s{ratio}", flush=True)


def compare(model: Any, ours: Any, arguments: Any, peers: dict[str, str], seeds: range) -> None:
    """Seed by seed in turn, so that a change in the machine's speed hits all alike."""
    runs: dict[str, list[Figures]] = {name: [] for name in ("mpp", *peers)}
    for seed in seeds:
        runs["mpp"].append(ours(seed))
        for name, command in peers.items():
            runs[name].append(ask(shlex.split(command), *arguments(seed)))
    report("mpp", runs["mpp"])
    for name in peers:
        report(name, runs[name], runs["mpp"])
        if model == "buildings":
            until = [run | {"seconds": run["reached"] or run["seconds"]} for run in runs[name]]
            report(f"{name}, until {GOAL} or its end", until, runs["mpp"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--peer")
    parser.add_argument("--corrected")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    peers = {name: command for name in ("peer", "corrected") if (command := vars(args)[name])}
    seeds = range(1, args.seeds + 1)

    pack(1, 0, 0, 0.5)
    for side, (steps, cooling) in PACKINGS.items():
        print(f"packing, side {side}, {steps:,} births and deaths")
        compare(
            side,
            lambda seed, run=(side, steps, cooling): pack(run[0], seed, *run[1:]),
            lambda seed, run=(side, steps, 200, cooling): ("packing", *run, seed),
            peers,
            seeds,
        )

    if not args.data:
        return
    image = args.data / "saint-michel" / "ZTerrain_c3.tif"
    heights = tifffile.imread(image).astype("<f4")
    reach_goal(heights, 0, steps=0)
    print(f"buildings: mpp until {GOAL}, the peers for 15,000,000 steps cooled to T = 1")
    with tempfile.NamedTemporaryFile() as raw:
        heights.tofile(raw.name)
        cooled = "buildings", raw.name, *heights.shape[::-1], 15_000_000, 300, 0.99999962
        ours = lambda seed: reach_goal(heights, seed)  # noqa: E731
        compare("buildings", ours, lambda seed: (*cooled, seed, GOAL), peers, seeds)
    preset(image, 0)
    report("mpp detect --preset tournaire, whole process", [preset(image, seed) for seed in seeds])


if __name__ == "__main__":
    main()
