"""How right and how fast `mpp measure` and `mpp link` are, on images with known answers.

python benchmarks/analysis.py [plates sizes pairs stacks tracks speed] [--labelled IMAGE MASK]
"""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation


def ellipsoids(seed: int, count: int = 100, shape: tuple[int, ...] = (72, 150, 150)) -> np.ndarray:
    """Labels of turned ellipsoids, each touching an earlier one, a fifth from right above or below."""
    random, labels = np.random.default_rng(seed), np.zeros(shape, np.uint16)
    grid, centres = np.mgrid[-14:15, -14:15, -14:15].reshape(3, -1).T, []
    while len(centres) < count:
        axes = random.uniform(7, 10) * random.uniform(0.8, 1.25, 3)
        body = grid[np.linalg.norm(Rotation.random(rng=random).apply(grid) / axes, axis=1) <= 1]
        start = centres[random.integers(len(centres))] if centres else np.divide(shape, 2)
        way = random.normal(size=3) * ((1, 0.05, 0.05) if random.random() < 0.2 else 1)
        for distance in range(10, 27):
            centre = np.rint(start + distance * way / np.linalg.norm(way)).astype(int)
            if ((voxels := body + centre) < 2).any() or (voxels >= np.subtract(shape, 2)).any():
                break
            if not labels[*voxels.T].any():
                centres.append(centre)
                labels[*voxels.T] = len(centres)
                break
    return labels


def imaged(labels: np.ndarray, step: int, blur: float, seed: int) -> np.ndarray:
    """Every `step`-th plane, with objects of unequal brightness, `blur` along z, and noise."""
    random = np.random.default_rng(seed)
    light = np.append(0, random.uniform(600, 1200, labels.max()))[labels]
    planes = gaussian_filter(light, (blur, 0.8, 0.8))[::step]
    return random.normal(100 + planes, 10 + np.sqrt(planes)).clip(0).astype(np.uint16)
