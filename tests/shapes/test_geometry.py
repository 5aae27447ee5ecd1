import itertools

import numpy as np
import pytest
import shapely
from chains import SHAPES

import mpp
from energies import intersection_area
from mpp.core.errors import InputError
from mpp.sampler.measure import measure_pairs
from mpp.shapes.body import body_of
from mpp.shapes.forms import records
from mpp.shapes.paint import paint

FORMS = tuple(shape.form for shape in SHAPES.values())
KINDS = range(len(FORMS))


def random_objects(kind, count, seed=0):
    rows = np.random.default_rng([seed, kind]).uniform(
        (0, 0, 0.3, 0.3, 0), (8, 8, 6, 6, 7), (count, 5)
    )
    if kind == 0:
        rows[:, 3] = rows[:, 2]
    return mpp.Objects(np.column_stack([rows, np.full(count, kind)]), FORMS)


def bodies(objects):
    return [body_of(objects.rows, i, records(FORMS)) for i in range(len(objects))]


def overlaps(first, second):
    pairs = np.arange(len(first))[:, None] + [0, len(first)]
    return measure_pairs(intersection_area(), mpp.Objects.join([first, second]), pairs)


def assert_overlaps_match_shapely(first, second, tolerance):
    ours = overlaps(first, second)
    oracle = shapely.area(
        shapely.intersection(first.polygons(720), second.polygons(720), grid_size=1e-12)
    )
    assert (abs(ours - oracle) <= tolerance * np.minimum(first.area, second.area)).all()
    assert ours == pytest.approx(overlaps(second, first), rel=1e-12)


@pytest.mark.parametrize("kinds", [*itertools.combinations_with_replacement(KINDS, 2)], ids=str)
def test_overlap_matches_shapely(kinds):
    tolerance = 1e-9 if min(kinds) > 1 else 2e-3 if kinds in {(0, 1), (1, 1)} else 1e-5
    first, second = (random_objects(kind, 200, seed) for seed, kind in enumerate(kinds))
    assert_overlaps_match_shapely(first, second, tolerance)


@pytest.mark.parametrize("kinds", [(2, 2), (0, 2), (0, 0), (1, 1), (2, 3)], ids=str)
@pytest.mark.parametrize("turn", [0, 0.7])
def test_overlap_where_edges_and_corners_coincide(kinds, turn):
    rng, sets = np.random.default_rng(0), []
    for kind in kinds:
        rows = rng.integers((0, 0, 1, 1, 0, kind), (5, 5, 4, 4, 4, kind + 1), (400, 6)).astype(
            float
        )
        rows[:, 3] = rows[:, 2] if kind == 0 else rows[:, 3]
        centres = (rows[:, 0] + 1j * rows[:, 1]) * np.exp(1j * turn)
        rows[:, 0], rows[:, 1], rows[:, 4] = (
            centres.real,
            centres.imag,
            rows[:, 4] * np.pi / 2 + turn,
        )
        sets.append(mpp.Objects(rows, FORMS))
    assert_overlaps_match_shapely(*sets, 2e-3 if 1 in kinds else 1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_measures_and_containment_match_shapely(kind):
    objects, points = random_objects(kind, 12), np.random.default_rng(1).uniform(-2, 10, (60, 2))
    polygons = objects.polygons(2000)
    assert objects.area == pytest.approx(shapely.area(polygons))
    assert objects.perimeter == pytest.approx(shapely.length(polygons), rel=2e-4)
    for body, polygon, radius in zip(bodies(objects), polygons, objects.radius, strict=True):
        assert body.area() == pytest.approx(polygon.area)
        assert body.perimeter() == pytest.approx(polygon.length, rel=2e-4)
        farthest = np.hypot(*(shapely.get_coordinates(polygon) - (body.x, body.y)).T).max()
        assert (body.radius, radius) == pytest.approx((farthest, farthest), rel=1e-4)
        assert [body.contains(*p) for p in points] == list(shapely.contains_xy(polygon, points))
        assert body.half_height() >= 0.999 * abs(np.array(polygon.bounds[1::2]) - body.y).max()
        for y in points[:8, 1]:
            left, right = body.chord(y)
            line = shapely.LineString([(-20, y), (20, y)])
            assert right - left == pytest.approx(polygon.intersection(line).length, abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_outline_and_inner_points_integrate_the_shape(kind):
    objects = random_objects(kind, 8)
    for body, polygon in zip(bodies(objects), objects.polygons(720), strict=True):
        x, y, nx, ny = np.transpose([body.outline(k, 48) for k in range(48)])
        assert shapely.distance(polygon.exterior, shapely.points(x, y)).max() < 1e-3
        assert ((x - body.x) @ nx + (y - body.y) @ ny) / 2 == pytest.approx(polygon.area)
        assert np.hypot(nx, ny).sum() == pytest.approx(polygon.length, rel=0.02)
        inner = np.array([body.inner(k, 200) for k in range(200)])
        assert shapely.contains_xy(polygon, inner).all()
        assert inner.mean(axis=0) == pytest.approx(
            polygon.centroid.coords[0], abs=0.03 * body.radius
        )


def test_paint_splits_an_overlap_in_a_stretched_window():
    discs = mpp.Objects([[20.5, 10, 8, 8, 0, 0], [30.5, 10, 8, 8, 0, 0]], FORMS)
    discs = discs.mapped(np.diag([1, 2]))
    labels = paint(discs, [7, 70_000], (2, 10, 40, 35))
    y, x = np.mgrid[2:42, 10:45]
    covered = shapely.contains_xy(shapely.union_all(discs.polygons(720)), x, y)
    assert (labels == np.where(covered, np.where(x <= 25, 7, 70_000), 0)).all()


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_knows_the_volume_and_reach_of_its_marks(name):
    shape, rng = SHAPES[name], np.random.default_rng(0)
    a, b, _ = shape.draw(rng, 20_000).T
    assert 0.97 * shape.radius < shape.form.radius(a, b).max() <= shape.radius
    if name == "ellipse":
        a, b = rng.uniform(0, 4, (2, 400_000))
        allowed = (abs(np.log(a / b)) < np.log(3)) & (a * b > 0.25) & (a * b < 4)
        assert shape.volume == pytest.approx(16 * allowed.mean() * 2 * np.pi, rel=0.01)


class Arrow(mpp.Shape):
    def corners(self):
        return [(1, 0), (-1, 1), (-0.2, 0), (-1, -1)]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mpp.Circle(radius=(3, 1)), "least first"),
        (lambda: mpp.Circle(), "needs a radius"),
        (lambda: mpp.Ellipse(diameter=(1, 2)), "no greatest size"),
        (lambda: mpp.Ellipse(diameter=(1, 2), aspect=1), "no room"),
        (lambda: mpp.Rectangle(length=(10, 20), width=(1, 2), aspect=2), "no room"),
        (lambda: Arrow(length=2, width=2), "Arrow.corners"),
        (lambda: mpp.Shape(length=2, width=2), "needs the method corners"),
    ],
)
def test_impossible_shapes_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
