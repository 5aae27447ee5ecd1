"""Ellipses snapped onto the image's edges from a grid of circles: where objects might be.

An ellipse here is a centre and the matrix that maps the unit circle onto it. In each round, rays
from the centre look for the best edge near the outline; the first three harmonics of their
stretches then move, scale and shear the ellipse.
"""

import math
from collections.abc import Iterable

import numpy as np
from scipy.ndimage import maximum_filter

from energies.births import BirthMap
from energies.blobs.edge_terms import noise_grain, standard_score
from energies.lookup import inside, nearest
from energies.scene import Scene
from energies.slopes import edge_field
from mpp.core.compiling import compiled, inlined

SEED_RADII = (0.35, 0.7, 1.1, 1.8, 3.0)  # In typical radii.
SMALL = 0.8  # Likewise.
RAYS = 16
COSINES = np.cos(2 * np.pi * np.arange(RAYS) / RAYS)
SINES = np.sin(2 * np.pi * np.arange(RAYS) / RAYS)
REACHES = np.array([0.6, 0.45, 0.3, 0.2, 0.12, 0.0])  # Of a ray, by round; the last only scores.
MOST_STEPS = 5  # Along a ray, on either side of the outline.
LEAST_FITS = np.array([0.2, 0.22, 0.24, 0.26, 0.28, 0.3])  # By round, to go on.
LEAST_SIGNIFICANCES = np.array([-np.inf, 1.0, 2.5, 3.5, 4.0, 4.5])
LUCK = 0.6  # By chance alone, an ellipse fits better by this over its radius.
POOR_FIT, SURE_FIT = 0.22, 0.55

Floats = tuple[float, ...]
SNAPPED = np.dtype([(name, "f8") for name in ("x", "y", "a", "b", "angle", "fit", "significance")])


def outlines(image: Scene | np.ndarray, fill: float = 1.0) -> list[BirthMap]:
    """Births at the ellipses that snap onto edges, with their size and angle.

    `fill` scales the suggested half-axes: 0.89 gives rectangles the ellipses' areas.
    """
    return Scene.of(image).map(_birth_maps, float(fill))


def snap(field: np.ndarray, grain: float, radii: Iterable[float]) -> np.ndarray:
    """SNAPPED records, worst first. `fit` is the mean edge along the outline, less luck."""
    found = []
    for radius in radii:
        step = max(radius, 3.0)
        x, y = np.meshgrid(
            *(np.linspace(0, n - 1, round(n / step) + 1) for n in field.shape[1::-1])
        )
        ellipses = np.zeros(x.size, SNAPPED)
        ellipses["x"], ellipses["y"] = x.ravel(), y.ravel()
        _snap_all(field, grain, float(radius), ellipses)
        found.append(ellipses[ellipses["fit"] > 0])
    ellipses = np.concatenate(found)
    ellipses["fit"] -= LUCK / np.sqrt(ellipses["a"] * ellipses["b"] + 1e-9)
    return ellipses[np.argsort(ellipses["fit"], kind="stable")]


def suggestions(scene: Scene) -> np.ndarray:
    """The SNAPPED records of a scene, of all sizes about the typical one."""
    radii = sorted({max(2.0, share * scene.radius) for share in SEED_RADII})
    ellipses = snap(scene.map(edge_field), noise_grain(scene), radii)
    return ellipses[ellipses["fit"] > POOR_FIT]


def _birth_maps(scene: Scene, fill: float) -> list[BirthMap]:
    """Two maps, or a bright core would hide the outline around it, which has the same centre."""
    ellipses = scene.map(suggestions)
    small = ellipses["a"] * ellipses["b"] < (SMALL * scene.radius) ** 2
    maps = [_drawn(ellipses[chosen], scene.shape, fill) for chosen in (small, ~small)]
    expected = _count_peaks(np.maximum(maps[0][0], maps[1][0]), scene.radius)
    return [BirthMap(weight, a, b, angle, expected=expected / 2) for weight, a, b, angle in maps]


def _drawn(ellipses: np.ndarray, shape: tuple[int, int], fill: float) -> tuple[np.ndarray, ...]:
    """Maps of weight, a, b and angle, with the best ellipse centred on each pixel."""
    cells = ellipses["y"].round().astype(int), ellipses["x"].round().astype(int)
    weight, (a, b, angle) = np.zeros(shape, np.float32), np.ones((3, *shape), np.float32)
    weight[cells], angle[cells] = ellipses["fit"] - POOR_FIT, ellipses["angle"]
    a[cells], b[cells] = fill * ellipses["a"], fill * ellipses["b"]
    return weight, a, b, angle


def _count_peaks(weight: np.ndarray, radius: float) -> float:
    """A peak counts in full from a sure fit on."""
    peaks = weight[(weight > 0) & (weight == maximum_filter(weight, 2 * round(radius) + 1))]
    return float(np.square(np.minimum(peaks / (SURE_FIT - POOR_FIT), 1)).sum())


@compiled
def _snap_all(field: np.ndarray, grain: float, radius: float, ellipses: np.ndarray) -> None:
    for i in range(len(ellipses)):
        ellipse = ellipses[i]
        x, y, xu, xv, yu, yv = ellipse["x"], ellipse["y"], radius, 0.0, 0.0, radius
        for turn in range(len(REACHES)):
            fit, significance, size, u1, v1, u2, v2 = _cast_rays(
                field, grain, (x, y, xu, xv, yu, yv), REACHES[turn]
            )
            if not (fit > LEAST_FITS[turn] and significance > LEAST_SIGNIFICANCES[turn]):
                break
            x = min(max(x + xu * u1 + xv * v1, 0.0), field.shape[1] - 1.0)
            y = min(max(y + yu * u1 + yv * v1, 0.0), field.shape[0] - 1.0)
            xu, xv = xu * (size + u2) + xv * v2, xu * v2 + xv * (size - u2)
            yu, yv = yu * (size + u2) + yv * v2, yu * v2 + yv * (size - u2)
        else:
            ellipse["x"], ellipse["y"] = x, y
            ellipse["a"], ellipse["b"], ellipse["angle"] = _axes(xu, xv, yu, yv)
            ellipse["fit"], ellipse["significance"] = fit, significance


@inlined
def _cast_rays(field: np.ndarray, grain: float, ellipse: Floats, reach: float) -> Floats:
    """The fit, its significance, and the harmonics 0, 1 and 2 of the stretches that it asks for."""
    x, y, xu, xv, yu, yv = ellipse
    fit = slopes = length = size = u1 = v1 = u2 = v2 = 0.0
    seen = 0
    for k in range(RAYS):
        u, v = COSINES[k], SINES[k]
        dx, dy, nx, ny = xu * u + xv * v, yu * u + yv * v, yv * u - yu * v, xu * v - xv * u
        speed = math.sqrt(nx * nx + ny * ny)
        nx, ny = nx / speed, ny / speed
        edge, stretch = _best_edge(field, (x, y, dx, dy), nx, ny, reach)
        slope = nearest(field, x + dx, y + dy, 2) * nx + nearest(field, x + dx, y + dy, 3) * ny
        if inside(field, x + dx, y + dy) and not math.isnan(slope):
            fit, slopes, seen = fit + edge, slopes + slope, seen + 1
            length += speed * (2 * math.pi / RAYS)
        pull = stretch * edge / (edge + 0.05) / RAYS  # A ray without an edge stays as it is.
        size, u1, v1 = size + pull, u1 + 2 * pull * u, v1 + 2 * pull * v
        u2, v2 = u2 + 2 * pull * (u * u - v * v), v2 + 4 * pull * u * v
    significance = standard_score(slopes, seen, length, grain)
    return fit / max(seen, 0.45 * RAYS), significance, 1 + size, u1, v1, u2, v2


@inlined
def _best_edge(
    field: np.ndarray, ray: Floats, nx: float, ny: float, reach: float
) -> tuple[float, float]:
    """The best (F · n) cos²θ along a ray, nearer ones preferred, and the stretch that meets it."""
    x, y, dx, dy = ray
    steps = min(math.ceil(reach * math.sqrt(dx * dx + dy * dy)), MOST_STEPS)
    best, best_stretch, stride = 0.0, 0.0, 1 / max(steps, 1)
    for step in range(-steps, steps + 1):
        far = step * stride
        px, py = x + dx * (1 + reach * far), y + dy * (1 + reach * far)
        fx, fy = nearest(field, px, py, 0), nearest(field, px, py, 1)
        across = fx * nx + fy * ny
        edge = across**3 / (fx * fx + fy * fy + 1e-12) * (1 - 0.3 * far * far)
        if (edge > best) & inside(field, px, py):
            best, best_stretch = edge, reach * far
    return best, best_stretch


@inlined
def _axes(xu: float, xv: float, yu: float, yv: float) -> tuple[float, float, float]:
    """The half-axes and angle of the image of the unit circle: a 2 x 2 singular decomposition."""
    turn_cos, turn_sin, skew_cos, skew_sin = xu + yv, yu - xv, xu - yv, yu + xv
    mean = math.sqrt(turn_cos * turn_cos + turn_sin * turn_sin) / 2
    excess = math.sqrt(skew_cos * skew_cos + skew_sin * skew_sin) / 2
    angle = (math.atan2(skew_sin, skew_cos) + math.atan2(turn_sin, turn_cos)) / 2
    return mean + excess, abs(mean - excess), angle % math.pi
