"""The ellipses that the votes gather on, at every level of the pyramid."""

from typing import Any

import numpy as np

from energies.births import BirthMap
from energies.learned.ballot import frame, offset, poll, vote_of
from energies.learned.network import DX, DY, EVEN, ODD, SIZE, TRUST, UNIT
from energies.learned.pyramid import Pyramid, network_input, raw_pyramid
from energies.scene import Scene
from mpp.core.compiling import compiled, index

LEAST_SUPPORT = 0.05
SHIFTS = 3
OCTAVES = 0.8  # How far from a level's best radius its proposals may be.
CELL = 4  # Of a birth map, in a level's pixels.
LIKELY, FAINTEST = 0.2, 0.002
FRAME = 0.75  # What covers more of the picture is the picture itself, seen against its padding.
CLEAR = 0.3  # An object differs from its ground by so many of their common standard deviations.

MARKS = ("x", "y", "a", "b", "angle")
PROPOSAL = np.dtype([(name, "f8") for name in (*MARKS, "support", "level")])


def voted_shapes(image: Scene | np.ndarray) -> list[BirthMap]:
    """Births at the ellipses that the network's votes gather on, at all sizes."""
    return Scene.of(image).map(_births)


def pyramid(scene: Scene) -> Pyramid:
    """The scene's votes, without those for objects of the wrong polarity."""
    return scene.map(_gathered)[0]


def proposals(scene: Scene) -> np.ndarray:
    """PROPOSAL records in the scene's pixels. Two levels may propose the same object."""
    return scene.map(_gathered)[1]


def votes_at(scene: Scene, x: float, y: float) -> np.ndarray:
    """Rows (x, y, a, b, angle) that the pixels about a point name, however faintly; best first."""
    votes, parts = pyramid(scene), []
    for k, level in enumerate(votes.levels):
        corner = np.array([y - level.top, x - level.left])[:, None] // level.pixel
        places = (corner + np.mgrid[-1:2, -1:2].reshape(2, -1)).astype(int)
        rows, columns = places.clip(0, [[level.rows - 1], [level.columns - 1]])
        own = votes.level(k)[rows, columns].astype(float)
        own[:, DX], own[:, DY] = columns + UNIT * own[:, DX], rows + UNIT * own[:, DY]
        parts.append(
            _in_scene(np.median(own[:, [DX, DY, SIZE, EVEN, ODD, TRUST]], 0)[None], level, k)
        )
    found = np.concatenate(parts)
    oddness = np.log(np.sqrt(found["a"] * found["b"]) / scene.radius) ** 2
    merit = found["support"] * np.exp(-oddness)
    best = found[np.argsort(-merit)][: (merit > FAINTEST).sum()]
    return np.column_stack([best[name] for name in MARKS])


def _gathered(scene: Scene) -> tuple[Pyramid, np.ndarray]:
    votes, parts = raw_pyramid(scene), []
    for k, level in enumerate(votes.levels):
        found = np.zeros((level.rows * level.columns // 4 + 1, 6))
        claimed = np.zeros((level.rows, level.columns), bool)
        found = found[: _gather(votes.cells, level, claimed, found)]
        part = _in_scene(found, level, k)
        if scene.polarity:
            wanted = _contrasts(scene, part) * (1 if scene.polarity == "bright" else -1) > -CLEAR
            _silence(votes.level(k), found[~wanted])
            part = part[wanted]
        octaves = np.log2(np.sqrt(np.sqrt(part.a * part.b) * part.b) / level.best)
        finest, coarsest = k == 0, k == len(votes.levels) - 1
        suited = (finest | (octaves > -OCTAVES)) & (coarsest | (octaves < OCTAVES))
        parts.append(part[suited & (np.pi * part.a * part.b < FRAME * scene.bands[0].size)])
    return votes, np.concatenate(parts).view(np.recarray)


def _in_scene(found: np.ndarray, level: Any, k: int) -> Any:
    """PROPOSAL records, from rows of a level's ellipse and its support."""
    x, y, size, even, odd, support = found.T
    radius, stretch = UNIT * level.pixel * np.exp(size), np.exp(np.hypot(even, odd) / 2)
    columns = [level.left + (x + 0.5) * level.pixel, level.top + (y + 0.5) * level.pixel]
    columns += [radius * stretch, radius / stretch, np.arctan2(odd, even) / 2 % np.pi]
    return np.rec.fromarrays([*columns, support, np.full_like(x, k)], PROPOSAL)


@compiled
def _gather(cells: np.ndarray, level: Any, claimed: np.ndarray, found: np.ndarray) -> int:
    """Shift the vote of each peak of trust to the mean of its supporters. Returns how many."""
    count, rows, columns = 0, level.rows, level.columns
    for row in range(rows):
        for column in range(columns):
            trust, ellipse = vote_of(cells, level, row, column)
            if trust < 2 * LEAST_SUPPORT or claimed[row, column] or count == len(found):
                continue
            highest = trust
            for i in range(max(row - 1, 0), min(row + 2, rows)):
                for j in range(max(column - 1, 0), min(column + 2, columns)):
                    highest = max(highest, cells[index(level.first + i * columns + j), TRUST])
            support = 1.0 if trust == highest else 0.0
            for _ in range(SHIFTS):
                if support > LEAST_SUPPORT / 2:
                    support, ellipse = poll(cells, level, ellipse, 1.0)
            if support < LEAST_SUPPORT:
                continue
            axes, new, old = frame(ellipse), 0, 0
            down, across = axes[2] + abs(axes[1]), axes[0] + abs(axes[1])
            for i in range(max(int(ellipse.y - down), 0), min(int(ellipse.y + down) + 2, rows)):
                for j in range(
                    max(int(ellipse.x - across), 0), min(int(ellipse.x + across) + 2, columns)
                ):
                    own, vote = vote_of(cells, level, i, j)
                    if own > LEAST_SUPPORT and offset(vote.x, vote.y, ellipse, axes) < 0.15:
                        new, old = new + 1 - claimed[i, j], old + claimed[i, j]
                        claimed[i, j] = True
            if 2 * new > old:
                for k in range(5):
                    found[count, k] = ellipse[k]
                found[count, 5] = support
                count += 1
    return count


def _contrasts(scene: Scene, found: Any) -> np.ndarray:
    """How much brighter each ellipse is than the ring around it, in standard deviations."""
    grey = network_input(scene).mean(axis=0)
    turns, reaches = np.exp(2.4j * np.arange(48)), np.sqrt(np.linspace(0.02, 0.8, 48))
    unit = np.stack([reaches * turns, (1.15 + 0.3 * reaches) * turns])[:, :, None]
    points = (unit.real * found.a + 1j * unit.imag * found.b) * np.exp(1j * found.angle)
    rows = np.rint(found.y + points.imag).astype(int).clip(0, len(grey) - 1)
    values = grey[rows, np.rint(found.x + points.real).astype(int).clip(0, grey.shape[1] - 1)]
    inner, outer = values.mean(axis=1)
    return (inner - outer) / (values.std(axis=(0, 1)) + 1e-9)


def _silence(votes: np.ndarray, found: np.ndarray) -> None:
    """Take the trust from the pixels that vote for the middle of these ellipses."""
    discs = np.column_stack([found[:, :2], UNIT * np.exp(found[:, 2]) / 2])
    barred = np.zeros(votes.shape[:2], bool)
    for x, y, reach in np.rint(discs).astype(int).clip(0).tolist():
        barred[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1] = True
    rows, columns = np.nonzero(votes[..., TRUST] > LEAST_SUPPORT / 5)
    ways = UNIT * votes[rows, columns][:, [DY, DX]]
    named = np.rint(np.column_stack([rows, columns]) + ways).astype(int)
    hit = barred[*named.clip(0, np.subtract(barred.shape, 1)).T]
    votes[rows[hit], columns[hit], TRUST] = 0


def _births(scene: Scene) -> list[BirthMap]:
    found, maps = proposals(scene), []
    for k, level in enumerate(pyramid(scene).levels):
        own, cell = np.sort(found[found["level"] == k], order="support"), CELL * level.pixel
        sides = np.ceil(np.divide(scene.shape, cell)).astype(int)
        cells = ((np.column_stack([own["y"], own["x"]]) + 0.5) // cell).astype(int)
        weight, a, b, angle = marks = np.zeros((4, *sides), np.float32)
        for values, name in zip(marks, ("support", "a", "b", "angle"), strict=True):
            values[*cells.clip(0, sides - 1).T] = own[name]
        shapes = np.column_stack([own[name] for name in MARKS])
        maps.append(BirthMap(weight, a, b, angle, cell, (own["support"] > LIKELY).sum(), shapes))
    return maps
