"""Exact samples of a finite graphical model, kept exact while the model changes.

Feng, Vishnoi and Yin, "Dynamic sampling from graphical models", STOC 2019.
"""

from mpp.dynamic.builders import grid_edges, hard_core, ising
from mpp.dynamic.ordering import TooWide
from mpp.dynamic.sampler import BudgetSpent, Sampler

__all__ = ["BudgetSpent", "Sampler", "TooWide", "grid_edges", "hard_core", "ising"]
