"""Rebuild the shipped weights, in stages that resume where they were stopped.

    python -m training DATA WORK [--stage NAME]

DATA has a folder for each labelled set. WORK gets a checkpoint and an ONNX file for each stage.
"""

import argparse
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import torch

from mpp.learning.network import Network
from mpp.learning.optimiser import Optimiser
from mpp.learning.weights import export
from training.feed import batches
from training.scenes import FAMILIES, TERRAIN, Family
from training.sets import VALIDATION, Sets

RATE, WARM_UP, DECAY = 3e-3, 100, 0.04
SAVE_EVERY, CALIBRATION_BATCHES = 500, 12


@dataclass(frozen=True)
class Stage:
    after: str | None
    steps: int
    cooling: float  # The last share of the steps, over which the rate falls to 0.
    families: dict[Family, float]
    real: int  # Crops of labelled images in a batch of ten.
    leave_out: tuple[str, ...] = ()


STAGES = {
    "base": Stage(None, 43_500, 0, FAMILIES, 4, VALIDATION),
    "validation": Stage("base", 6_000, 1, FAMILIES, 4, VALIDATION),
    "general-1": Stage("validation", 13_000, 0.75, FAMILIES, 5),
    "craters-1": Stage("base", 12_000, 0.4, TERRAIN, 0, VALIDATION),
}


def train(name: str, data: Path, work: Path) -> None:
    """Finish a stage, and first the one that it starts from."""
    stage, checkpoint = STAGES[name], work / f"{name}.pt"
    if checkpoint.with_suffix(".onnx").exists():
        return
    if stage.after:
        train(stage.after, data, work)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    network = Network().to(device, memory_format=torch.channels_last)
    optimiser, first = Optimiser(network, DECAY), 0
    if checkpoint.exists() or stage.after:
        saved = torch.load(checkpoint if checkpoint.exists() else work / f"{stage.after}.pt")
        network.load_state_dict(saved["network"])
        for part, state in zip(optimiser.parts, saved["optimiser"], strict=True):
            part.load_state_dict(state)
        first = saved["step"] if checkpoint.exists() else 0
    seed = [list(STAGES).index(name), first]
    feed = batches(seed, stage.families, Sets(data, stage.leave_out), stage.real, device)
    total, started = 0.0, time.monotonic()
    for step in range(first + 1, stage.steps + 1):
        left = (1 - (step - 1) / stage.steps) / max(stage.cooling, 1e-9)
        total += optimiser.step(RATE * min((step - first) / WARM_UP, 1, left), *next(feed))
        if step % SAVE_EVERY == 0:
            states = [part.state_dict() for part in optimiser.parts]
            saved = {"network": network.state_dict(), "optimiser": states, "step": step}
            torch.save(saved, partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)
            minutes = (time.monotonic() - started) / 60
            print(f"{name} {step}: loss {total / SAVE_EVERY:.4f}, {minutes:.1f} min", flush=True)
            total = 0.0
    crops = [crop for images, *_ in islice(feed, CALIBRATION_BATCHES) for crop in images]
    checkpoint.with_suffix(".onnx").write_bytes(export(network, crops))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--stage", choices=STAGES, help="by default, all")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in [arguments.stage] if arguments.stage else STAGES:
        train(name, arguments.data, arguments.work)


if __name__ == "__main__":
    main()
