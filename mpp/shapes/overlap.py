"""The area that two objects share.

It is exact, except between two round objects that are not both circles: there the smaller is
taken as the 32-gon of its area, which errs by less than 0.2 % of that area.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from mpp.core.compiling import called, inlined

ROUNDING = 1e-12
Affine = tuple[float, float, float, float, float, float]


def _segment_series(depth: np.ndarray) -> np.ndarray:
    """The area of a segment of the unit disc over depth^1.5, which is smooth in the depth."""
    half_angle = 2 * np.arcsin(np.sqrt(depth / 2))
    return (half_angle - np.sin(2 * half_angle) / 2) / depth**1.5


# Good to 1e-12, and several times quicker than the arccosine that it replaces.
SEGMENT: Any = tuple(
    Chebyshev.interpolate(_segment_series, 11, (0, 1)).convert(kind=Polynomial).coef
)


@inlined
def lens_area(r: float, s: float, squared_distance: float) -> float:
    """The area shared by two discs of radii r and s."""
    if squared_distance >= (r + s) ** 2:
        return 0.0
    # A disc within the other needs no case of its own, which the processor could not predict.
    squared_distance = max(squared_distance, 1e-30 * r * s)
    excess = r * r - s * s
    first = _segment(r, squared_distance + excess, squared_distance)
    return first + _segment(s, squared_distance - excess, squared_distance)


@inlined
def _segment(radius: float, foot: float, squared_distance: float) -> float:
    """The area of a disc beyond the line that lies `foot` / (2 distance) from its centre."""
    # In this order, few operations wait for the division and the roots.
    depth = abs(foot) / (2 * radius * squared_distance) * math.sqrt(squared_distance)
    depth = max(0.0, 1 - depth)
    square = depth * depth
    fourth, c = square * square, SEGMENT
    low = c[0] + c[1] * depth + (c[2] + c[3] * depth) * square
    middle = c[4] + c[5] * depth + (c[6] + c[7] * depth) * square
    high = c[8] + c[9] * depth + (c[10] + c[11] * depth) * square
    series = (
        math.copysign(radius * radius, foot) * depth * (low + (middle + high * fourth) * fourth)
    )
    return series * math.sqrt(depth) + math.pi * radius * radius * (foot < 0)


@called
def shared_area(first: Any, second: Any) -> float:
    """The shared area, measured in the frame where one body is its unit form."""
    frame, other = (first, second) if _comes_first(first, second) else (second, first)
    u, v = frame.unplace(other.x, other.y)
    cos = other.cos * frame.cos + other.sin * frame.sin
    sin = other.sin * frame.cos - other.cos * frame.sin
    ua, ub = other.a * cos / frame.a, -other.b * sin / frame.a
    va, vb = other.a * sin / frame.b, other.b * cos / frame.b
    if abs(u) >= 1 + abs(ua) + abs(ub) or abs(v) >= 1 + abs(va) + abs(vb):
        return 0.0
    affine = u, ua, ub, v, va, vb
    if frame.form()["round"]:
        extent = other.form()["radius"] * math.sqrt((u * ua + v * va) ** 2 + (u * ub + v * vb) ** 2)
        if u * u + v * v > math.sqrt(u * u + v * v) + extent:
            return 0.0
        area = _within_disc(other.form(), affine)
    else:
        area = _within_polygon(frame.form(), other.form(), affine)
    return area * frame.a * frame.b if area > ROUNDING else 0.0


@inlined
def _comes_first(first: Any, second: Any) -> bool:
    """Whether the first is the rounder, or else the larger; so the result is symmetric."""
    return (first.form()["round"], first.a * first.b, first.x, first.y, first.angle) >= (
        (second.form()["round"], second.a * second.b, second.x, second.y, second.angle)
    )


@inlined
def _corner(form: Any, k: int, affine: Affine) -> tuple[float, float]:
    u, ua, ub, v, va, vb = affine
    s, t = form["corners"][k, 0], form["corners"][k, 1]
    return u + ua * s + ub * t, v + va * s + vb * t


@inlined
def _within_disc(form: Any, affine: Affine) -> float:
    """The area of a mapped polygon within the unit disc, by Green's theorem.

    An edge adds a triangle inside the disc, and a sector outside. The sectors' angles are summed as
    a product of complex numbers, so one arctangent serves.
    """
    triangles, turn = 0.0, (1.0, 0.0, 0)
    x, y = _corner(form, 0, affine)
    for k in range(form["sides"]):
        end_x, end_y = _corner(form, k + 1, affine)
        dx, dy = end_x - x, end_y - y
        cross, length = x * dy - y * dx, dx * dx + dy * dy
        start, foot = x * x + y * y, x * dx + y * dy
        if start <= 1 and end_x * end_x + end_y * end_y <= 1:
            triangles += cross
        elif length <= cross * cross or (
            start > 1 and not 0 < -foot < length and start + 2 * foot + length > 1
        ):
            turn = _turned(turn, start + foot, cross)
        else:
            half = math.sqrt(length - cross * cross)
            enter = min(max((-foot - half) / length, 0.0), 1.0)
            leave = min(max((-foot + half) / length, 0.0), 1.0)
            triangles += (leave - enter) * cross
            if enter > 0:
                turn = _turned(turn, start + enter * foot, enter * cross)
            if leave < 1:
                dot = start + (1 + leave) * foot + leave * length
                turn = _turned(turn, dot, (1 - leave) * cross)
        x, y = end_x, end_y
    real, imaginary, laps = turn
    return (triangles + math.atan2(imaginary + 0.0, real)) / 2 + math.pi * laps


@inlined
def _turned(turn: tuple[float, float, int], dot: float, cross: float) -> tuple[float, float, int]:
    """`turn`, an angle held as a complex number and whole laps, plus atan2(cross, dot)."""
    real, imaginary, laps = turn
    scale = 1 / (abs(dot) + abs(cross))
    dot, cross = dot * scale, cross * scale
    rotated = real * cross + imaginary * dot
    laps += int((cross > 0) & (imaginary >= 0) & (rotated < 0))
    laps -= int((cross < 0) & (imaginary < 0) & (rotated >= 0))
    return real * dot - imaginary * cross, rotated, laps


@inlined
def _within_polygon(frame: Any, form: Any, affine: Affine) -> float:
    """The area of a mapped polygon within the polygon `frame`.

    Each is a signed sum of the strips under its edges, so they share the signed sum over pairs of
    strips. No case is special: that sum is continuous where edges touch or coincide.
    """
    area, corners = 0.0, frame["corners"]
    x0, y0 = _corner(form, 0, affine)
    for k in range(form["sides"]):
        x1, y1 = _corner(form, k + 1, affine)
        for j in range(frame["sides"]):
            u0, v0, u1, v1 = corners[j, 0], corners[j, 1], corners[j + 1, 0], corners[j + 1, 1]
            left, right = max(min(x0, x1), min(u0, u1)), min(max(x0, x1), max(u0, u1))
            if left < right:
                slope, frame_slope = (y1 - y0) / (x1 - x0), (v1 - v0) / (u1 - u0)
                strip = (right - left) * _mean_lower(
                    y0 + slope * (left - x0),
                    y0 + slope * (right - x0),
                    v0 + frame_slope * (left - u0),
                    v0 + frame_slope * (right - u0),
                )
                area += strip if (x1 > x0) == (u1 > u0) else -strip
        x0, y0 = x1, y1
    return area


@inlined
def _mean_lower(y0: float, y1: float, v0: float, v1: float) -> float:
    """The mean height of the lower of two segments that span the same interval."""
    gap0, gap1 = y0 - v0, y1 - v1
    mean = (min(y0, v0) + min(y1, v1)) / 2
    return mean - gap0 * gap1 / (2 * abs(gap0 - gap1)) if gap0 * gap1 < 0 else mean
