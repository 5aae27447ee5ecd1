"""An image made ready for a model: scale, polarity and whole-image figures, fixed once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from energies.learned.network import weights_file
from energies.scene import Scene
from mpp.core.errors import InputError
from mpp.core.once import once
from mpp.io.image import Image
from mpp.maps.blanks import is_blank
from mpp.maps.resample import Placed, Resampled, filled
from mpp.maps.windows import Box, Patch, sample
from mpp.model.model import Model
from mpp.model.problem import Problem
from mpp.model.sizes import Ruler, diameters
from mpp.sampler.process import Window

LEAST_WORKING_RADIUS = 3.0  # Shrinking stops before the smallest allowed object gets smaller.
SCRAP_SIDE = 64


@dataclass(eq=False)
class Maps:
    """What the energies may read of an image, a window at a time, in working pixels.

    view       the image, or its evidence map, without the mask and at the working scale
    model      with the estimates filled in, whose names are in `estimated`
    radius     the typical radius; None if none was given and nothing stands out from the noise
    beneath    the maps of the image itself, if `view` shows an evidence map
    stack      views of the planes that stand for the image's stack, if it is in one
    """

    image: Image
    view: Resampled
    model: Model
    ruler: Ruler
    radius: float | None
    estimated: tuple[str, ...] = ()
    beneath: "Maps | None" = None
    stack: Sequence[Resampled] = ()
    statistics: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        """Another machine gets the statistics, and reads its own pixels."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def whole(self) -> Box:
        return self.view.whole

    @property
    def evidence(self) -> Image | None:
        return self.view.image if self.beneath else None

    def resolved(self, model: Model) -> Model:
        """`model`, which has the same `maps_key`, with the estimates made here."""
        own = self.model
        sizes = msgspec.structs.replace(model.sizes, typical=own.sizes.typical)
        return msgspec.structs.replace(
            model, diameter=own.diameter, polarity=own.polarity, sizes=sizes
        )

    def problem(self, model: Model, box: Box | None = None, window: Box | None = None) -> Problem:
        """`model` on the scene of `box`, with centres in `window`. By default both are the whole.

        Its objects are in the pixels of `box`: `to_image` brings them back.
        """
        if self.radius is None:
            raise InputError(f"Nothing stands out in {self.image.name}. Give a diameter.")
        box = box or self.whole
        top, left, height, width = window or box
        top, left = top - box.top, left - box.left
        return Problem(
            self.resolved(model),
            self.scene(box, Box(top, left, height, width)),
            Window(left - 0.5, top - 0.5, left + width - 0.5, top + height - 0.5),
            self.ruler,
            self.radius,
            share=height * width / math.prod(self.view.shape),
        )

    def scrap(self, model: Model) -> Problem:
        """`model` on a corner of the image: enough for its shapes and its pair energy.

        The statistics that all tiles share are settled by then.
        """
        problem = self.problem(model, Box(0, 0, 1, 1).grown(SCRAP_SIDE, self.view.shape))
        _ = problem.births, problem.table(problem.process.draw()[:0])
        return problem

    def is_void(self, box: Box) -> bool:
        """Whether `box` has no pixel to search, or shows nothing but noise."""
        source = self.view.source_box(box)
        if self.image.mask and not self.image.mask.read(source).any():
            return True
        bands, valid = self.view.flaws.read(self.view.image, source)
        judged = not (self.beneath or self.model.process or self.model.image.raw)
        return not valid.any() or (judged and bool(valid.all()) and is_blank(bands))

    def scene(self, box: Box, window: Box | None = None) -> Scene:
        """What the energies see of `box`. The whole image's scene is kept, with its maps."""
        if box == self.whole:
            return self.whole_scene
        return self._scene(self.view.read(box), _Samples(self), box, window)

    def to_image(self, objects: Placed, box: Box) -> Placed:
        return self.view.to_image(objects, box)

    def to_scene(self, objects: Placed, box: Box) -> Placed:
        return self.view.from_image(objects, box)

    @once
    def weights(self) -> Path | None:
        """The checked file of the model's network, if it names one."""
        network = self.model.network
        return weights_file(network.weights, network.sha256) if network.weights else None

    @once
    def samples(self) -> list[Scene]:
        """The scenes on which figures of the whole image, or of its stack, are estimated."""
        views = self.stack or [self.view]
        return [self._scene(patch) for view in views for patch in sample(view.read, view.shape)]

    @once
    def whole_scene(self) -> Scene:
        samples = _Samples(self) if self.stack else ()
        return self._scene(self.view.read(self.whole), samples, self.whole)

    def _scene(
        self,
        patch: Patch,
        samples: Sequence[Scene] = (),
        box: Box | None = None,
        window: Box | None = None,
    ) -> Scene:
        bands, valid = patch
        metres, network = self.ruler.scale.metres, self.weights
        least, most = diameters(self.model, self.ruler) or (1, math.inf)
        return Scene(
            filled(bands, valid),
            None if valid.all() else valid,
            self.radius or LEAST_WORKING_RADIUS,
            metres and metres * self.ruler.shrink,
            samples,
            self.statistics,
            partial(self.beneath.scene, box, window) if self.beneath and box else None,
            window,
            (least / 2, most / 2),
            network,
            self.model.polarity if network else None,
            self.model.network.radius,
        )


@dataclass(frozen=True)
class _Samples(Sequence[Scene]):
    """The samples of an image, which are read only if a statistic is still unknown."""

    maps: Maps

    def __getitem__(self, index: Any) -> Any:
        return self.maps.samples[index]

    def __len__(self) -> int:
        return len(self.maps.samples)


def maps_key(model: Model) -> str:
    """A text that is equal for models that can share the maps of an image."""
    entries = model.diameter, model.polarity, model.image, model.sizes, model.network, model.process
    return repr(entries)
