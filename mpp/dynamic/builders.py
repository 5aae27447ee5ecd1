"""Two classic models on any graph. Variable i is vertex i, and constraint k is edge k."""

import numpy as np
from numpy.typing import ArrayLike

from mpp.dynamic.sampler import Sampler


def grid_edges(height: int, width: int) -> np.ndarray:
    """The pairs of neighbours in a grid whose cells are numbered row by row."""
    cells = np.arange(height * width).reshape(height, width)
    across = np.stack([cells[:, :-1], cells[:, 1:]], axis=-1)
    down = np.stack([cells[:-1], cells[1:]], axis=-1)
    return np.concatenate([across.reshape(-1, 2), down.reshape(-1, 2)])


def ising(
    count: int,
    edges: ArrayLike,
    coupling: ArrayLike,
    field: ArrayLike = 0.0,
    *,
    copies: int = 1,
    seed: int = 0,
) -> Sampler:
    """A sampler of exp(Σ J s_i s_j + Σ h s_i). The values 0 and 1 stand for spins −1 and +1.

    J  `coupling`, one number or one for each edge
    h  `field`, one number or one for each of the `count` vertices
    """
    spins = np.array([-1.0, 1.0])
    sampler = Sampler(copies, seed)
    sampler.add_variables(np.outer(np.broadcast_to(field, count), spins), log=True)
    tables = np.multiply.outer(coupling, np.outer(spins, spins))
    sampler.add_constraints(np.reshape(edges, (-1, 2)), tables, log=True)
    return sampler


def hard_core(
    count: int, edges: ArrayLike, fugacity: ArrayLike, *, copies: int = 1, seed: int = 0
) -> Sampler:
    """A sampler of Π λ^x_i, over the x in which no edge has a 1 at both ends.

    λ  `fugacity`, one number or one for each of the `count` vertices
    """
    sampler = Sampler(copies, seed)
    sampler.add_variables(np.column_stack([np.ones(count), np.broadcast_to(fugacity, count)]))
    sampler.add_constraints(np.reshape(edges, (-1, 2)), [[1, 1], [1, 0]])
    return sampler
