"""Where a scene's objects lie, and their forms."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numba
import numpy as np

from training.scenes.fields import SIDE, Dice, X, Y, blur, distance_within, step

FORMS = {"circle": 4, "ellipse": 3.5, "lumpy": 4, "rod": 3, "box": 2, "facets": 1.8, "star": 0.5}
PACKINGS = {"apart": 3, "clumps": 4, "packed": 2.5, "heap": 2.5, "lattice": 0.7, "merged": 1.5}
ASPECTS = {"circle": 1.06, "ellipse": 2.6, "lumpy": 2.2, "rod": 11, "box": 5, "facets": 1.9}
COVERS = {"apart": (0.004, 0.35), "clumps": (0.04, 0.7), "packed": (0.6, 1.5), "heap": (0.1, 1.8)}
GAPS = {"apart": (1.05, 1.4), "clumps": (0.8, 1.05), "packed": (0.72, 1.02), "heap": (0.5, 0.9)}
COVERS["merged"], GAPS["merged"] = (0.1, 1.2), (0.55, 0.85)
COVERS["few"], GAPS["few"] = (0.02, 0.3), (0.42, 0.9)  # A thin heap.
COVERS["scattered"], GAPS["scattered"] = (0.02, 0.2), (1.2, 2)
TURNS = np.linspace(0, 2 * np.pi, 65)


@dataclass
class Layout:
    rows: np.ndarray  # x, y, half-length, half-width, angle. Row 0 stands for the ground.
    owner: np.ndarray  # The object that a pixel is in, or just outside.
    depth: np.ndarray  # 0 at the owner's core, and 1 on its own outline.
    cover: np.ndarray  # The share of the pixel that the owner covers.
    thickness: np.ndarray  # Of all objects there, seen through.
    radius: float
    heaped: bool  # Or merged: either way there is no seam where two objects meet.

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def labels(self) -> np.ndarray:
        return self.owner * (self.cover > 0.5)

    @cached_property
    def width(self) -> np.ndarray:
        return self.rows[:, 3].astype(np.float32)[self.owner]

    @cached_property
    def inward(self) -> np.ndarray:
        """The distance from the outline, in pixels. In a heap, a hidden outline does not count."""
        if self.heaped:
            return ((1 - self.depth) * self.width).clip(0)
        seams = cv2.morphologyEx(self.labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return blur(distance_within((self.labels > 0) & (seams == 0)), 0.6) + 0.4 * self.cover

    @cached_property
    def outward(self) -> np.ndarray:
        return blur(distance_within(self.labels == 0), 0.6)

    @cached_property
    def dome(self) -> np.ndarray:
        return np.sqrt(1 - (1 - self.inward / self.width).clip(0, 1) ** 2) * self.cover

    @cached_property
    def local(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's place along and across its owner, from -1 to 1."""
        x, y, a, b, angle = self.rows.astype(np.float32).T[:, self.owner]
        cos, sin = np.cos(angle), np.sin(angle)
        return ((X - x) * cos + (Y - y) * sin) / a, ((Y - y) * cos - (X - x) * sin) / b


def arrange(
    dice: Dice,
    radius: float,
    form: str = "",
    packing: str = "",
    swell: float = 1,
    aspect: float = 0,
    spread: float = 0,
) -> Layout:
    """Objects of a typical `radius`. With `swell`, they grow until they meet."""
    form, packing = form or dice.pick(FORMS), packing or dice.pick(PACKINGS)
    if packing == "merged" and form not in ("circle", "ellipse"):
        form, aspect = "ellipse", dice.even(1, 1.4)
    aspect = aspect or dice.log(1.8 if form == "rod" else 1, ASPECTS.get(form, 1.5))
    aspect = 1 if form == "box" and dice.chance(0.25) else aspect
    aspect = min(aspect, max((radius / 1.3) ** 2, 1))
    if packing == "lattice":
        rows = _lattice(dice, radius, aspect, form)
    else:
        spread = spread or dice.log(0.04, 0.25 if packing == "merged" else 0.75)
        rows = _scatter(dice, radius, aspect, spread, form, packing)
    rows = np.vstack([[0, 0, radius, radius, 0], rows])
    count = len(rows)
    kinds = [form] * count
    if dice.chance(0.3 if packing == "scattered" else 0.12):
        kinds = [dice.pick(FORMS) for _ in kinds]
    powers = np.select(
        [np.equal(kinds, "rod"), np.equal(kinds, "box")],
        [-dice.pick({2.0: 3, 3.0: 1}), dice.pick({dice.log(3, 30): 2, 80.0: 3})],
        2.0,
    )
    profiles = np.ones((count, len(TURNS)))
    for kind in sorted(set(kinds) & {"lumpy", "facets", "star"}):
        profiles[np.equal(kinds, kind)] = _profiles(dice, kind, kinds.count(kind))
    bends = dice.rng.normal(0, dice.even(0, 0.3), count) * (form in ("rod", "lumpy"))
    x, y = X, Y
    if form in ("lumpy", "star") or (form == "ellipse" and dice.chance(0.5)) or swell > 1:
        size = radius * dice.log(0.5, 2)
        x, y = (axis + dice.grain(size) * size * dice.log(0.01, 0.1) for axis in (X, Y))
    heaped = packing in ("heap", "few")
    owner, depth, thickness = _draw(
        rows, powers, profiles, bends * dice.chance(0.4), x, y, heaped, swell
    )
    cover = step((swell - depth) * rows[:, 3].astype(np.float32)[owner]) * (owner > 0)
    if heaped:  # An edge over another object hides no ground.
        cover = np.maximum(cover, cv2.erode(np.float32(owner > 0), np.ones((3, 3), np.uint8)))
    return Layout(rows, owner, depth, cover, thickness, radius, heaped or packing == "merged")


def _scatter(
    dice: Dice, radius: float, aspect: float, spread: float, form: str, packing: str
) -> np.ndarray:
    area = (SIDE + 2 * radius) ** 2
    wanted = min(int(dice.log(*COVERS[packing]) * area / (np.pi * radius**2)) + 1, 900)
    radii = radius * np.exp(dice.rng.normal(0, spread, 5 * wanted).clip(-1.5, 1.5))
    if dice.chance(0.18):  # A second population.
        radii[dice.rng.random(len(radii)) < dice.even(0.3, 0.8)] *= dice.log(0.1, 0.6)
    radii[: wanted // 2] = (
        -np.sort(-radii[: wanted // 2]) if packing != "heap" else radii[: wanted // 2]
    )
    radii = radii.clip(min(radius, 2.4))
    vary = dice.rng.normal(0, dice.even(0.05, 0.3) * np.log(aspect + 0.1), len(radii))
    stretch = np.sqrt((aspect * np.exp(vary)).clip(1))
    a, b = radii * stretch, radii / stretch
    if form == "rod" and dice.chance(0.6):  # Of one width, as bacteria are.
        b = np.full_like(b, radius / np.sqrt(aspect))
        a = np.maximum(a, b)
    angles = dice.turn() + dice.rng.normal(0, dice.pick({0.15: 1, 0.5: 1, 9.0: 4}), len(a))
    if dice.chance(
        0.5 if form == "box" or packing == "scattered" else 0.1
    ):  # Upright, as a caption is.
        angles *= dice.rng.random(len(a)) < dice.even(0.2, 1.2)
    cling = 0.0 if packing in ("apart", "scattered") else dice.even(0.6, 0.99)
    gap, aligned = dice.even(*GAPS[packing]), dice.even(0, 1) * (aspect > 2 or form == "box")
    gap = max(gap, 0.9) if aspect > 2.5 and packing != "heap" else gap
    return _place(dice.rng, a, b, angles, wanted, gap, cling, aligned)


def _lattice(dice: Dice, radius: float, aspect: float, form: str) -> np.ndarray:
    a, b, gap = radius * aspect**0.5, radius / aspect**0.5, dice.log(0.97, 1.5)
    reach = min(int(SIDE / b / 2) + 2, 30)
    i, j = np.mgrid[-reach:reach, -reach:reach].reshape(2, -1)
    staggered = form != "box" and dice.chance(0.8)
    u = (2 * i + staggered * (j % 2)) * (a + (gap - 1) * b)
    v = j * (1.75 if staggered and form != "rod" else 2) * b * gap
    angle, jitter = dice.turn() * dice.chance(0.8), b * dice.log(0.01, 0.12)
    noise = dice.rng.normal(0, 1, (4, len(u)))
    x = SIDE * dice.even(0.3, 0.7) + u * np.cos(angle) - v * np.sin(angle) + jitter * noise[0]
    y = SIDE * dice.even(0.3, 0.7) + u * np.sin(angle) + v * np.cos(angle) + jitter * noise[1]
    size = np.exp(noise[2] * dice.log(0.01, 0.08))
    rows = np.column_stack([x, y, a * size, b * size, angle + noise[3] * 0.08 / aspect])
    rows = rows[(np.abs(rows[:, :2] - SIDE / 2) < SIDE / 2 + a).all(1)]
    here = dice.grain(dice.log(20, 150))[*rows[:, 1::-1].clip(0, SIDE - 1).astype(int).T]
    return rows[(here > dice.even(-3, 0.3)) & (dice.rng.random(len(rows)) > dice.log(0.003, 0.3))]


def _profiles(dice: Dice, kind: str, count: int) -> np.ndarray:
    """The outline's distance from the centre, at each of `TURNS`."""
    if kind == "facets":
        sides = dice.rng.integers(3, 9, (count, 1, 1) if dice.chance(0.6) else (1, 1, 1))
        wobble = dice.rng.normal(0, dice.pick({0.0: 1, 0.15: 2}), (2, count, 8, 1))
        normals = 2 * np.pi * (np.arange(8)[:, None] % sides + wobble[0]) / sides
        depth = (np.cos(TURNS - normals) * (1.1 + wobble[1] / 2)).max(1)
        return 1 / np.maximum(depth, dice.even(0.68, 0.95))
    waves = np.arange(2, 12)[:, None]
    rough = dice.log(0.03, 0.22) if kind == "lumpy" else dice.log(0.1, 0.3)
    heights = dice.rng.normal(0, rough, (count, 10, 1)) / (waves / 2) ** dice.even(0.7, 1.8)
    phases = dice.rng.uniform(0, 2 * np.pi, (count, 10, 1))
    heights[:, 0] /= 2
    return np.exp((heights * np.cos(waves * TURNS + phases)).sum(1)).clip(0.5, 1.45)


@numba.njit(cache=True, fastmath=True)
def _apart(first: np.ndarray, second: np.ndarray) -> float:
    """The least distance between two capsules' axes, over the sum of their half-widths."""
    if np.hypot(first[0] - second[0], first[1] - second[1]) > 1.5 * (first[2] + second[2]):
        return 9.0
    least, cos, sin = 1e9, np.cos(second[4]), np.sin(second[4])
    along_x, along_y = np.cos(first[4]), np.sin(first[4])
    for k in range(-4, 5):
        along = k / 4 * (first[2] - first[3])
        dx, dy = first[0] + along * along_x - second[0], first[1] + along * along_y - second[1]
        u = max(abs(dx * cos + dy * sin) - second[2] + second[3], 0)
        least = min(least, u * u + (dy * cos - dx * sin) ** 2)
    return np.sqrt(least) / (first[3] + second[3])


@numba.njit(cache=True, fastmath=True)
def _place(
    rng: np.random.Generator,
    a: np.ndarray,
    b: np.ndarray,
    angles: np.ndarray,
    wanted: int,
    gap: float,
    cling: float,
    aligned: float,
) -> np.ndarray:
    rows, count = np.zeros((wanted, 5)), 0
    for attempt in range(3 * len(a)):
        k = attempt // 3
        new = rows[count]
        new[2], new[3], new[4] = a[k], b[k], angles[k]
        new[0], new[1] = rng.uniform(-b[k], SIDE + b[k]), rng.uniform(-b[k], SIDE + b[k])
        if count and rng.random() < cling:
            mate, towards = rows[rng.integers(0, count)], rng.uniform(0, 2 * np.pi)
            if rng.random() < aligned:
                new[4] = mate[4] + rng.normal(0, 0.08)
            new[:2] = mate[:2]
            while _apart(new, mate) < gap:
                new[0] += 0.06 * b[k] * np.cos(towards)
                new[1] += 0.06 * b[k] * np.sin(towards)
        free = max(abs(new[0] - SIDE / 2), abs(new[1] - SIDE / 2)) < SIDE / 2 + a[k]
        for other in range(count):
            far = 1.5 * (new[2] + rows[other, 2])
            if free and abs(new[0] - rows[other, 0]) < far and abs(new[1] - rows[other, 1]) < far:
                free = _apart(new, rows[other]) >= gap
        count += free
        if count == wanted:
            break
    return rows[:count]


@numba.njit(cache=True, fastmath=True)
def _draw(
    rows: np.ndarray,
    powers: np.ndarray,
    profiles: np.ndarray,
    bends: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    heaped: bool,
    swell: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Owner, depth and thickness. A negative power is that of a capsule's ends."""
    owner, nearest = np.zeros((SIDE, SIDE), np.int16), np.full((SIDE, SIDE), 9, np.float32)
    thickness = np.zeros((SIDE, SIDE), np.float32)
    for k in range(1, len(rows)):
        x, y, a, b, angle = rows[k]
        cos, sin, power, edge = np.cos(angle), np.sin(angle), abs(powers[k]), swell + 0.5 / b
        far, plain = 1.5 * edge * a + 2, (profiles[k] == 1).all()
        for i in range(max(int(y - far), 0), min(int(y + far) + 1, SIDE)):
            for j in range(max(int(x - far), 0), min(int(x + far) + 1, SIDE)):
                dx, dy = xs[i, j] - x, ys[i, j] - y
                u = dx * cos + dy * sin
                v = (dy * cos - dx * sin + bends[k] * (u * u / a - a / 3)) / b
                u = max(abs(u) - a + b, 0) / b if powers[k] < 0 else u / a
                depth = np.sqrt(u * u + v * v)
                if depth > 1.5 * edge:
                    continue
                if power != 2:
                    depth = (abs(u) ** power + abs(v) ** power) ** (1 / power)
                if not plain:
                    at = (np.arctan2(v, u) / np.pi + 1) * 31.999
                    depth /= profiles[k, int(at)] * (1 - at % 1) + profiles[k, int(at) + 1] * (
                        at % 1
                    )
                if depth < 1:
                    thickness[i, j] += np.sqrt(1 - depth * depth)
                if (heaped and depth < 1) or (
                    depth < min(nearest[i, j], edge) and not (heaped and nearest[i, j] < 1)
                ):
                    owner[i, j], nearest[i, j] = k, depth
    return owner, nearest, thickness
