"""Binary variables with pair links: which of a set of candidates are present."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mpp.core.random import Seed
from mpp.dynamic.sampler import Sampler


class Clamp(NamedTuple):
    """Forces the candidates with these ids to be present, or absent."""

    ids: tuple[int, ...]
    present: bool


class Field(NamedTuple):
    """log μ(x) = Σ weights_i x_i + Σ links_ij x_i x_j, each pair once, for x in {0, 1}.

    ids      rising; they stay with the candidates when a field is restricted
    weights  +∞ forces a candidate present, and −∞ absent
    links    symmetric and finite
    """

    ids: np.ndarray
    weights: np.ndarray
    links: sparse.csr_array

    def restricted(self, members: np.ndarray) -> "Field":
        """The law of `members` (rising positions, or flags) when the others are absent."""
        return Field(self.ids[members], self.weights[members], self.links[members][:, members])

    def clamped(self, clamps: Iterable[Clamp]) -> "Field":
        """The field after each clamp in turn: the later one wins."""
        forced = {id: np.inf if present else -np.inf for ids, present in clamps for id in ids}
        weights = map(forced.get, self.ids.tolist(), self.weights.tolist())
        return self._replace(weights=np.fromiter(weights, float))

    def components(self, cut: float = 0.0) -> np.ndarray:
        """A label for each candidate, shared by those that links stronger than `cut` connect."""
        return connected_components(abs(self.links) > cut, directed=False)[1]

    def tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log weights, scopes and log tables of this field as a general model."""
        links = self.links.tocoo()
        once = links.row < links.col
        scopes = np.column_stack([links.row[once], links.col[once]])
        tables = np.zeros((len(scopes), 2, 2))
        # Between two forced candidates a link is a constant, and a hard one would drown the rest.
        forced = (self.weights[scopes] == np.inf).all(axis=1)
        tables[:, 1, 1] = np.where(forced, 0.0, links.data[once])
        return np.minimum(0.0, np.outer(self.weights, [-1, 1])), scopes, tables

    def sampler(self, copies: int, seed: Seed) -> Sampler:
        weights, scopes, tables = self.tables()
        sampler = Sampler(copies, seed)
        sampler.add_variables(weights, log=True, streams=self.ids)
        sampler.add_constraints(scopes, tables, log=True)
        return sampler


def symmetric(count: int, pairs: np.ndarray, values: np.ndarray) -> sparse.csr_array:
    """The links of `count` candidates, from each linked pair once."""
    upper = sparse.csr_array((values, (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return upper + upper.T


def members_by_label(labels: np.ndarray) -> list[np.ndarray]:
    """The rising positions of each label."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
