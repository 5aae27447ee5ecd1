"""The way back from a result to the maps in which it was found."""

import math
from dataclasses import replace

import numpy as np

from mpp.core.errors import InputError
from mpp.core.once import once
from mpp.io.image import Image
from mpp.maps.evidence import identity, open_evidence
from mpp.maps.maps import Maps
from mpp.maps.preparation import make_maps
from mpp.maps.windows import WHOLE_SIDE, Box
from mpp.model.model_file import load_model
from mpp.model.problem import Problem
from mpp.result.result import Result
from mpp.sampler.process import Window
from mpp.selection.tiles import Tile, plan_tiles
from mpp.shapes.objects import Objects

VOTING_CONTEXT = 256
WARM_TILES = 4


class Reopened:
    """The maps of a result and of its edited versions, made when first needed and then kept."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self._warm: dict[Tile, Problem] = {}

    @once
    def maps(self) -> Maps:
        return maps_of(self.result)

    @once
    def tiles(self) -> list[Tile]:
        return plan_tiles(self.maps, self.maps.model) or [Tile.only(self.maps.whole)]

    def tile_at(self, x: float, y: float) -> Tile | None:
        point = self.maps.to_scene(spot(x, y), self.maps.whole)
        return next((tile for tile in self.tiles if tile.core.holds(point, margin=1)[0]), None)

    def is_warm(self, tile: Tile | None) -> bool:
        return tile in self._warm

    def warm(self, tile: Tile) -> Problem:
        """The problem on a tile, as the search saw it. Pins there are quick from now on."""
        if (problem := self._warm.get(tile)) is None:
            problem = self.maps.problem(self.maps.model, tile.box, tile.window)
            _ = problem.process
            self._warm = dict([*self._warm.items(), (tile, problem)][-WARM_TILES:])
        return problem

    def problem_at(self, x: float, y: float) -> tuple[Box, Problem]:
        """The pixels that a pin sees, and the problem on them, with centres near the point."""
        maps = self.maps
        shape, radius = maps.view.shape, maps.radius or 0
        centre = np.rint(maps.to_scene(spot(x, y), maps.whole).rows[0, 1::-1]).astype(int)
        row, column = centre.clip(0, np.subtract(shape, 1)).tolist()
        window = Box(row, column, 1, 1).grown(math.ceil(radius), shape)
        if self._warm and (tile := self.tile_at(x, y)) and self.is_warm(tile):
            left, top = window.left - tile.box.left - 0.5, window.top - tile.box.top - 0.5
            near = Window(left, top, left + window.width, top + window.height)
            return tile.box, replace(self.warm(tile), window=near)
        context = max(maps.model.image.context * radius, VOTING_CONTEXT if maps.weights else 0)
        box = maps.whole if max(shape) < WHOLE_SIDE else window.grown(math.ceil(context), shape)
        return box, maps.problem(maps.model, box, window)


def maps_of(result: Result) -> Maps:
    """With it, the energies of `result` can be evaluated again."""
    image, evidence = images_of(result)
    return make_maps(image, load_model(result.model), evidence)


def images_of(result: Result) -> tuple[Image, Image | None]:
    """The image and the evidence map as they were searched."""
    image, path, known = result.open_image(), result.origin.evidence, result.run.get("evidence")
    if image is None or (known and not path):
        source = "an array" if result.origin.checksum else "a simulation"
        raise InputError(f"This result came from {source}, so there is no image to read again.")
    evidence = open_evidence(path, image, known["channel"]) if path and known else None
    if identity(evidence) != known:
        raise InputError(f"{path} has changed since it was searched. Put it back, or detect again.")
    return image, evidence


def spot(x: float, y: float) -> Objects:
    return Objects(np.array([x, y, 1, 1, 0, 0]), ())
