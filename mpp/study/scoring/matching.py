"""How the objects found in one image overlap the true ones."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from mpp.result.result import Result
from mpp.study.scoring.truth import Painted, Truth, clipped


@dataclass(frozen=True, eq=False)
class Comparison:
    """One image against its truth.

    ious     a row for each true object and a column for each row of the result's table;
             a true point has 1 with each object around it
    found    how many objects were found, less those with nothing in the searched area
    shared   the area, in pixels, that lies in both a true and a found object
    covered  the area that lies in either
    """

    ious: csr_array
    found: int
    shared: float = 0.0
    covered: float = 0.0
    points: bool = False

    @property
    def true(self) -> int:
        return self.ious.shape[0]

    def pairs(self, iou: float = 0.5) -> tuple[np.ndarray, np.ndarray]:
        """Indices of true and found objects: a largest one-to-one matching with at least `iou`."""
        partners = maximum_bipartite_matching(self.ious >= iou, perm_type="column")
        return np.flatnonzero(partners >= 0), partners[partners >= 0]


def compare(result: Result, truth: Truth, boxes: bool = False) -> Comparison:
    """Compare by pixels with a label image, and else by geometry; with `boxes`, by bounding box."""
    if isinstance(truth, Painted) and not boxes:
        whole = 0, 0, result.origin.height, result.origin.width
        return _by_pixels(truth, result.layout.paint(whole), len(result))
    true, found = truth.geometries, clipped(result.geometries(), result.searched_area())
    count = int((shapely.area(found) > 0).sum())
    if truth.points:
        rows, columns = shapely.STRtree(found).query(true, "intersects")
        hits = csr_array((np.ones(len(rows)), (rows, columns)), (len(true), len(found)))
        return Comparison(hits, count, points=True)
    if boxes or truth.boxes:
        true, found = shapely.envelope(true), shapely.envelope(found)
    ious = iou_matrix(*intersections(true, found), shapely.area(true), shapely.area(found))
    true, found = _dissolved(true), _dissolved(found)
    shared = intersections(true, found)[2].sum()
    covered = shapely.area(true).sum() + shapely.area(found).sum() - shared
    return Comparison(ious, count, float(shared), float(covered))


def _by_pixels(truth: Painted, found: np.ndarray, count: int) -> Comparison:
    true, found = truth.labels, found * truth.searched
    both = (true > 0) & (found > 0)
    pairs, shared = np.unique(
        (true[both] - 1) * np.int64(count) + found[both] - 1, return_counts=True
    )
    true_areas = np.bincount(true[true > 0])[1:]
    found_areas = np.bincount(found[found > 0], minlength=count + 1)[1:]
    ious = iou_matrix(pairs // count, pairs % count, shared, true_areas, found_areas)
    covered = true_areas.sum() + found_areas.sum() - shared.sum()
    return Comparison(ious, int((found_areas > 0).sum()), float(shared.sum()), float(covered))


def intersections(true: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The indices of the pairs that meet, and the area that each shares."""
    rows, columns = shapely.STRtree(found).query(true, "intersects")
    return rows, columns, shapely.area(shapely.intersection(true[rows], found[columns]))


def iou_matrix(
    rows: np.ndarray, columns: np.ndarray, shared: np.ndarray, true: np.ndarray, found: np.ndarray
) -> csr_array:
    union = true[rows] + found[columns] - shared
    return csr_array((shared / union, (rows, columns)), (len(true), len(found)))


def _dissolved(polygons: np.ndarray) -> np.ndarray:
    """The same ground as polygons that do not overlap."""
    return shapely.get_parts(shapely.disjoint_subset_union_all(polygons))
