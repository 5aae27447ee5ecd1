"""Draw the gallery of the README, and the stages of a detection: `python docs/pictures.py`."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import shapely
import skimage.data
from matplotlib.collections import PolyCollection
from PIL import Image

import mpp
from energies.learned.network import TRUST
from energies.learned.proposals import pyramid
from mpp.candidates.candidates import make_candidates
from mpp.maps.preparation import make_maps

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tests"))
import dishes  # noqa: E402
import landscapes  # noqa: E402
import scenes  # noqa: E402


def panel(ax, picture, title, outlines=(), colour="#ffb000"):
    ax.imshow(picture, cmap="gray")
    ax.add_collection(PolyCollection(outlines, facecolors="none", edgecolors=colour, lw=0.9))
    ax.set(title=title, xlim=(-0.5, picture.shape[1] - 0.5), ylim=(picture.shape[0] - 0.5, -0.5))
    ax.set_axis_off()


def rings(result):
    return [np.array(r.coords) for r in shapely.get_rings(shapely.get_parts(result.geometries()))]


def save(figure, name):
    figure.savefig(HERE / name, dpi=100)
    Image.open(HERE / name).convert("RGB").quantize(256).save(HERE / name, optimize=True)


def particles():
    """Cubes, spheres and rods, as an electron microscope might show them."""
    generator, picture = np.random.default_rng(0), np.zeros((300, 300))
    down, across = np.indices(picture.shape)
    for x, y in scenes.lattice(picture.shape, 42, 7):
        a, b, power = [(13, 13, 12), (14, 14, 2), (22, 6, 3)][generator.integers(3)]
        turned = (across - x + 1j * (down - y)) * np.exp(1j * generator.uniform(0, np.pi))
        depth = (abs(turned.real / a) ** power + abs(turned.imag / b) ** power) ** (1 / power)
        picture = np.maximum(picture, (b * (1 - depth) + 0.5).clip(0, 1) * (0.6 + 0.4 * depth**3))
    return picture + generator.normal(0, 0.06, picture.shape)


def gallery():
    town = {"preset": "buildings", "pixel_size": "0.5m"}
    examples = [
        ("coins", skimage.data.coins(), {}),
        ("stones", skimage.data.gravel()[:256, :256], {}),
        ("colonies (synthetic)", dishes.dish(1, 400, marks=0)[0], {}),
        ("particles (synthetic)", particles(), {}),
        ("buildings (synthetic)", landscapes.town(0.5)[0], town),
        ("craters (synthetic)", landscapes.cratered((300, 300), 50)[0], {"preset": "craters"}),
    ]
    figure, axes = plt.subplots(2, 3, figsize=(10.5, 7.4), layout="constrained")
    for ax, (name, picture, options) in zip(axes.flat, examples, strict=True):
        result = mpp.detect(picture, **options)
        panel(ax, picture, f"{len(result)} {name}", rings(result))
    save(figure, "gallery.png")


def stages():
    picture = skimage.data.gravel()[:160, :160]
    maps, result = make_maps(mpp.open_image(picture), mpp.load_model()), mpp.detect(picture)
    problem = maps.problem(maps.resolved(maps.model), maps.whole, maps.whole)
    candidates = maps.to_image(make_candidates(problem, 0), maps.whole)
    figure, axes = plt.subplots(1, 5, figsize=(13, 2.95), layout="constrained")
    panel(axes[0], picture, "Image")
    panel(axes[1], pyramid(problem.scene).level(0)[..., TRUST], "1. Maps: trust")
    panel(axes[2], picture, "2. Candidates", candidates.outlines(32), "#56b4e9")
    panel(axes[3], picture, "3. Selection", result.shapes.objects.outlines(32))
    panel(axes[4], picture, "4. Result", rings(result))
    save(figure, "stages.png")


if __name__ == "__main__":
    gallery()
    stages()
