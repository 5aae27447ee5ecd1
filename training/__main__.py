"""Train the voting network, in stages that resume where they were stopped.

    python -m training DATA WORK [--until STAGE]

DATA has a folder for each labelled set. WORK gets a checkpoint and an ONNX file for each stage.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import torch

from mpp.learning.network import Network
from mpp.learning.optimiser import Optimiser
from training.feed import batches
from training.scenes import FAMILIES, Family
from training.sets import VALIDATION, Sets

RATE, WARM_UP, DECAY, SAVE_EVERY = 3e-3, 100, 0.04, 500


@dataclass(frozen=True)
class Stage:
    after: str | None
    steps: int
    cooling: float  # The last share of the steps, over which the rate falls to 0.
    families: dict[Family, float]
    leave_out: tuple[str, ...] = ()
    real: int = 4  # Crops in a batch.


STAGES = {
    "base": Stage(None, 200_000, 0, FAMILIES, VALIDATION),
}


def train(name: str, data: Path, work: Path) -> None:
    stage, checkpoint = STAGES[name], work / f"{name}.pt"
    if stage.after and not checkpoint.exists():
        train(stage.after, data, work)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    network = Network().to(device, memory_format=torch.channels_last)
    optimiser, first = Optimiser(network, DECAY), 0
    average = torch.optim.swa_utils.AveragedModel(
        network, multi_avg_fn=torch.optim.swa_utils.get_ema_multi_avg_fn(0.99), use_buffers=True
    )
    if checkpoint.exists() or stage.after:
        saved = torch.load(checkpoint if checkpoint.exists() else work / f"{stage.after}.pt")
        network.load_state_dict(saved["network"])
        for part, state in zip(optimiser.parts, saved["optimiser"], strict=True):
            part.load_state_dict(state)
        first = saved["step"] if checkpoint.exists() else 0
    if first < stage.steps:
        seed = [list(STAGES).index(name), first]
        feed = batches(seed, stage.families, Sets(data, stage.leave_out), stage.real, device)
    total, started = 0.0, time.monotonic()
    for step in range(first + 1, stage.steps + 1):
        left = (1 - (step - 1) / stage.steps) / max(stage.cooling, 1e-9)
        total += optimiser.step(RATE * min((step - first) / WARM_UP, 1, left), *next(feed))
        if step % 10 == 0:
            average.update_parameters(network)
        if step % SAVE_EVERY == 0:
            states = [part.state_dict() for part in optimiser.parts]
            saved = {
                "network": network.state_dict(),
                "average": average.module.state_dict(),
                "optimiser": states,
                "step": step,
            }
            torch.save(saved, partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)
            minutes = (time.monotonic() - started) / 60
            print(f"{name} {step}: loss {total / SAVE_EVERY:.4f}, {minutes:.1f} min", flush=True)
            total = 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--until", choices=STAGES, default=list(STAGES)[-1])
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    train(arguments.until, arguments.data, arguments.work)


if __name__ == "__main__":
    main()
