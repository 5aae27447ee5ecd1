import numpy as np
import pytest
import scenes
from scipy.ndimage import gaussian_filter

from energies.scene import Scene
from mpp.maps import estimate as estimating


def estimate(grey, shrink=1.0, windows=(), **known):
    def scene(values):
        return Scene(np.nan_to_num(values)[None].astype(np.float32), np.isfinite(values))

    return estimating.estimate(scene(grey), shrink, list(map(scene, windows)), **known)


def picture(diameter, **look):
    return scenes.discs(diameter=diameter, dtype=np.float32, **look)


@pytest.mark.parametrize("diameter", [5, 9, 16, 33, 70])
@pytest.mark.parametrize(("sign", "polarity"), [(1, "bright"), (-1, "dark")])
def test_size_and_polarity_are_recovered(diameter, sign, polarity):
    found = estimate(sign * picture(diameter))
    assert found.diameter == pytest.approx(diameter, rel=0.1, abs=0.7)
    assert found.polarity == polarity


def test_packed_discs_beat_the_gaps_between_them():
    found = estimate(picture(24, centres=scenes.lattice((200, 300), 24)))
    assert (found.diameter, found.polarity) == (pytest.approx(24, rel=0.1), "bright")


def test_one_magnified_inset_does_not_set_the_size():
    few = picture(16, centres=[(30, 40), (80, 100), (40, 160)])
    inset = picture(150, centres=[(210, 100)], seed=1)
    assert estimate(np.maximum(few, inset)).diameter == pytest.approx(16, rel=0.1)


def test_large_rough_spheres_with_thin_rims_are_bright():
    centres, look = scenes.lattice((400, 400), 100), {"shape": (400, 400), "noise": 0}
    body, core = (picture(size, centres=centres, background=0, **look) for size in (100, 92))
    rough = gaussian_filter(np.random.default_rng(0).standard_normal(body.shape, np.float32), 2)
    found = estimate(body - core * (0.4 + rough))
    assert found == (pytest.approx(100, rel=0.1), "bright")


def test_what_is_given_is_kept_and_guides_the_rest():
    both = picture(12) - picture(60, centres=[(100, 95), (200, 100)], seed=1)
    assert estimate(both, diameter=12) == (12, "bright")
    assert estimate(both, diameter=60) == (60, "dark")
    assert estimate(both, polarity="dark").diameter == pytest.approx(60, rel=0.1)


def test_objects_lost_in_the_overview_are_found_in_the_windows():
    whole = picture(6, centres=scenes.lattice((512, 512), 16, jitter=3), shape=(512, 512))
    overview = whole.reshape(64, 8, 64, 8).mean(axis=(1, 3))
    assert estimate(overview, 8, [whole[:128, :128]]).diameter == pytest.approx(6, abs=0.7)


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (200, 300)])
def test_noise_and_missing_data_have_no_diameter(shape):
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    assert estimate(noise).diameter is None
    assert estimate(noise * np.nan).diameter is None
