"""Adapting a trained network to a few labelled images."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from mpp.learning.crops import Crop, Example, batch
from mpp.learning.network import Network
from mpp.learning.optimiser import Optimiser
from mpp.learning.weights import export, restore

STEPS = 160, 180  # For each copy: with labels held back, and with all.
CROPS, SIDE = 8, 96
RATE, WARM_UP, COOLING = 1.3e-3, 10, 0.6  # The rate falls to 0 over the last share of the steps.
ANY_LEVEL = 0.2  # The share of the crops at a level of the pyramid that may not suit the objects.
ZOOM = 0.2  # The deviation of the log magnification.
CENTRED = 0.6
RANGE_CROPS = 24


@dataclass(frozen=True)
class Lesson:
    """An example, with the rows (x, y, radius) that deserve a look."""

    example: Example
    marks: np.ndarray
    best_radius: float


def teach(
    weights: bytes,
    courses: Sequence[Sequence[Lesson]],
    whole: Sequence[Lesson],
    seed: int,
    share_out: Callable,
    progress: Callable[[float], None],
) -> list[bytes]:
    """The file of a network for each of `courses`, and then of one that has learnt the `whole`.

    Copies learn the courses and are averaged; copies of that learn the whole and are averaged
    again. Each has a thread to itself, so that the weights do not depend on the number of cores.

    share_out  a `map` that may teach the copies side by side
    progress   is called with each step's share of the work
    """

    def taught(task: tuple[int, Sequence[Lesson]], start: Network, steps: int) -> Network:
        torch.set_num_threads(1)
        network, rng = copy.deepcopy(start), np.random.default_rng([seed, task[0]])
        for _ in _steps(network, task[1], steps, rng):
            progress(1 / (sum(STEPS) * len(courses)))
        return network.cpu()

    tasks, threads = list(enumerate([*courses, *[whole] * len(courses)])), torch.get_num_threads()
    try:
        first = partial(taught, start=restore(weights), steps=STEPS[0])
        networks = list(share_out(first, tasks[: len(courses)]))
        second = partial(taught, start=_average(networks), steps=STEPS[1])
        networks.append(_average(list(share_out(second, tasks[len(courses) :]))))
    finally:
        torch.set_num_threads(threads)
    rng = np.random.default_rng(seed)
    images = batch(rng, [_crop(rng, whole) for _ in range(RANGE_CROPS)])[0]
    return [export(network, images) for network in networks]


def _average(networks: Sequence[Network]) -> Network:
    mean = copy.deepcopy(networks[0])
    for own, *parts in zip(*(each.parameters() for each in (mean, *networks)), strict=True):
        own.detach().copy_(torch.stack(parts).mean(0).detach())
    return mean


def _steps(
    network: Network, lessons: Sequence[Lesson], steps: int, rng: np.random.Generator
) -> Iterator[float]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    optimiser = Optimiser(network.to(device), 0, bfloat16=_has_bfloat16(device))
    for step in range(steps):
        rate = RATE * min((step + 1) / WARM_UP, 1, (1 - step / steps) / COOLING)
        crops = [_crop(rng, lessons) for _ in range(CROPS)]
        yield optimiser.step(rate, *batch(rng, crops, device))


def _has_bfloat16(device: str) -> bool:
    """Whether the hardware computes in it. Emulated, it is many times slower than 32 bits."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _crop(rng: np.random.Generator, lessons: Sequence[Lesson]) -> Crop:
    """A view of a mark, mostly at the level that judges its size. All levels see every image."""
    shares = np.array([len(lesson.marks) for lesson in lessons]) ** 0.5
    lesson = lessons[rng.choice(len(lessons), p=shares / shares.sum())]
    size, (x, y, radius) = np.array(lesson.example.labels.shape[::-1]), rng.choice(lesson.marks)
    level = max(np.rint(np.log2(radius / lesson.best_radius) + rng.normal(0, 0.3)), 0)
    if rng.random() < ANY_LEVEL:
        level = rng.integers(max(int(np.log2(size.max() / 48)), 0) + 1)
    zoom = np.exp(rng.normal(0, ZOOM)) / 2**level
    room = lesson.example.room(SIDE, zoom)
    centre = rng.normal((x, y), SIDE / 5 / zoom).clip(size / 2 - room, size / 2 + room)
    anywhere = size / 2 + rng.uniform(-1, 1, 2) * room
    if rng.random() > CENTRED and lesson.example.labels[*_pixel(anywhere, size)] >= 0:
        centre = anywhere
    image, labels, exact = lesson.example.crop(rng, SIDE, zoom, centre)
    return _varied(rng, image, colour=lesson.example.image.shape[2] > 1), labels, exact


def _pixel(point: np.ndarray, size: np.ndarray) -> np.ndarray:
    return point.astype(int).clip(0, size - 1)[::-1]


def _varied(rng: np.random.Generator, image: np.ndarray, colour: bool) -> np.ndarray:
    """As another image of the same kind might show it: focus, noise, light and stain differ."""
    if rng.random() < 0.2:
        image = gaussian_filter(image, rng.uniform(0.4, 1.2), axes=(0, 1))
    image = image + rng.uniform(-0.2, 0.2) * np.tanh(np.abs(image) / 2) * np.abs(image)
    if rng.random() < 0.25:
        image += rng.normal(0, rng.uniform(0.03, 0.25) * image[::4, ::4].std(), (SIDE, SIDE, 1))
    mixing = (np.eye(3) + rng.normal(0, 0.1 * colour, (3, 3))) * np.exp(rng.normal(0, 0.25))
    offset = rng.normal(0, 0.15) + rng.normal(0, 0.05 * colour, 3)
    return (image @ mixing + offset).astype(np.float32)
