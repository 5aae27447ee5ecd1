"""A random generator that compiled code inlines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mpp.core.compiling import inlined, part

Seed = int | Sequence[int]
GAMMA = np.uint64(0x9E3779B97F4A7C15)
DRAWS_PER_STEP = 1_000_003
STRIDE = np.uint64(DRAWS_PER_STEP * int(GAMMA) % 2**64)


@part
class Random(NamedTuple):
    """SplitMix64 (Steele, Lea and Flood, 2014): each draw is a hash of a counter."""

    counters: np.ndarray  # Of the last draw, and of the start of this step.

    @classmethod
    def seeded(cls, seed: Seed) -> "Random":
        return cls(np.random.SeedSequence(seed).generate_state(1, np.uint64).repeat(2))

    def uniform(self) -> float:
        """A draw from the open interval (0, 1)."""
        counter = self.counters[0] = np.add(self.counters[0], GAMMA)
        return unit(splitmix(counter, 0))

    def below(self, count: int) -> int:
        """A draw from 0, 1, ..., count - 1."""
        return int(self.uniform() * count)

    def next_step(self) -> None:
        """Go on to the draws of the next step, however many this one has used."""
        self.counters[0] = self.counters[1] = np.add(self.counters[1], STRIDE)

    def peek(self) -> float:
        """A draw that belongs to the next step, and that `uniform` never gives."""
        return unit(splitmix(self.counters[1], DRAWS_PER_STEP))


@inlined
def splitmix(counter: np.uint64, draw: int) -> np.uint64:
    """The 64 bits that SplitMix64 gives so many draws after `counter`."""
    u64 = np.uint64
    bits = np.add(counter, np.multiply(u64(draw), GAMMA))
    bits = np.multiply(bits ^ bits >> u64(30), u64(0xBF58476D1CE4E5B9))
    bits = np.multiply(bits ^ bits >> u64(27), u64(0x94D049BB133111EB))
    return bits ^ bits >> u64(31)


@inlined
def unit(bits: np.uint64) -> float:
    """Random bits as a number in the open interval (0, 1)."""
    return np.int64(bits >> np.uint64(11) | np.uint64(1)) * 2.0**-53
