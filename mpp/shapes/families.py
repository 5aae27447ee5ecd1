"""The shapes of a process: a form, and the sizes that it may take."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mpp.core.errors import InputError
from mpp.shapes.forms import CIRCLE, ELLIPSE, MOST_CORNERS, RECTANGLE, Form

Range = tuple[float, float]
ANY = (0.0, math.inf)
FIXED = 1e-9  # A size given as one number has this relative width, so that it has a density.


class Shape:
    """A form with the parameters (x, y, a, b, angle), whose marks are uniform within limits.

    length, width  the ranges of 2a and 2b
    diameter       the range of the diameter of the disc of equal area
    aspect         the greatest ratio of the longer axis to the shorter, or its range

    A subclass gives `corners`.
    """

    dimension = 5

    def __init__(
        self,
        length: Range | float | None = None,
        width: Range | float | None = None,
        diameter: Range | float | None = None,
        aspect: Range | float | None = None,
    ) -> None:
        self.a, self.b = _halves("length", length), _halves("width", width)
        low, high = (math.pi / self.form.area * r**2 for r in _halves("diameter", diameter))
        self.product = low, high
        least, most = _range("aspect", (1.0, aspect) if isinstance(aspect, int | float) else aspect)
        self.aspect = max(least, 1.0), most
        self.a, self.b = self._tightened(self.a, self.b), self._tightened(self.b, self.a)
        if math.isinf(self.a[1] + self.b[1]):
            raise InputError(
                f"The {self.form.name} has no greatest size: give a length and a width, "
                "or a diameter and an aspect."
            )
        if not self.volume > 1e-4 * math.prod(np.ptp(self.box, axis=1)):
            raise InputError(f"The limits on the {self.form.name} leave it no room: widen them.")

    def corners(self) -> Sequence[tuple[float, float]]:
        """The unit form: a convex polygon around the origin, within [-1, 1]²."""
        raise InputError(f"{type(self).__name__} needs the method corners(self).")

    @cached_property
    def form(self) -> Form:
        return _checked(Form(type(self).__name__.lower(), np.asarray(self.corners())), self)

    @property
    def box(self) -> np.ndarray:
        """The least and greatest value of each mark."""
        return np.array([self.a, self.b, (0, 2 * math.pi)])

    @cached_property
    def volume(self) -> float:
        """The volume of the allowed marks: the inverse of their density."""
        _, low, high = self._slices
        return float(np.maximum(high - low, 0).sum(axis=0).mean() * np.ptp(self.a) * 2 * math.pi)

    @cached_property
    def radius(self) -> float:
        """The radius of the largest bounding circle that the limits allow."""
        a, low, high = self._slices
        widest = np.where(high > low, high, 0).max(axis=0)
        return 1.001 * float(self.form.radius(a[widest > 0], widest[widest > 0]).max())

    @property
    def size(self) -> float:
        """A typical half-axis."""
        return math.sqrt(sum(self.a) * sum(self.b)) / 2

    @property
    def limits(self) -> np.ndarray:
        """The ranges of a, b, a·b and the aspect, as `allows` reads them."""
        return np.array([self.a, self.b, self.product, self.aspect])

    def draw(self, generator: np.random.Generator, count: int) -> np.ndarray:
        """Uniform marks (a, b, angle), by rejection from the box."""
        marks = np.empty((0, 3))
        while len(marks) < count:
            drawn = generator.uniform(self.box[:, 0], self.box[:, 1], size=(2 * count + 16, 3))
            marks = np.vstack([marks, drawn[allows(self.limits, drawn[:, 0], drawn[:, 1])]])
        return marks[:count]

    def _tightened(self, own: Range, other: Range) -> Range:
        (low, high), most = self.product, self.aspect[1]
        floor = max(own[0], other[0] / most, math.sqrt(low / most), low / other[1])
        ceiling = min(own[1], other[1] * most, math.sqrt(high * most))
        return floor, min(ceiling, high / other[0]) if other[0] else ceiling

    @cached_property
    def _slices(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values of a, with the allowed intervals of b below a and above it."""
        a = self.a[0] + (self.a[1] - self.a[0]) * (np.arange(4096) + 0.5) / 4096
        least, most = self.aspect
        low = np.maximum([a / most, a * least], np.maximum(self.b[0], self.product[0] / a))
        high = np.minimum([a / least, a * most], np.minimum(self.b[1], self.product[1] / a))
        return a, low, high


class Ellipse(Shape):
    form = ELLIPSE


class Rectangle(Shape):
    form = RECTANGLE


class Circle(Shape):
    """The parameters are (x, y, radius). Give a range of radii, or of diameters."""

    form = CIRCLE
    dimension = 3

    def __init__(
        self, radius: Range | float | None = None, diameter: Range | float | None = None
    ) -> None:
        if (radius is None) == (diameter is None):
            raise InputError("A circle needs a radius or a diameter, such as radius=(5, 10).")
        self.a = self.b = _halves("diameter", diameter) if diameter else _range("radius", radius)
        if math.isinf(self.a[1]):
            raise InputError("The circle has no greatest size: give it one.")
        self.product = self.aspect = ANY
        self.volume, self.radius = self.a[1] - self.a[0], self.a[1]

    @property
    def box(self) -> np.ndarray:
        return np.array([self.a])

    def draw(self, generator: np.random.Generator, count: int) -> np.ndarray:
        return generator.uniform(*self.a, size=(count, 1)) * [1, 1, 0]


def allows(limits: np.ndarray, a: Any, b: Any) -> Any:
    """Whether these half-axes lie within `Shape.limits`."""
    longer, shorter = np.maximum(a, b), np.minimum(a, b)
    sides = (limits[0, 0] <= a) & (a <= limits[0, 1]) & (limits[1, 0] <= b) & (b <= limits[1, 1])
    area = (limits[2, 0] <= a * b) & (a * b <= limits[2, 1]) & (shorter > 0)
    return sides & area & (limits[3, 0] * shorter <= longer) & (longer <= limits[3, 1] * shorter)


def _range(name: str, given: Range | float | None) -> Range:
    if given is None:
        return ANY
    low, high = map(float, np.broadcast_to(given, 2))
    if not (0 <= low <= high and high > 0):
        raise InputError(f"{name}={given} is not a size: give a positive range, the least first.")
    return (low, high) if low < high else (low * (1 - FIXED), high * (1 + FIXED))


def _halves(name: str, given: Range | float | None) -> Range:
    low, high = _range(name, given)
    return low / 2, high / 2


def _checked(form: Form, shape: Shape) -> Form:
    """The form with its corners turning from +x towards +y."""
    corners = form.corners if form.area > 0 else form.corners[::-1]
    (u, v), (du, dv) = corners.T, (np.roll(corners, -1, axis=0) - corners).T
    convex = (du * np.roll(dv, -1) - dv * np.roll(du, -1) > -1e-12).all()
    around = (u * dv - v * du > 0).all()
    if not (3 <= len(corners) <= MOST_CORNERS and convex and around and abs(corners).max() <= 1):
        raise InputError(
            f"{type(shape).__name__}.corners must give, in order, the 3 to {MOST_CORNERS} corners "
            "of a convex polygon that surrounds (0, 0) and lies within [-1, 1] on both axes."
        )
    return Form(form.name, corners)
