"""The right answer against its closest wrong ones, object by object."""

from collections import defaultdict

import numpy as np
from scipy.sparse import csr_array

from energies.pairs import intersection_area
from mpp.maps.maps import Maps
from mpp.model.model import Model
from mpp.sampler.process import Process
from mpp.shapes.families import allows
from mpp.shapes.objects import Objects
from mpp.shapes.table import ObjectTable
from mpp.study.fitting.examples import LABEL
from mpp.study.fitting.weights import unary_weights, weighted

CLASH = 0.4  # Two shapes are rivals if they share this much of the smaller.


class RankingPairs:
    """The candidates of one image, each with the label that it matches or −1, and their terms.

    The right answer is the candidate of least energy for each label. It must beat leaving that
    object out, adding a false one, and the best wrong shapes that would take the place of right
    ones: a part, two halves, or one shape over several objects.
    """

    def __init__(self, candidates: ObjectTable, model: Model, maps: Maps) -> None:
        process = maps.problem(model).process
        objects = maps.to_scene(candidates.objects, maps.whole).among(process.forms)
        allowed = [allows(shape.limits, objects.a, objects.b) for shape in process.shapes]
        kept = np.choose(objects.kind, allowed) & np.isfinite(process.unary_energies(objects))
        self.labels = candidates.columns[LABEL][kept]
        self.terms = _terms(objects[kept], model, maps)
        self.clashes = _clashes(objects[kept], process)

    def margins(self, weights: np.ndarray) -> np.ndarray:
        """A row for each contest at these weights: the wrong side's terms less the right's."""
        energies = self.terms @ np.append(1, weights)
        order = np.argsort(energies, kind="stable")
        matching, wrong = order[self.labels[order] >= 0], order[self.labels[order] < 0]
        right = set(matching[np.unique(self.labels[matching], return_index=True)[1]].tolist())
        rivals = self._rivals(wrong.tolist(), right)
        false, pairs = rivals.pop(frozenset(), []), []
        for displaced, (best, *others) in rivals.items():
            sides = [best, *(other for other in others if energies[other] < 0)], list(displaced)
            pairs.append(self.terms[sides[0]].sum(axis=0) - self.terms[sides[1]].sum(axis=0))
            if displaced <= right and energies[sides[0]].sum() < energies[sides[1]].sum():
                # The detector would show the rival here, so it is the rival's score that matters.
                right -= displaced
                false.append(best)
        return np.vstack([-self.terms[sorted(right)], self.terms[false], *pairs])

    def _rivals(self, wrong: list[int], right: set[int]) -> dict[frozenset[int], list[int]]:
        """The first wrong shapes that fit side by side, by the right ones that they displace."""
        rivals: dict[frozenset[int], list[int]] = defaultdict(list)
        for shape in wrong:
            side_by_side = rivals[self.clashes[shape] & right]
            if self.clashes[shape].isdisjoint(side_by_side):
                side_by_side.append(shape)
        return rivals


def _terms(objects: Objects, model: Model, maps: Maps) -> np.ndarray:
    """A column for the part of the energy that has no weight, then one for each weight.

    They are read off the whole energy with one weight at 1 and the rest at 0, so nothing compiles.
    """
    off = dict.fromkeys(unary_weights(model), 0.0)
    rest, *terms = (
        maps.problem(weighted(model, weights)).process.unary_energies(objects)
        for weights in (off, *(off | {name: 1.0} for name in off))
    )
    return np.column_stack([rest, *(term - rest for term in terms)])


def _clashes(objects: Objects, process: Process) -> list[frozenset[int]]:
    """The rivals of each shape."""
    overlaps = Process(process.shapes, process.window, process.counts, binary=intersection_area())
    first, second, shared = overlaps.links(objects)
    clash = shared > CLASH * np.minimum(objects.area[first], objects.area[second])
    pairs = csr_array((shared[clash], (first[clash], second[clash])), (len(objects),) * 2)
    return [frozenset(row) for row in (pairs + pairs.T).tolil().rows]
