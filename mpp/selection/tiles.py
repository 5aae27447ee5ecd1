"""Cut a large image into tiles, and keep the objects of overlapping tiles consistent.

Each tile removes the objects in its claim, and anneals its window with all others held fixed.
Claims overlap, so what a tile made of an object beyond its window is replaced. A window is wider
than its claim, so what is removed can be found again: a seam neither doubles nor drops an object.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from mpp.maps.resample import Box, partition
from mpp.shapes.objects import Objects

TILE_SIDE = 1024
CLAIM, OVERLAP = 2, 3  # How far a claim and a window go beyond the core, in typical radii.
SCORE = " score"  # A column of `Found`. No measure of a model has this name.


class Tile(NamedTuple):
    """Boxes in working pixels, each within the next.

    core    its share of the image; the cores of all tiles are a partition
    claim   where it replaces the objects of earlier tiles
    window  where it places centres
    box     the pixels that its energies see
    """

    place: tuple[int, int]
    core: Box
    claim: Box
    window: Box
    box: Box

    @classmethod
    def only(cls, whole: Box) -> "Tile":
        return cls((0, 0), whole, whole, whole, whole)

    @property
    def colour(self) -> tuple[int, int]:
        """Tiles of one colour have a whole tile between them, and never interact."""
        return self.place[0] % 2, self.place[1] % 2

    @property
    def around(self) -> Iterator[tuple[int, int]]:
        row, column = self.place
        return product((row - 1, row, row + 1), (column - 1, column, column + 1))


def cut(shape: tuple[int, int], radius: float, context: float, reach: float) -> list[Tile]:
    """Tiles of nearly equal size. They depend on the image and the model, and on nothing else."""
    claimed, overlap, context = map(math.ceil, (CLAIM * radius, OVERLAP * radius, context))
    side = max(TILE_SIDE, 2 * (2 * overlap + reach))
    tiles = []
    for place, core in partition(shape, side).items():
        claim, window = core.grown(claimed, shape), core.grown(overlap, shape)
        tiles.append(Tile(place, core, claim, window, window.grown(context, shape)))
    return tiles


def waves(tiles: Sequence[Tile]) -> list[list[Tile]]:
    """The tiles by colour. Those of a wave can run at once, in any order."""
    colours = sorted({tile.colour for tile in tiles})
    return [[tile for tile in tiles if tile.colour == colour] for colour in colours]


@dataclass(frozen=True, eq=False)
class Found:
    """Objects, with values for each."""

    objects: Objects
    columns: dict[str, np.ndarray]

    @classmethod
    def join(cls, parts: Sequence["Found"]) -> "Found":
        columns = {k: np.concatenate([part.columns[k] for part in parts]) for k in parts[0].columns}
        return cls(Objects.join([part.objects for part in parts]), columns)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Found":
        return Found(
            self.objects[chosen], {k: values[chosen] for k, values in self.columns.items()}
        )


class Mosaic:
    """The objects so far, in working pixels, filed under the tile that found them."""

    def __init__(self) -> None:
        self._pieces: dict[tuple[int, int], Found] = {}

    def near(self, tile: Tile) -> Objects | None:
        """Those that `tile` may replace or meet. No neighbour of it is in its own wave."""
        pieces = [self._pieces[place].objects for place in tile.around if place in self._pieces]
        return Objects.join(pieces) if pieces else None

    def replace(self, tile: Tile, found: Found) -> None:
        for place in tile.around:
            if place in self._pieces:
                piece = self._pieces[place]
                self._pieces[place] = piece[~tile.claim.holds(piece.objects)]
        self._pieces[tile.place] = found

    def whole(self) -> Found:
        return Found.join([self._pieces[place] for place in sorted(self._pieces)])
