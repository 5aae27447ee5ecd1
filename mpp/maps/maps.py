"""An image made ready for a model: scale, polarity and whole-image figures, fixed once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from energies.scene import Scene
from mpp.core.errors import InputError
from mpp.core.once import once
from mpp.io.image import Image
from mpp.maps.evidence import evidence_levels
from mpp.maps.resample import Box, Levels, Patch, Resampled, filled, sample
from mpp.model.model import Model
from mpp.model.sizes import Ruler, diameters, typical_diameter
from mpp.model.vocabulary import entry
from mpp.shapes.objects import Objects

LEAST_DIAMETER = 2.0
LEAST_WORKING_RADIUS = 3.0  # Shrinking stops before the smallest allowed object gets smaller.
OVERVIEW_PIXELS = 2**20


@dataclass(eq=False)
class Maps:
    """The image at the working scale. Boxes and scenes are in its pixels.

    model      with the diameter and polarity filled in where they were estimated
    radius     the typical radius; None if none was given and nothing stands out from the noise
    estimated  the names of the entries that were estimated
    """

    view: Resampled
    model: Model
    ruler: Ruler
    radius: float | None
    estimated: tuple[str, ...] = ()
    statistics: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        """Another machine gets the statistics, and reads its own pixels."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def image(self) -> Image:
        return self.view.image

    @property
    def whole(self) -> Box:
        return self.view.whole

    def resolved(self, model: Model) -> Model:
        """`model`, which has the same `maps_key`, with the estimates made here."""
        estimates = {"diameter": self.model.diameter, "polarity": self.model.polarity}
        return msgspec.structs.replace(model, **estimates)

    def scene(self, box: Box) -> Scene:
        """What the energies see of `box`. The whole image's scene is kept, with its maps."""
        if box == self.whole:
            return self._whole_scene
        return self._scene(self.view.read(box), _Samples(self))

    def sample_scene(self) -> Scene:
        """A small scene: building a model on it fills in the statistics that all tiles share."""
        return self._scene(
            self.view.read(Box(0, 0, 1, 1).grown(64, self.view.shape)), _Samples(self)
        )

    def to_image(self, objects: Objects, box: Box) -> Objects:
        return self.view.to_image(objects, box)

    def to_scene(self, objects: Objects, box: Box) -> Objects:
        return self.view.from_image(objects, box)

    @once
    def samples(self) -> list[Scene]:
        """The scenes on which figures of the whole image are estimated."""
        return [self._scene(patch) for patch in sample(self.view.read, self.view.shape)]

    @once
    def _whole_scene(self) -> Scene:
        return self._scene(self.view.read(self.whole))

    def _scene(self, patch: Patch, samples: Sequence[Scene] = ()) -> Scene:
        bands, valid = patch
        metres = self.ruler.scale.metres
        return Scene(
            filled(bands, valid),
            None if valid.all() else valid,
            self.radius or LEAST_WORKING_RADIUS,
            metres and metres * self.ruler.shrink,
            samples,
            self.statistics,
        )


@dataclass(frozen=True)
class _Samples(Sequence[Scene]):
    """The samples of a maps, which are read only if a statistic is still unknown."""

    maps: Maps

    def __getitem__(self, index: Any) -> Any:
        return self.maps.samples[index]

    def __len__(self) -> int:
        return len(self.maps.samples)


def maps_key(model: Model) -> str:
    """Models with equal keys can share the maps of an image."""
    return repr((model.diameter, model.polarity, model.image, model.sizes))


def make_maps(image: Image, model: Model, evidence: Image | None = None) -> Maps:
    """Estimate what `model` leaves open, and choose the working scale.

    With `evidence`, a map of probabilities as large as the image, that map is what is searched.
    """
    if evidence:
        levels = evidence_levels(evidence)
    else:
        levels = Levels() if model.image.raw else Levels.spanning(image)
    view = Resampled(image, levels, evidence=evidence)
    ruler = _ruler(image, model)
    if (given := typical_diameter(model, ruler)) is not None:
        _check_diameter(given, model, image)
    diameter, estimates = _settled(view, model, ruler)
    model = msgspec.structs.replace(model, **estimates)
    shrink = 1.0 if diameter is None else _shrink(model, ruler, diameter / 2)
    if model.polarity == "dark":
        levels = Levels(
            levels.zero + (0 if model.image.raw and not evidence else levels.unit), -levels.unit
        )
    return Maps(
        replace(view, levels=levels, shrink=shrink),
        model,
        ruler._replace(shrink=shrink),
        diameter and diameter / 2 / shrink,
        tuple(estimates),
    )


def _ruler(image: Image, model: Model) -> Ruler:
    if image.scale.metres is None and model.image.assumed_pixel_size:
        with entry("image.assumed_pixel_size"):
            return Ruler(image.scale.with_pixel_size(model.image.assumed_pixel_size))
    return Ruler(image.scale)


def _check_diameter(diameter: float, model: Model, image: Image) -> None:
    given = f"A diameter of {diameter:.4g} px"
    if isinstance(model.diameter, str):
        given += f" ({model.diameter})"
    if diameter > max(image.height, image.width):
        raise InputError(
            f"{given} is larger than {image.name}, which is {image.width} x {image.height} px. "
            "Check its unit, or omit it for an estimate."
        )
    if diameter < LEAST_DIAMETER:
        raise InputError(
            f"{given} is too small to find in {image.name}: the least is {LEAST_DIAMETER:g} px. "
            "Check its unit, or omit it for an estimate."
        )


def _settled(view: Resampled, model: Model, ruler: Ruler) -> tuple[float | None, dict[str, Any]]:
    """The typical diameter, and estimates for the entries that the model leaves open."""
    diameter = typical_diameter(model, ruler)
    least, most = (0.0, math.inf) if model.diameter is None else ruler.span(model.diameter)
    unsure = diameter is None or (model.diameter and model.sizes.estimate and least < most)
    if not unsure and model.polarity:
        return diameter, {}
    from mpp.maps.estimate import estimate

    shrink = max(math.sqrt(math.prod(view.shape) / OVERVIEW_PIXELS), 1.0)
    overview = replace(view, shrink=shrink)
    windows = [_grey(patch) for patch in sample(view.read, view.shape)] if shrink > 1 else []
    found = estimate(
        _grey(overview.read(overview.whole)),
        shrink,
        windows,
        diameter=None if unsure else diameter,
        polarity=model.polarity,
        within=(least, most),
    )
    entries: dict[str, Any] = {} if model.polarity else {"polarity": found.polarity}
    if diameter is None:  # Rounded, so that typing what is printed gives the same objects.
        diameter = entries["diameter"] = found.diameter and float(f"{found.diameter:.3g}")
        return diameter, entries
    return found.diameter or diameter, entries


def _grey(patch: Patch) -> np.ndarray:
    bands, valid = patch
    return np.where(valid, Scene(bands).grey, np.float32("nan"))


def _shrink(model: Model, ruler: Ruler, radius: float) -> float:
    """Image pixels per working pixel."""
    limits = model.image.working_radius
    if limits is None:
        return 1.0
    least, most = limits if isinstance(limits, tuple) else (0.0, limits)
    if radius < least:
        return radius / least
    allowed = diameters(model, ruler)
    smallest = allowed[0] / 2 if allowed else radius
    return max(min(radius / most, smallest / LEAST_WORKING_RADIUS), 1.0)
