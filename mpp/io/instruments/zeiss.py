"""Zeiss CZI, through the maker's libCZI. A scene is a series, and its tiles are joined."""

from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import numpy as np
from pylibCZIrw.czi import open_czi

from mpp.io.raster import RGB, Box, Pixels, Raster, in_colour, named
from mpp.io.scale import Scale
from mpp.io.spacing import stated

DIMENSIONS = "Metadata/Information/Image/Dimensions"
DISTANCE = "Metadata/Scaling/Items/Distance[@Id='{}']/Value"
INTERVAL = f"{DIMENSIONS}/T/Positions/Interval/Increment"
STACK_AXES = "BVIRHTZ"  # Block, view, illumination, rotation, phase, time and depth.


def read(path: Path) -> list[Raster]:
    with open_czi(str(path)) as file:
        metadata, scenes = fromstring(file.raw_metadata or "<None/>"), defaultdict(list)
        for tile in _tiles(file):
            scenes[tile.coordinate.to_dict().get("S")].append(tile)
    return [CziRaster(path, scene, scenes[scene], metadata) for scene in sorted(scenes)]


class CziRaster(Raster):
    """`steps` has, for each of the file's axes, the indices at which the scene has tiles."""

    def __init__(self, path: Path, scene: int | None, tiles: list[Any], metadata: Element) -> None:
        self.files, self.scene = (path,), scene
        corners = np.array([_corners(tile) for tile in tiles])
        self.left, self.top = corners[:, :2].min(axis=0).tolist()
        self.width, self.height = (corners[:, 2:].max(axis=0) - (self.left, self.top)).tolist()
        places = [tile.coordinate.to_dict() for tile in tiles]
        self.steps = {a: sorted({place.get(a, 0) for place in places}) for a in STACK_AXES + "C"}
        self.stack = tuple((a, len(self.steps[a])) for a in STACK_AXES if len(self.steps[a]) > 1)
        kinds = {p.get("C", 0): tile.pixelType.name for p, tile in zip(places, tiles, strict=True)}
        if unread := {kind for kind in kinds.values() if "Complex" in kind or "Bgra" in kind}:
            raise NotImplementedError(f"pixels of type {min(unread)}")
        self.channels = _names(metadata, {c: kinds[c] for c in self.steps["C"]})
        x, y, z = ((metadata.findtext(DISTANCE.format(axis)), "m") for axis in "XYZ")
        self.scale = (Scale.stated(x, y, "the CZI metadata") or Scale()).in_unit("um")
        self.spacing = stated(z, (metadata.findtext(INTERVAL), "s"))
        about = metadata.find(f"{DIMENSIONS}/S/Scenes/Scene[@Index='{scene}']")
        self.title = "" if about is None else about.get("Name", "")

    def read(self, plane: int, box: Box) -> Pixels:
        top, left, height, width = box
        window = self.left + left, self.top + top, width, height
        steps = zip(self.stack, self.index(plane), strict=True)
        place = {axis: self.steps[axis][k] for (axis, _), k in steps}
        firsts = {axis: values[0] for axis, values in self.steps.items()}
        valid = np.zeros((height, width), bool)  # A mosaic has gaps.
        with open_czi(str(self.files[0])) as file:
            # Colours are stored as blue, green, red.
            bands = [
                file.read(window, firsts | place | {"C": c}, self.scene)[..., ::-1]
                for c in self.steps["C"]
            ]
            for tile in _tiles(file, plane=place or None, roi=window):
                if tile.coordinate.to_dict().get("S") == self.scene:
                    x0, y0, x1, y1 = np.maximum(np.subtract(_corners(tile), window[:2] * 2), 0)
                    valid[y0:y1, x0:x1] = True
        return np.concatenate([np.moveaxis(band, -1, 0) for band in bands]), valid


def _tiles(file: Any, **which: Any) -> list[Any]:
    """The tiles at full resolution."""
    tiles = []

    def keep(_: int, tile: Any) -> bool:
        tiles.append(tile)
        return True

    file.enumerate_subblocks_subset(keep, only_layer0=True, **which)
    return tiles


def _corners(tile: Any) -> tuple[int, int, int, int]:
    box = tile.logicalRect
    return box.x, box.y, box.x + box.w, box.y + box.h


def _names(metadata: Element, kinds: dict[int, str]) -> tuple[str, ...]:
    given = dict(enumerate(metadata.iterfind(f"{DIMENSIONS}/Channels/Channel")))
    names = named([given[c].get("Name") if c in given else None for c in kinds], len(kinds))
    coloured = [kind.startswith("Bgr") for kind in kinds.values()]
    if all(coloured):
        return in_colour(names)
    return tuple(
        band
        for name, colour in zip(names, coloured, strict=True)
        for band in ([f"{name}_{hue}" for hue in RGB] if colour else [name])
    )
