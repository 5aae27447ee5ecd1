"""Cut a large image into tiles, and keep the objects of overlapping tiles consistent.

Each tile removes the objects in its claim, and anneals its window with all others held fixed.
Claims overlap, so what a tile made of an object beyond its window is replaced. A window is wider
than its claim, so what is removed can be found again: a seam neither doubles nor drops an object.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from mpp.core.errors import InputError
from mpp.maps.maps import Maps
from mpp.maps.windows import WHOLE_SIDE, Box, partition
from mpp.model.model import Model
from mpp.sampler.counts import Poisson
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable

TILE_SIDE = 1024
CLAIM, OVERLAP = 2, 3  # How far a claim and a window go beyond the core, in typical radii.
MAX_TILE_PIXELS = 2**25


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


def plan_tiles(maps: Maps, model: Model) -> list[Tile]:
    """One tile for a small image, and none if there is nothing to look for."""
    shape, radius, tiles = maps.view.shape, maps.radius, [Tile.only(maps.whole)]
    if radius is None or max(shape) < WHOLE_SIDE:
        return tiles if radius else []
    process = maps.scrap(model).process
    remedy = "That needs a Poisson count, and a binary energy that is 0 for objects far apart."
    if process.far == 0 and all(type(law) is Poisson for law in process.counts):
        context = max(model.image.context * radius, process.reach / 2)
        tiles = cut(shape, radius, context, process.reach)
        remedy = "The largest objects allowed are too large for that: narrow the range of sizes."
    if max(tile.box.height * tile.box.width for tile in tiles) > MAX_TILE_PIXELS:
        raise InputError(
            f"{maps.image.name} must be tiled, in parts of at most {MAX_TILE_PIXELS:,} pixels. "
            f"{remedy}"
        )
    return tiles


def cut(shape: tuple[int, int], radius: float, context: float, reach: float) -> list[Tile]:
    """Tiles of nearly equal size. They depend on the image and the model, and on nothing else."""
    claimed, overlap, context = map(math.ceil, (CLAIM * radius, OVERLAP * radius, context))
    side = max(TILE_SIDE, 1.4 * (2 * overlap + reach))  # A tile may be ¾ of that.
    tiles = []
    for place, core in partition(shape, side).items():
        claim, window = core.grown(claimed, shape), core.grown(overlap, shape)
        tiles.append(Tile(place, core, claim, window, window.grown(context, shape)))
    return tiles


def waves(tiles: Sequence[Tile]) -> list[list[Tile]]:
    """The tiles by colour. Those of a wave can run at once, in any order."""
    colours = sorted({tile.colour for tile in tiles})
    return [[tile for tile in tiles if tile.colour == colour] for colour in colours]


class Mosaic:
    """The objects so far, in working pixels, filed under the tile that found them."""

    def __init__(self) -> None:
        self._pieces: dict[tuple[int, int], ObjectTable] = {}

    def near(self, tile: Tile) -> Objects | None:
        """Those that `tile` may replace or meet. No neighbour of it is in its own wave."""
        pieces = [self._pieces[place].objects for place in tile.around if place in self._pieces]
        return Objects.join(pieces) if pieces else None

    def replace(self, tile: Tile, found: ObjectTable) -> None:
        for place in tile.around:
            if place in self._pieces:
                piece = self._pieces[place]
                self._pieces[place] = piece[~tile.claim.holds(piece.objects)]
        self._pieces[tile.place] = found

    def emptied(self) -> Iterator[ObjectTable]:
        """The pieces, each given up in turn, so that the outlines are never held twice."""
        return map(self._pieces.pop, sorted(self._pieces))
