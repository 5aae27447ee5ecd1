"""From an image and a model to its maps: the range of values, the estimates and the scale."""

import math
import statistics
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from mpp.core.errors import InputError
from mpp.io.image import Image
from mpp.maps.evidence import evidence_levels
from mpp.maps.flaws import Flaws
from mpp.maps.maps import LEAST_WORKING_RADIUS, Maps, maps_key
from mpp.maps.resample import Levels, Resampled
from mpp.maps.windows import WHOLE_SIDE
from mpp.model.model import Model
from mpp.model.sizes import Ruler, diameters, typical_diameter
from mpp.model.vocabulary import entry

LEAST_DIAMETER = 2.0
OVERVIEW_PIXELS = 2**20
ALIKE = 1.6  # Typical diameters that differ by more than this factor are of different things.
PLANES = 5  # Of a stack, that stand for it.

_stacks: WeakKeyDictionary[Any, dict[Any, Any]] = WeakKeyDictionary()


class Estimates(msgspec.Struct, frozen=True):
    """What a user left out. `diameter` is in pixels of `metres`, or None if nothing stands out."""

    diameter: float | None = None
    polarity: Literal["bright", "dark"] | None = None
    metres: float | None = None

    @classmethod
    def middle(cls, several: Iterable["Estimates"]) -> "Estimates":
        if not (found := [each for each in several if each.diameter]):
            return cls()
        metres = found[0].metres
        diameter = statistics.median_low(each.in_pixels_of(metres) or 0 for each in found)
        return cls(diameter, statistics.mode(each.polarity for each in found), metres)

    def in_pixels_of(self, metres: float | None) -> float | None:
        scale = self.metres / metres if self.metres and metres else 1
        return self.diameter and self.diameter * scale


def make_maps(
    image: Image, model: Model, evidence: Image | None = None, shared: Estimates | None = None
) -> Maps:
    """The maps of `image`, with estimates for what `model` leaves open.

    evidence  a map of probabilities as large as the image, which is then what is searched
    shared    a batch's estimates, which stand in for the image's own unless it plainly differs
    """
    native = _at_native_scale(image, model, evidence)
    own = _remembered(native, "estimates", lambda: _estimates(native))
    diameter = own.diameter
    if _is_size_open(model, native.ruler):
        common = shared.in_pixels_of(own.metres) if shared else None
        if common and 1 / ALIKE < (diameter or common) / common < ALIKE:
            diameter = common
        # Rounded, so that typing what is printed gives the same objects.
        diameter = diameter and float(f"{diameter:.3g}")
    polarity = shared.polarity if shared and not own.diameter else own.polarity
    maps = _at_working_scale(native, diameter, model.polarity or polarity)
    key = "statistics", maps.radius, maps.ruler.shrink, maps.model.polarity
    maps.statistics = _remembered(native, key, lambda: maps.statistics)
    return maps


def estimates_of(image: Image, model: Model, evidence: Image | None = None) -> Estimates:
    return _estimates(_at_native_scale(image, model, evidence))


def _at_native_scale(image: Image, model: Model, evidence: Image | None) -> Maps:
    ruler = Ruler(image.scale)
    if image.scale.metres is None and model.image.assumed_pixel_size:
        with entry("image.assumed_pixel_size"):
            ruler = Ruler(image.scale.with_pixel_size(model.image.assumed_pixel_size))
    _check_diameter(model, ruler, image)
    whole = replace(image, mask=None)  # A mask selects objects, and does not change them.
    planes = _planes_standing_for(whole)
    heights, known = model.image.raw and not evidence, _known(image, model) if planes else {}
    if "flaws" not in known:
        known["flaws"] = Flaws.of(planes or [whole], heights)
    flaws = known["flaws"]
    low, high = flaws.span
    levels = Levels() if heights else Levels(low, high - low or 1.0)
    view = Resampled(whole, levels, flaws=flaws)
    stack = [replace(view, image=plane) for plane in planes]
    maps = Maps(image, view, model, ruler, LEAST_WORKING_RADIUS, stack=stack)
    if evidence is None:
        return maps
    searched = Resampled(evidence.with_scale(image.scale), evidence_levels(evidence))
    return Maps(image, searched, model, ruler, LEAST_WORKING_RADIUS, beneath=maps)


def _known(image: Image, model: Model) -> dict[Any, Any]:
    """What has been worked out for the image's stack, which its other planes need too."""
    key = maps_key(model), image.channel, image.scale
    return _stacks.setdefault(image.raster, {}).setdefault(key, {})


def _remembered(native: Maps, name: Any, make: Callable[[], Any]) -> Any:
    known = _known(native.image, native.model) if native.stack else {}
    return known[name] if name in known else known.setdefault(name, make())


def _planes_standing_for(image: Image) -> list[Image]:
    """Planes spread over the image's stack, so that an empty one is judged as the others are."""
    if image.project or image.raster.planes == 1:
        return []
    layers = np.unique(((np.arange(PLANES) + 0.5) * image.raster.planes / PLANES).astype(int))
    return [replace(image, layers=(layer,)) for layer in layers.tolist()]


def _at_working_scale(native: Maps, diameter: float | None, polarity: Any) -> Maps:
    given, estimates = native.model, dict[str, Any]()
    if not (given.polarity or given.network.weights):
        estimates["polarity"] = polarity
    if typical_diameter(given, native.ruler) is None:
        estimates["diameter"] = diameter
    model = msgspec.structs.replace(given, **estimates)
    if "diameter" not in estimates and _is_size_open(given, native.ruler):
        diameter = estimates["diameter"] = diameter or typical_diameter(given, native.ruler)
        sizes = msgspec.structs.replace(model.sizes, typical=diameter)
        model = msgspec.structs.replace(model, sizes=sizes)
    shrink = 1.0 if diameter is None else _shrink(model, native.ruler, diameter / 2)
    radius = diameter and diameter / 2 / shrink

    def scaled(maps: Maps, inverted: bool) -> Maps:
        zero, unit = levels = maps.view.levels
        if inverted:
            levels = Levels(zero + (0 if model.image.raw and not maps.beneath else unit), -unit)
        view, *stack = (replace(v, levels=levels, shrink=shrink) for v in (maps.view, *maps.stack))
        beneath = maps.beneath and scaled(maps.beneath, False)
        ruler = maps.ruler._replace(shrink=shrink)
        return Maps(maps.image, view, model, ruler, radius, tuple(estimates), beneath, stack)

    maps = scaled(native, model.polarity == "dark" and not model.network.weights)
    if model.network.weights and shrink == 1 and radius and "whole_scene" in vars(native):
        native.whole_scene.radius = radius  # The network has voted on it already.
        vars(maps).update(whole_scene=native.whole_scene, statistics=native.statistics)
    return maps


def _is_size_open(model: Model, ruler: Ruler) -> bool:
    if model.diameter is None or model.sizes.typical:
        return typical_diameter(model, ruler) is None
    least, most = ruler.span(model.diameter)
    return model.sizes.estimate and least < most


def _estimates(native: Maps) -> Estimates:
    model, ruler = native.model, native.ruler
    size_open = _is_size_open(model, ruler)
    diameter = None if size_open else model.sizes.typical or typical_diameter(model, ruler)
    polarity = model.polarity
    if size_open and model.process:
        diameter = 2 * native.scrap(model).process.shapes[0].size
    elif size_open and model.network.weights:
        from energies.learned.typical import typical_radius

        small = max(native.view.shape) < WHOLE_SIDE
        scenes = [native.whole_scene] if small and not native.stack else native.samples
        overview = None if small else _overview(native)
        radius = typical_radius(
            scenes, (overview.whole_scene, overview.ruler.shrink) if overview else None
        )
        diameter = radius and 2 * radius
    elif size_open or not (polarity or model.network.weights):
        from mpp.maps.estimate import estimate

        overview = _overview(native)
        windows = native.samples if overview.ruler.shrink > 1 or native.stack else []
        diameter, polarity = estimate(
            None if native.stack and overview.ruler.shrink == 1 else overview.whole_scene,
            overview.ruler.shrink,
            windows,
            diameter=diameter,
            polarity=polarity,
            within=(0.0, math.inf) if model.diameter is None else ruler.span(model.diameter),
        )
    return Estimates(diameter, polarity, ruler.scale.metres)


def _overview(native: Maps) -> Maps:
    shrink = max(math.sqrt(math.prod(native.view.shape) / OVERVIEW_PIXELS), 1.0)
    view = replace((native.stack or [native.view])[len(native.stack) // 2], shrink=shrink)
    return Maps(native.image, view, native.model, native.ruler._replace(shrink=shrink), None)


def _check_diameter(model: Model, ruler: Ruler, image: Image) -> None:
    if (diameter := typical_diameter(model, ruler)) is None:
        return
    if model.diameter and _is_size_open(model, ruler):
        least, most = ruler.span(model.diameter)
        diameter = min(max(LEAST_DIAMETER, least), most)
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
