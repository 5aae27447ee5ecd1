"""Why an object was found, or was not: the evidence map, and the terms of its energy.

Both build the model again on one tile of the image, as the search saw it.
"""

import ast
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter

from energies.births import BirthMap
from mpp.core.errors import InputError
from mpp.editing import edits
from mpp.editing.reopen import Reopened
from mpp.figures.overlay_file import name_of, shapes_of
from mpp.maps.maps import Maps
from mpp.maps.windows import Box
from mpp.model.problem import Problem
from mpp.plot import charts
from mpp.plot.overlay import heat_overlay
from mpp.plot.picture import Picture
from mpp.plot.style import plain
from mpp.result.result import Result
from mpp.sampler.measure import measure
from mpp.selection.tiles import Tile
from mpp.shapes.objects import Objects

Point = Sequence[float]


def evidence(result: Result, ax: Axes | None = None, at: Point | None = None) -> Axes:
    """Where the model proposes births, with the outlines on top."""
    maps, (*_, box), problem = _rebuilt(result, at)
    if not problem.births:
        raise InputError("This model has no `births`, and so no evidence map. Try the plot terms.")
    weight = sum(_per_pixel(births, box) for births in problem.births)
    weight = gaussian_filter(weight, problem.radius / 4)  # Lone pixels would not show.
    corners = np.array([[box.left, box.top], [box.left + box.width, box.top + box.height]])
    window = tuple((corners * maps.view.step - 0.5).ravel())
    picture = Picture(window, result.origin.scale)
    return heat_overlay(picture, weight / (weight.max() or 1), "evidence", shapes_of(result), ax)


def terms(result: Result, ax: Axes | None = None, at: Point | None = None) -> Axes:
    """The terms of the object `at` (x, y), or of the best that would fit there, or else of all."""
    maps, tile, problem = _rebuilt(result, at)
    objects, title = result.shapes.objects, ""
    chosen = tile.core.holds(maps.to_scene(objects, maps.whole), margin=1)
    if at is not None:
        id, shape = _candidate(result, at)
        objects = Objects.join([shape, objects[result.ids != id]])
        chosen = np.arange(len(objects)) == 0
        which = f"object {id}" if id in result.ids else "the best shape not shown"
        title = f"{plain(name_of(result), 30)}: {which} at {at[0]:g}, {at[1]:g}"
    ax = charts.shares(energy_terms(problem, maps.to_scene(objects, tile.box), chosen), ax)
    ax.set_title(title)
    return ax


def energy_terms(problem: Problem, objects: Objects, chosen: np.ndarray) -> dict[str, np.ndarray]:
    """What each summand of the unary energy, and the neighbours, add for the `chosen` objects.

    Their sum is the energy with the object less the energy without it.
    """
    values: dict[str, np.ndarray] = {}
    if problem.model.process:
        values["unary"] = problem.process.unary_energies(objects[chosen])
    for text in (
        () if values else _summands(ast.parse(f"({problem.model.unary}\n)", mode="eval").body)
    ):
        values[text] = values.get(text, 0) + measure(problem.value("unary", text), objects[chosen])
    assert problem.scene
    near = chosen | Box(0, 0, *problem.scene.shape).holds(objects, problem.process.reach)
    first, second, pairs = problem.process.links(objects[near])
    neighbours = np.bincount(np.append(first, second), np.tile(pairs, 2), near.sum())
    far = problem.process.far * (len(objects) - 1)
    return values | {"neighbours": neighbours[chosen[near]] + far}


def _per_pixel(births: BirthMap, box: Box) -> np.ndarray:
    """The map's weights, from 0 to 1, at each pixel of the scene."""
    cells = (np.arange(pixels) // births.cell for pixels in (box.height, box.width))
    rows, columns = (index.astype(int) for index in cells)
    weight = births.weight.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
    return weight / (weight.max() or 1)


def _candidate(result: Result, at: Point) -> tuple[int, Objects]:
    """The id and shape of what a pin would choose."""
    pool = edits.apply(result, "pin", at).pool
    assert pool
    [id] = pool.edits[-1].candidates
    return id, pool.candidates.objects[[id - 1]]


def _rebuilt(result: Result, at: Point | None) -> tuple[Maps, Tile, Problem]:
    """The problem on the tile that holds `at`, by default the middle of the image."""
    reopened = Reopened(result)
    x, y = (result.origin.width / 2, result.origin.height / 2) if at is None else at
    if (tile := reopened.tile_at(x, y)) is None:
        raise InputError(f"{x:g},{y:g} lies outside {name_of(result)}. Give x and y in pixels.")
    return reopened.maps, tile, reopened.maps.problem(reopened.maps.model, tile.box)


def _summands(node: ast.expr, negative: bool = False) -> Iterator[str]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        yield from _summands(node.left, negative)
        yield from _summands(node.right, negative != isinstance(node.op, ast.Sub))
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult) and _is_weighed_sum(node):
        factor = ast.unparse(node.right)
        yield from (f"{part} * {factor}" for part in _summands(node.left, negative))
    else:
        yield ("-" if negative else "") + ast.unparse(node)


def _is_weighed_sum(product: ast.BinOp) -> bool:
    """Whether it is a sum of many terms times one more, whose parts are then shown apart."""
    return isinstance(product.right, ast.Call) and len(list(_summands(product.left))) > 2
