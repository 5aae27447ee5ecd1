"""One object, as compiled code sees it. `energies.body` describes the methods."""

import math
from typing import Any, NamedTuple

import numpy as np

from mpp.core.compiling import inlined, part
from mpp.shapes.forms import OUTLINE_POINTS
from mpp.shapes.objects import ellipse_perimeter
from mpp.shapes.overlap import lens_area, shared_area

GOLDEN_SHARE = (3 - math.sqrt(5)) / 2
inlined(ellipse_perimeter)


@part
class Body(NamedTuple):
    x: float
    y: float
    a: float
    b: float
    angle: float
    cos: float
    sin: float
    radius: float
    kind: Any
    forms: np.ndarray  # The FORM records of all kinds.

    def form(self) -> Any:
        return self.forms[np.uint64(self.kind)]

    def area(self) -> float:
        return self.form()["area"] * self.a * self.b

    def perimeter(self) -> float:
        if self.form()["round"]:
            return ellipse_perimeter(self.a, self.b)
        corners, total = self.form()["corners"], 0.0
        for k in range(self.form()["sides"]):
            du, dv = corners[k + 1, 0] - corners[k, 0], corners[k + 1, 1] - corners[k, 1]
            total += math.sqrt((self.a * du) ** 2 + (self.b * dv) ** 2)
        return total

    def place(self, u: float, v: float) -> tuple[float, float]:
        along, across = self.a * u, self.b * v
        return (
            self.x + along * self.cos - across * self.sin,
            self.y + along * self.sin + across * self.cos,
        )

    def unplace(self, x: float, y: float) -> tuple[float, float]:
        """The inverse of `place`."""
        dx, dy = x - self.x, y - self.y
        return (dx * self.cos + dy * self.sin) / self.a, (dy * self.cos - dx * self.sin) / self.b

    def depth(self, x: float, y: float) -> float:
        u, v = self.unplace(x, y)
        if self.form()["round"]:
            return 1 - math.sqrt(u * u + v * v)
        corners, farthest = self.form()["corners"], 0.0
        for k in range(self.form()["sides"]):
            du, dv = corners[k + 1, 0] - corners[k, 0], corners[k + 1, 1] - corners[k, 1]
            farthest = max(farthest, (u * dv - v * du) / (corners[k, 0] * dv - corners[k, 1] * du))
        return 1 - farthest

    def contains(self, x: float, y: float) -> bool:
        return self.depth(x, y) >= 0

    def outline(self, k: int, count: int) -> tuple[float, float, float, float]:
        table, share = self.form()["outline"], 1 / count
        row = np.uint64(int((k + 0.5) * (share * OUTLINE_POINTS) + 1e-9))
        x, y = self.place(table[row, 0], table[row, 1])
        along, across = self.b * share * table[row, 3], -self.a * share * table[row, 2]
        return x, y, along * self.cos - across * self.sin, along * self.sin + across * self.cos

    def inner(self, k: int, count: int) -> tuple[float, float]:
        """Point k of `count` spread evenly over the inside, each a golden angle past the last."""
        table, turns = self.form()["outline"], k * GOLDEN_SHARE
        row = np.uint64(int((turns - int(turns)) * OUTLINE_POINTS))
        scale = math.sqrt((k + 0.5) * (1 / count))
        return self.place(scale * table[row, 0], scale * table[row, 1])

    def half_height(self) -> float:
        along, across = self.a * self.sin, self.b * self.cos
        if self.form()["round"]:
            return math.sqrt(along * along + across * across)
        return abs(along) + abs(across)

    def chord(self, y: float) -> tuple[float, float]:
        form = self.form()
        u, v = self.unplace(self.x, y)
        du, dv = self.cos / self.a, -self.sin / self.b
        if form["round"]:
            speed, foot = du * du + dv * dv, u * du + v * dv
            half = math.sqrt(max(0.0, speed - (u * dv - v * du) ** 2))
            return self.x - (foot + half) / speed, self.x - (foot - half) / speed
        corners, left, right = form["corners"], -self.radius, self.radius
        for k in range(form["sides"]):
            eu, ev = corners[k + 1, 0] - corners[k, 0], corners[k + 1, 1] - corners[k, 1]
            room = (corners[k, 0] - u) * ev - (corners[k, 1] - v) * eu
            rate = du * ev - dv * eu
            if rate > 0:
                right = min(right, room / rate)
            elif rate < 0:
                left = max(left, room / rate)
            elif room < 0:
                return self.x, self.x
        return (self.x + left, self.x + right) if left < right else (self.x, self.x)

    def sides(self) -> int:
        return self.form()["sides"]

    def corner(self, k: int) -> tuple[float, float]:
        return self.place(self.form()["corners"][k, 0], self.form()["corners"][k, 1])

    def overlap(self, other: "Body") -> float:
        if self.form()["round"] & other.form()["round"] & (self.a == self.b) & (other.a == other.b):
            return lens_area(self.a, other.a, (self.x - other.x) ** 2 + (self.y - other.y) ** 2)
        return shared_area(self, other)


@inlined
def make_body(x: float, y: float, a: float, b: float, angle: float, kind: int, forms: Any) -> Body:
    cos, sin = (math.cos(angle), math.sin(angle)) if angle else (1.0, 0.0)
    radius, form = max(a, b), forms[np.uint64(kind)]
    if not form["round"]:
        corners, square = form["corners"], 0.0
        for k in range(form["sides"]):
            square = max(square, (a * corners[k, 0]) ** 2 + (b * corners[k, 1]) ** 2)
        radius = math.sqrt(square)
    return Body(x, y, a, b, angle, cos, sin, radius, kind, forms)


@inlined
def body_of(rows: np.ndarray, i: int, forms: np.ndarray) -> Body:
    """Object i of `Objects.rows`, given the records of its forms."""
    kind = int(rows[i, 5])
    return make_body(rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3], rows[i, 4], kind, forms)
