"""Planes joined over depth and time, from sections that are known exactly."""

import instruments
import numpy as np
import pytest
import scenes
from samples import discs_at, result_of, tiff
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

import mpp
from mpp.analysis import matching
from mpp.analysis.linking import linked
from mpp.analysis.stacks import Linking, stacks_of
from mpp.result.origin import Origin

BALL = 4 / 3 * np.pi * 10**3


def planes(rows, axes="ZYX", pixels=None, shape=None):
    """A result for each list of shapes."""
    pixels = np.zeros((*(shape or [len(rows)]), 200, 300), np.uint8) if pixels is None else pixels
    images = mpp.open_planes(pixels, axes=axes)
    return [result_of(own, image) for own, image in zip(rows, images, strict=True)]


def sections(balls, depths):
    """Of balls (x, y, z) of radius 10."""
    squares = [[(x, y, 100 - (z - depth) ** 2) for x, y, z in balls] for depth in depths]
    return [[(x, y, s**0.5, s**0.5, 0) for x, y, s in own if s > 4] for own in squares]


@pytest.mark.parametrize("step", [1, 2, 3])
def test_balls_that_touch_are_told_apart_even_one_above_the_other(step):
    balls = [(50, 50, 14), (50, 50, 34), (70, 50, 14), (62, 50, 50), (150, 100, 30.5)]
    table = mpp.link(planes(sections(balls, range(0, 66, step))), "z", z_step=step)
    assert table.volume.tolist() == pytest.approx([BALL] * 5, rel=0.04)
    scenes.assert_found(table.assign(y=table.z * step), np.array(balls)[:, ::2], within=0.5)


def test_missed_split_merged_and_stray_sections_change_no_count():
    rows = sections([(50, 50, 13), (70, 50, 13), (150, 50, 13), (200, 50, 13)], range(0, 28, 2))
    rows[5][:2] = [(60, 50, 19, 9, 0)]
    del rows[7][2]
    rows[6][3:] = discs_at([(196, 50), (204, 50)], 7)
    rows[4] += discs_at([(250, 150)])
    table = mpp.link(planes(rows), "z", z_step=2)
    assert table.volume.tolist() == pytest.approx([BALL] * 4, rel=0.04)


@pytest.mark.parametrize("sign", [1, -1])
def test_out_of_focus_ends_add_no_volume_and_part_two_bodies(sign):
    light = [0, 0.1, 0.3, 0.9, 1, 0.9, 0.3, 0.2, 0.3, 0.9, 1, 0.9, 0.3, 0]
    radii = [9 + each for each in light]
    pixels = [scenes.discs([(50, 50)], background=1000, value=1000 + sign * 900 * v) for v in light]
    rows = [discs_at([(50, 50)], r) * (v > 0) for r, v in zip(radii, light, strict=True)]
    table = mpp.link(planes(rows, pixels=np.array(pixels)), "z")
    assert table[["first", "last"]].to_numpy().tolist() == [[4, 6], [10, 12]]


def test_a_filter_judges_whole_bodies():
    results = planes(sections([(9, 50, 14), (50, 50, 14), (90, 50, 3)], range(0, 28, 2)))
    choices = {"exclude_border": True, "keep": "area > 200"}
    table = mpp.link([mpp.measure(result, **choices) for result in results], "z", z_step=2)
    assert table.x.tolist() == pytest.approx([50]) and table.volume[0] > 0.97 * BALL


@pytest.mark.parametrize(("drift", "own", "jitter"), [(13, 0, 0.3), (0, 3, 0.2), (1, 0, 1.5)])
def test_tracks_follow_drift_courses_and_random_walks_over_missed_frames(drift, own, jitter):
    random = np.random.default_rng(0)
    start = scenes.lattice((150, 150), 25, 8) + 25
    steps = random.normal(0, own, start.shape) + random.normal(0, jitter, (8, *start.shape))
    steps[..., 0] += drift
    places = start + np.cumsum(steps, axis=0)
    rows = [
        discs_at(np.delete(each, t, axis=0) if 0 < t < 7 else each, 3)
        for t, each in enumerate(places)
    ]
    results = planes(rows, "TYX")
    [stack] = stacks_of({str(t): result.origin for t, result in enumerate(results)}, Linking("t"))
    tracks = [
        result.table.track[KDTree(result.layout.centres).query(each)[1]]
        for result, each in zip(linked(stack, results), places, strict=True)
    ]
    seen = np.arange(len(start)) != np.array([-1, 1, 2, 3, 4, 5, 6, -1])[:, None]
    kept = [
        np.diff(own[there]) == 0 for own, there in zip(np.transpose(tracks), seen.T, strict=True)
    ]
    assert np.concatenate(kept).mean() > 0.98
    assert mpp.link(results, "t", frame_time="2min").duration.tolist() == [7 * 120] * len(start)


def test_a_greatest_step_is_obeyed():
    results = planes([discs_at([(50 + 15 * t, 50)], 3) for t in range(4)], "TYX")
    assert mpp.link(results, "t").speed.tolist() == [15]
    assert len(mpp.link(results, "t", max_step=10)) == 4


def test_with_depth_and_time_the_bodies_are_tracked():
    films = [
        sections([(50 + 3 * t, 50, 12 + 4 * t), (99, 99, 20)], range(0, 36, 3)) for t in range(3)
    ]
    results = planes([own for film in films for own in film], "TZYX", shape=(3, 12))
    assert mpp.link(results, "t", z_step=3).speed.tolist() == pytest.approx([5, 0], abs=0.2)
    assert mpp.link(results, "z")["stack"].tolist() == [f"array.t{t}" for t in "112233"]


def test_stacks_stay_within_a_series_and_single_files_go_by_their_numbers():
    images = mpp.open_planes(np.zeros((2, 3, 9, 9)), axes="PZYX")
    origins = {f"a.p{image.plane}": Origin.of(image) for image in images if image.plane != 5}
    stacks = stacks_of(origins, Linking("z"))
    assert [(s.name, s.depths) for s in stacks] == [("a.s1", [1, 2, 3]), ("a.s2", [1, 3])]
    files = {n: Origin(f"{n}.tif", 9, 9, (), "", f"/d/{n}.tif", n) for n in ("f10", "f9", "f11")}
    assert stacks_of(files, Linking("t"))[0].stems == ["f9", "f10", "f11"]


def test_the_matching_is_of_least_cost_however_it_is_cut_up(monkeypatch):
    monkeypatch.setattr(matching, "AT_ONCE", 7)
    random = np.random.default_rng(0)
    costs = np.where(random.random((80, 70)) < 0.015, random.random((80, 70)), 9)
    rows, columns = matching._least_cost(*np.nonzero(costs < 1), costs[costs < 1])
    best = costs.clip(max=1)[linear_sum_assignment(costs.clip(max=1))]
    assert len(set(columns)) == len(rows) > 20
    assert (1 - costs[rows, columns]).sum() == pytest.approx((1 - best).sum())


def test_files_state_their_steps(tmp_path):
    def spacing(path):
        return dict(mpp.open_planes(path)[0].raster.spacing)

    pixels = np.zeros((2, 1, 3, 2, 8, 9), np.uint16)
    imagej = {"axes": "TZCYX", "spacing": 2, "unit": "micron", "finterval": 0.5, "tunit": "min"}
    ome = {"axes": "TZCYX", "PhysicalSizeZ": 2000, "PhysicalSizeZUnit": "nm", "TimeIncrement": 30}
    for name, about in {"imagej": imagej, "ome": ome}.items():
        path = tiff(tmp_path / f"{name}.tif", pixels[:, 0], metadata=about, **{name: True})
        assert spacing(path) == pytest.approx({"Z": 2e-6, "T": 30})
    assert spacing(tiff(tmp_path / "plain.tif", pixels[:, 0])) == {}
    assert spacing(instruments.zarr(tmp_path / "a.zarr", pixels)) == pytest.approx({"Z": 2e-6})
    assert spacing(instruments.lif(tmp_path / "a.lif", pixels)) == pytest.approx({"Z": 5e-7})
    assert spacing(instruments.dm(tmp_path / "a.dm4", pixels)) == pytest.approx({"Z": 5e-7})
    assert spacing(instruments.czi(tmp_path / "a.czi", pixels)) == pytest.approx({"Z": 2e-6})
    found = spacing(instruments.nd2(tmp_path / "a.nd2", pixels))
    assert found == pytest.approx({"Z": 1e-6, "T": 1e-3})
