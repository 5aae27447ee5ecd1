"""Synthetic pictures with known objects, shared by the tests."""

import numpy as np
from scipy.spatial import KDTree

SIX = np.array([(50, 40), (150, 50), (250, 45), (60, 150), (140, 140), (240, 155)], float)


def ellipses(shape, rows, *, background=100, value=1000, noise=5, seed=0, dtype=np.uint16):
    """A picture of ellipses, each (x, y, length, width, angle), with smooth edges and noise."""
    cover = np.zeros(shape, np.float32)
    for x, y, length, width, angle in rows:
        reach = max(length, width) / 2 + 2
        block = tuple(
            slice(max(int(centre - reach), 0), max(min(int(centre + reach) + 1, size), 0))
            for centre, size in zip((y, x), shape, strict=True)
        )
        down, across = np.mgrid[block]
        u = ((across - x) * np.cos(angle) + (down - y) * np.sin(angle)) / (length / 2)
        v = ((down - y) * np.cos(angle) - (across - x) * np.sin(angle)) / (width / 2)
        level = np.hypot(u, v) + 1e-9
        slope = np.hypot(u / (length / 2), v / (width / 2)) / level + 1e-9
        cover[block] = np.maximum(cover[block], np.clip(0.5 + (1 - level) / slope, 0, 1))
    picture = background + (value - background) * cover
    picture += noise * np.random.default_rng(seed).standard_normal(shape, np.float32)
    return (picture.round().clip(0) if np.issubdtype(dtype, np.integer) else picture).astype(dtype)


def discs(centres=SIX, shape=(200, 300), diameter=20, **look):
    """Discs at `centres` (x, y); by default six of diameter 20, well apart."""
    return ellipses(shape, [(x, y, diameter, diameter, 0) for x, y in centres], **look)


def lattice(shape, pitch, jitter=0.0, seed=0):
    """Centres (x, y) on a square lattice that fills `shape`, each moved by up to `jitter`."""
    down, across = np.mgrid[pitch / 2 : shape[0] : pitch, pitch / 2 : shape[1] : pitch]
    centres = np.column_stack([across.ravel(), down.ravel()])
    return centres + np.random.default_rng(seed).uniform(-jitter, jitter, centres.shape)


def assert_found(objects, centres=SIX, within=1.0):
    """There is exactly one of `objects` (anything with x and y) near each of `centres`."""
    found = np.column_stack([objects.x, objects.y])
    assert len(found) == len(centres), f"{len(found)} objects found, {len(centres)} expected"
    distances, nearest = KDTree(found).query(centres)
    assert distances.max() <= within, f"an object is {distances.max():.2f} px off"
    assert len(set(nearest)) == len(centres)


def fading(seed=0):
    """Discs on a lattice that fade from plain on the left into the noise on the right."""
    clean = discs(
        lattice((200, 400), 40, 4, seed), (200, 400), background=0, value=1, noise=0, dtype=float
    )
    noise = np.random.default_rng(seed).standard_normal(clean.shape)
    return clean * np.geomspace(20, 0.1, 400) + noise
