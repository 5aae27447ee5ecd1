"""All that an energy may know of an object."""

from typing import Any, Protocol


class Body(Protocol):
    """A unit form, scaled by the half-axes (a, b), turned by `angle` and centred on (x, y)."""

    x: float
    y: float
    a: float
    b: float
    angle: float  # Radians from +x towards +y; `a` lies along it.
    cos: float
    sin: float
    radius: float  # Of the bounding circle.
    kind: int  # The index of its shape in the process.

    def area(self) -> float: ...

    def perimeter(self) -> float: ...

    def place(self, u: float, v: float) -> tuple[float, float]:
        """The image point at (u, v) in the unit form, which lies within [-1, 1]²."""

    def depth(self, x: float, y: float) -> float:
        """1 at the centre, 0 on the outline, negative outside."""

    def contains(self, x: float, y: float) -> bool: ...

    def outline(self, k: int, count: int) -> tuple[float, float, float, float]:
        """The middle of piece k of `count`, and its outward normal times its length."""

    def inner(self, k: int, count: int) -> tuple[float, float]:
        """Point k of `count` spread evenly over the inside."""

    def half_height(self) -> float:
        """No point of the object is farther than this above or below its centre."""

    def chord(self, y: float) -> tuple[float, float]:
        """The least and greatest x inside at this y; equal if there is none."""

    def sides(self) -> int:
        """The number of corners; a round form has 32, on a polygon of its area."""

    def corner(self, k: int) -> tuple[float, float]:
        """Corner k, turning from +x towards +y; corner `sides()` is corner 0 again."""

    def overlap(self, other: Any) -> float:
        """The area shared with another object."""
