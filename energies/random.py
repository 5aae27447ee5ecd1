"""A random generator that compiled code inlines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from energies.compiled import part

Seed = int | Sequence[int]


@part
class Random(NamedTuple):
    """xoroshiro128+ (Blackman and Vigna, 2018)."""

    state: np.ndarray

    @classmethod
    def seeded(cls, seed: Seed) -> "Random":
        return cls(np.random.SeedSequence(seed).generate_state(2, np.uint64))

    def uniform(self) -> float:
        """A draw from the open interval (0, 1)."""
        u64 = np.uint64
        a, b = self.state[0], self.state[1]
        bits = np.add(a, b)
        b ^= a
        self.state[0] = (a << u64(24) | a >> u64(40)) ^ b ^ b << u64(16)
        self.state[1] = b << u64(37) | b >> u64(27)
        return (np.int64(bits >> u64(12)) + 0.5) * 2.0**-52

    def below(self, count: int) -> int:
        """A draw from 0, 1, ..., count - 1."""
        return int(self.uniform() * count)
