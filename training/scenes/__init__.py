"""Random labelled scenes, meant together to be wider than what users bring."""

from collections.abc import Callable

import numpy as np

from training.scenes import from_above, specimens, tissues
from training.scenes.camera import photograph
from training.scenes.fields import Dice
from training.scenes.paints import Scene

Family = Callable[[Dice, float], Scene]

FAMILIES: dict[Family, float] = {
    specimens.profiles: 20,
    specimens.plain: 18,
    specimens.lit: 10,
    specimens.rubble: 7,
    specimens.scanned: 8,
    specimens.transmitted: 9,
    tissues.unstained: 10,
    tissues.walls: 9,
    tissues.sheathed: 4,
    tissues.stained: 11,
    specimens.spots: 2,
    specimens.blank: 5,
    from_above.craters: 3,
    from_above.crowns: 5,
    from_above.built: 3,
}
TERRAIN: dict[Family, float] = {from_above.craters: 30, specimens.blank: 1}
# A level of the pyramid also sees what is too small for it, and what is too large.
RADII = {(1.0, 2.2): 3, (2.2, 4.5): 12, (4.5, 20): 72, (20, 36): 8, (36, 100): 5}
NOISIEST = {
    specimens.plain: 0.15,
    from_above.craters: 0.25,
    from_above.crowns: 0.15,
    from_above.built: 0.2,
}


def scene(seed: int, families: dict[Family, float] = FAMILIES) -> Scene:
    """An RGB picture of 8 bits, and its labels."""
    dice = Dice(seed)
    family, radius = dice.pick(families), dice.log(*dice.pick(RADII))
    image, labels = family(dice, radius)
    finest = 2.5 if family is from_above.craters else radius * 0.7
    picture, labels = photograph(dice, image, labels, finest, NOISIEST.get(family, 0.45))
    shown = np.bincount(labels.ravel()) >= min(6, radius**2)
    return picture, (labels * shown[labels]).astype(np.int16)
