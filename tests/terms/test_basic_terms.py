import math

import numpy as np
import pytest

import energies
import mpp
from energies.gradient_flux import gradient
from energies.scene import Scene
from mpp.shapes.body import make_body
from mpp.shapes.forms import ELLIPSE, RECTANGLE, records

FORMS = records((ELLIPSE, RECTANGLE))

# Rectangles as librjmcmc writes them, and the area that it finds them to share.
PEER_PAIRS = [
    ([100.3, 200.6, 12.0, 5.0, 1.5], [124.0, 226.0, 4.0, -4.0, 1.0], 0.0),
    ([100.3, 200.6, 12.0, 5.0, 1.5], [100.3, 200.6, 12.0, 5.0, 1.5], 1014.0),
    ([100.3, 200.6, 12.0, 5.0, 1.5], [101.0, 199.0, 3.0, -2.0, 0.8], 41.6),
    ([100.3, 200.6, 12.0, 5.0, 1.5], [108.1, 207.9, 12.0, 5.0, 1.5], 563.913373),
    ([50.5, 60.5, 16.0, 12.0, 0.25], [50.5, 60.5, -12.0, 16.0, 0.25], 100.0),
    ([400.0, 300.0, 10.0, 0.0, 1.0], [400.0, 300.0, 7.0, 7.0, 1.0], 328.0),
    ([100.3, 200.6, 12.0, 5.0, 1.5], [120.2, 215.3, 6.0, -7.0, 1.0], 0.597398),
]


def body(x, y, a, b, angle=0.0, kind=1):
    return make_body(x, y, a, b, angle, kind, FORMS)


@pytest.mark.parametrize(("first", "second", "area"), PEER_PAIRS)
def test_intersection_area_is_the_peers(first, second, area):
    first, second = (
        body(x, y, math.hypot(u, v), r * math.hypot(u, v), math.atan2(v, u))
        for x, y, u, v, r in (first, second)
    )
    assert energies.intersection_area().binary(first, second) == pytest.approx(area, abs=1e-3)


def test_the_gradient_of_a_ramp_is_its_slope():
    y, x = np.mgrid[:20, :30]
    along_x, along_y = gradient(Scene.of(2 * x - 3 * y), 1.0)
    assert (along_x[10, 10], along_y[10, 10]) == pytest.approx((2, -3))


def test_flux_is_the_integral_over_the_pixels_crossed():
    rng = np.random.default_rng(0)
    image = rng.normal(size=(25, 35))
    along_x, along_y = gradient(Scene.of(image), 1.0)
    marks = rng.uniform((0, 0, 0.2, 0.2, 0), (35, 25, 25, 10, 7), (30, 5))
    marks[:8, 4] = np.arange(8) * np.pi / 4
    shapes = [body(*row, kind=min(k % 3, 1)) for k, row in enumerate(marks)]
    for shape in shapes:
        corners = np.array([shape.corner(k) for k in range(shape.sides() + 1)])
        edges, shares = np.diff(corners, axis=0), (np.arange(20_000)[:, None, None] + 0.5) / 20_000
        x, y = np.rint(corners[:-1] + shares * edges).astype(int).transpose(2, 0, 1)
        inside = (x >= 0) & (x < 35) & (y >= 0) & (y < 25)
        inward = along_y[y % 25, x % 35] * edges[:, 0] - along_x[y % 25, x % 35] * edges[:, 1]
        expected = (np.maximum(inward, 0) * inside).mean(axis=0).sum()
        assert energies.flux(image).unary(shape) == pytest.approx(expected, abs=2e-3)


def test_terms_that_read_values():
    image = np.zeros((40, 60))
    image[15:26, 20:41] = 8
    on, off, beyond = body(30, 20, 10.5, 5.5), body(8, 8, 3, 3), body(-1, 5, 3, 3)
    centre = energies.centre_value(image, outside=-1)
    assert [centre.unary(shape) for shape in (on, off, beyond)] == [8, 0, -1]
    assert [energies.mask(image).unary(shape) for shape in (on, off, beyond)] == [
        0,
        math.inf,
        math.inf,
    ]
    assert energies.mean_inside(image).unary(body(19.5, 20, 8, 4)) == pytest.approx(4, abs=0.3)
    assert energies.contrast(image).unary(off) == 0
    contrast = energies.contrast(image).unary(on)
    assert 0.95 < contrast <= 1
    assert energies.contrast(1e-6 * image).unary(on) == pytest.approx(contrast)
    assert energies.contrast(1e4 - image).unary(on) == pytest.approx(-contrast)


def test_priors():
    shape = body(0, 0, 2, 6, math.pi / 3)
    assert energies.area_prior(48 / math.e**2).unary(shape) == pytest.approx(4)
    assert energies.aspect_prior(3).unary(shape) == 0
    assert energies.perimeter().unary(shape) == 32
    assert energies.upright_width_limit(3.5).unary(shape) == 0
    assert energies.upright_width_limit(3.4).unary(shape) == math.inf


def test_pair_terms():
    first, along, across = body(0, 0, 4, 1), body(3, 0, 1, 3, math.pi / 2), body(3, 0, 1, 3)
    assert energies.overlap_ratio(0.25).binary(first, along) == pytest.approx(8 / 12 - 0.25)
    assert [energies.strauss(d).binary(first, along) for d in (3, 3.1)] == [0, 1]
    assert [energies.hard_core(d).binary(first, along) for d in (3, 3.1)] == [0, math.inf]
    parallel = energies.alignment(right_angles=False)
    assert [parallel.binary(first, other) for other in (along, across)] == pytest.approx([0, 1])
    assert energies.alignment().binary(first, across) == pytest.approx(0)
    assert energies.alignment(5).binary(first, body(12, 0, 4, 1, math.pi / 4)) == pytest.approx(1)
    assert energies.alignment(3).binary(first, body(12, 0, 4, 1, math.pi / 4)) == 0


def test_facing_edges_suggest_a_bar():
    image = np.zeros((80, 120))
    image[30:44, 20:100] = 1
    image += np.random.default_rng(0).normal(0, 0.01, image.shape)
    births = energies.facing_edges(image, width=30)[0]
    axis = 18, slice(15, 45)  # The middle line, in cells of 2 px.
    assert np.median(births.weight[axis]) > 10 * births.weight.mean()
    assert np.median(births.a[axis]) == pytest.approx(7, abs=1)
    assert np.median(abs(np.sin(births.angle[axis]))) > 0.99


def test_the_tournaire_preset_outlines_a_block():
    heights = np.full((120, 160), 100, np.int16)
    heights[40:70, 30:130] = 130
    found = mpp.detect(heights, preset="tournaire", steps=300_000)
    assert ((found.labels() > 0) == (heights > 100)).mean() > 0.97
