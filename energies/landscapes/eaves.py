"""Where roofs end, to a fraction of a pixel."""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from energies.landscapes.roofs import planar, raised, slits
from energies.landscapes.terrain import metres
from energies.scene import Scene

# An edge is put where the blurred roof is at EDGE, which is 0.3 pixels in: a pixel that a roof
# only grazes takes its height.
BLUR, EDGE = 0.7, 0.68
SLIT = 0.8  # A slit narrower than a pixel shows as a dotted line, whose dots must run together.
NECK = 3.0  # In metres: what is narrower is a fence or a hedge, and joins no two roofs.
SLACK = 0.8  # In metres: how far a roof is followed beyond a rectangle.


def roof_outlines(
    image: Scene | np.ndarray, eaves: float = 2.0, flatness: float = 0.17
) -> Callable[[Any, int], np.ndarray]:
    """For `trace`: the roof that each shape covers or all but reaches."""
    scene = Scene.of(image)

    def trace(objects: Any, _chosen: int) -> np.ndarray:
        roofs, shapes = scene.map(_roofs, eaves, flatness), objects.polygons()
        grown = shapely.buffer(shapes, SLACK * max(1 / metres(scene), 1), join_style="mitre")
        shape, roof = shapely.STRtree(roofs).query(grown, "intersects")
        shared = shapely.intersection(grown[shape], roofs[roof])
        parts, pair = shapely.get_parts(shared, return_index=True)
        order, outlines = np.argsort(shapely.area(parts)), np.full(len(shapes), None)
        outlines[shape[pair[order]]] = parts[order]  # The largest comes last.
        outlines[shapely.area(outlines) < objects.area / 3] = None
        return outlines

    return trace


def _roofs(scene: Scene, eaves: float, flatness: float) -> np.ndarray:
    """The polygons of whatever stands high on or beside a plane."""
    from contourpy import contour_generator

    near = ndimage.maximum_filter(scene.map(planar, eaves, flatness) > 0, 5)
    roofs = scene.map(raised, eaves, flatness) * near - SLIT * scene.map(slits, eaves, flatness)
    roofs = ndimage.gaussian_filter(roofs, BLUR)
    y, x = (np.arange(-1, size + 1).clip(-0.5, size - 0.5) for size in scene.shape)
    contours = contour_generator(
        x, y, np.pad(roofs, 1, "edge"), fill_type="ChunkCombinedOffsetOffset"
    )
    filled: Any = contours.filled(EDGE, np.inf)
    (points,), (rings,), (outers,) = filled
    if points is None:
        return np.empty(0, object)
    polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, (rings, outers))
    simpler = shapely.simplify(polygons, 0.25, preserve_topology=False)
    polygons = shapely.make_valid(simpler, method="structure")
    reach = NECK / 2 / metres(scene)
    cores = shapely.buffer(polygons, -reach, join_style="mitre")
    return shapely.get_parts(shapely.buffer(cores, reach, join_style="mitre", mitre_limit=1.5))
