"""All that footprints need of the image and the parcels, found once at the end of a search."""

import logging
import math
from collections.abc import Iterator

import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.io.image import Image
from mpp.io.scale import EDGE
from mpp.maps.maps import Maps
from mpp.maps.windows import WHOLE_SIDE, Box
from mpp.model.model import EntryError, Model
from mpp.model.problem import Problem
from mpp.model.vocabulary import entry
from mpp.result.blocks import cut
from mpp.result.footprints import House, Merging
from mpp.sampler.measure import measure
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable

GAP, LEAST_DETAIL = 0.25, 0.8  # In working pixels.
SIDE = 1024  # Of the parts in which a large image is read again.
PROBES = 12  # A house is measured on a grid of so many points a side.


def read_parcels(image: Image, model: Model) -> np.ndarray:
    """The lines of the model's parcels that lie on the image, in its pixels."""
    if (path := model.parcels()) is None:
        return np.empty(0, object)
    from mpp.io.vectors import read_geometries

    frame = -EDGE, -EDGE, image.width - EDGE, image.height - EDGE
    parts = shapely.get_parts(shapely.get_parts(read_geometries(path, image.scale, frame)[1]))
    kinds = shapely.get_dimensions(parts)
    if not len(parts):
        logging.getLogger("mpp").warning(f"{image.name}: no parcel of {path.name} lies on it.")
    elif not kinds.any():
        raise InputError(f"{path.name} holds only points. Give parcels as polygons or lines.")
    return np.concatenate([shapely.get_rings(parts), parts[kinds == 1]])


def merging_of(
    maps: Maps, model: Model, shapes: ObjectTable, parcels: np.ndarray
) -> Merging | None:
    """What `model` asks for these shapes and lines, which are in the image's pixels."""
    if not model.image.merge:
        return None
    asked, shrink = model.footprints, maps.ruler.shrink
    with entry("footprints.detail"):
        detail = asked.detail and max(maps.ruler.span(asked.detail)[0], LEAST_DETAIL)
    merging = Merging(GAP * shrink, float(detail or 0) * shrink)
    if not (len(shapes) and (asked.party_walls or len(parcels))):
        return merging
    blocks = merging.blocks(shapes, np.arange(len(shapes)))[0]
    parcels = parcels[np.unique(shapely.STRtree(parcels).query(blocks, "intersects")[1])]
    parcels = _kept(parcels, merging)
    houses, measures = list(blocks[:0]), list[dict[str, float]]()
    for problem, box, own in _parts(maps, model, blocks):
        steps = (
            _kept(_steps(maps, problem, box, own), merging) if asked.party_walls else parcels[:0]
        )
        pieces, block = cut(own, np.append(parcels, steps), merging.sliver)
        shared = np.bincount(block)[block] > 1
        houses += list(pieces)
        measures += [
            _measures(maps, problem, box, piece) if part else {}
            for piece, part in zip(pieces, shared, strict=True)
        ]
    if len(houses) == len(blocks):
        return merging
    points = (
        shapely.get_coordinates(shapely.maximum_inscribed_circle(houses, 0.5))[::2]
        .round(2)
        .tolist()
    )
    order = np.lexsort(shapely.get_coordinates(shapely.centroid(houses)).T)
    merging.houses = [House(points[k][0], points[k][1], measures[k]) for k in order]
    return merging


def _kept(lines: np.ndarray, merging: Merging) -> np.ndarray:
    """The lines, rounded as they are now stored in `merging`."""
    texts = shapely.to_wkt(lines, 2)
    merging.lines += texts.tolist()
    return shapely.from_wkt(texts)


def _parts(
    maps: Maps, model: Model, blocks: np.ndarray
) -> Iterator[tuple[Problem, Box, np.ndarray]]:
    """The blocks by neighbourhood, each with the model on a box around them."""
    if max(maps.view.shape) < WHOLE_SIDE:
        yield maps.problem(model), maps.whole, blocks
        return
    bounds = shapely.bounds(blocks) / np.tile(maps.view.step, 2)
    places = np.unique(bounds[:, :2].clip(0) // SIDE, axis=0, return_inverse=True)[1]
    context = math.ceil(model.image.context * (maps.radius or 0)) + 2
    for place in np.unique(places):
        own = places == place
        first, last = bounds[own, 1::-1].min(axis=0), bounds[own, :1:-1].max(axis=0)
        box = Box(*map(int, [*first, *(last - first)])).grown(context, maps.view.shape)
        yield maps.problem(model, box), box, blocks[own]


def _steps(maps: Maps, problem: Problem, box: Box, blocks: np.ndarray) -> np.ndarray:
    cuts = problem.value("footprints.party_walls", problem.model.footprints.party_walls or "")
    if not callable(cuts):
        raise EntryError("footprints.party_walls", "this must be a function that gives lines.")
    step, corner = maps.view.step, np.array([box.left, box.top]) + EDGE
    lines = cuts(shapely.transform(blocks, lambda xy: (xy + EDGE) / step - corner))
    return shapely.transform(lines, lambda xy: (xy + corner) * step - EDGE)


def _measures(maps: Maps, problem: Problem, box: Box, house: shapely.Geometry) -> dict[str, float]:
    """The means of the model's measures over small shapes spread across the house."""
    left, top, right, bottom = house.bounds
    shares = (np.arange(PROBES) + 0.5) / PROBES
    x, y = np.meshgrid(left + shares * (right - left), top + shares * (bottom - top))
    inside = shapely.contains_xy(house, x, y)
    rows = np.tile([0, 0, 0.1, 0.1, 0, 0], (inside.sum(), 1))
    rows[:, 0], rows[:, 1] = x[inside], y[inside]
    probes = maps.to_scene(Objects(rows, problem.process.forms), box)
    means = {
        name: float(measure(problem.value(f"measures.{name}", text), probes).mean())
        for name, text in problem.model.measures.items()
        if len(probes)
    }
    return {name: mean for name, mean in means.items() if math.isfinite(mean)}
