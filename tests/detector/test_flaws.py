"""What is no part of the scene changes nothing, with or without the network."""

import io

import numpy as np
import pytest
import scenes
from PIL import Image, ImageDraw
from scipy import ndimage

import mpp
from mpp.io.image import open_image
from mpp.maps.blanks import is_blank
from mpp.maps.flaws import Flaws

FAINT = scenes.discs(background=3000, value=3100)
both = pytest.mark.parametrize("preset", ["learned", "blobs"])


def noise(sigma=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, sigma, (256, 256))


def jpeg(values, quality):
    Image.fromarray(values.round().astype(np.uint8)).save(
        file := io.BytesIO(), "jpeg", quality=quality
    )
    return np.asarray(Image.open(file))


@both
@pytest.mark.parametrize("value", [0, 65535])
def test_wild_pixels_clusters_and_lines(preset, value):
    image = FAINT.copy()
    image.flat[np.random.default_rng(1).choice(image.size, 20)] = value
    image[100:102, 100:102] = image[20:180, 200] = value
    scenes.assert_found(mpp.detect(image, preset=preset).table)


@both
@pytest.mark.parametrize("margins", [1, 3, ((0, 300), (40, 0))])
def test_a_fill_of_zeros(preset, margins):
    corner = np.broadcast_to(margins, (2, 2))[::-1, 0]
    scenes.assert_found(
        mpp.detect(np.pad(FAINT, margins), preset=preset).table, scenes.SIX + corner
    )


@both
def test_a_glaring_caption_over_the_picture(preset):
    caption = Image.new("L", (300, 200))
    ImageDraw.Draw(caption).text((60, 85), "HV 5 kV 500 nm", 255, font_size=20, stroke_width=1)
    image = np.maximum(FAINT, np.asarray(caption, np.uint16) * 257)
    table = mpp.detect(image, preset=preset, diameter=20).table
    scenes.assert_found(table[abs(table["y"] - 97) > 20])


def test_objects_on_a_ground_of_zeros_are_no_picture_in_a_fill():
    cover = scenes.discs(diameter=80, background=0, value=1, noise=0, dtype=float) > 0.5
    assert Flaws.of([open_image(cover * scenes.discs([], background=500))], False).fill is None


@pytest.mark.parametrize(
    "image",
    [
        ndimage.gaussian_filter(noise(), 3),
        jpeg(100 + noise(), 75),
        jpeg(100 + noise(2), 50),
        np.random.default_rng(0).poisson(0.005, (256, 256)),
        200 * 0.6 ** ((np.indices((256, 256)) / 170 - 0.75) ** 2).sum(axis=0) + noise(2),
    ],
    ids=["smoothed", "jpeg", "coarse jpeg", "dark counts", "vignetted"],
)
@both
def test_a_blank_gives_nothing(image, preset):
    assert len(mpp.detect(image, preset=preset)) == 0


@pytest.mark.parametrize("seed", range(5))
def test_faint_crowded_or_binary_objects_are_no_blank(seed):
    look = {"shape": (256, 256), "background": 0, "value": 1, "noise": 0, "dtype": float}
    one = scenes.discs([(100, 100)], **look)
    crowd = scenes.discs(scenes.lattice((256, 256), 9, 2, seed), diameter=7, **look)
    photons = np.random.default_rng(seed).poisson(0.005 + 0.2 * one)
    for image in (one + noise(1, seed), crowd + noise(0.3, seed), np.uint8(one), photons):
        assert not is_blank(image[None])


@both
def test_a_mask_only_selects(preset):
    mask = scenes.discs(scenes.SIX[:4], diameter=6, noise=0) > 500
    every, some = (mpp.detect(FAINT, preset=preset, mask=m).table for m in (None, mask))
    assert len(some) == 4 and set(some["area"]) < set(every["area"])


@pytest.mark.parametrize("classes", [lambda on: on + 1, lambda on: ndimage.label(on)[0]])
def test_a_map_of_classes_or_labels_is_no_evidence(classes):
    with pytest.raises(mpp.InputError, match="map of classes"):
        mpp.detect(FAINT, evidence=classes(scenes.discs() > 500).astype(np.uint8))


def test_a_small_picture_is_never_taken_for_smoothed_noise():
    """One plane of a stack of crowded nuclei can be as Gaussian as this."""
    assert not is_blank(ndimage.gaussian_filter(noise(), 1.5)[None, :60, :60])
