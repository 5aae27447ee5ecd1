"""Which results are the planes of one stack, and how far apart they lie."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from mpp.core.errors import InputError
from mpp.core.words import unit_label
from mpp.io.spacing import parse_duration
from mpp.io.units import parse_length
from mpp.result.origin import Origin


class Linking(msgspec.Struct, frozen=True):
    """What the user chose with `mpp link`, as it was typed."""

    over: Literal["z", "t"]
    z_step: str | None = None
    frame_time: str | None = None
    max_step: str | None = None

    @property
    def thing(self) -> str:
        return "object" if self.over == "z" else "track"

    @classmethod
    def checked(cls, over: Any, *steps: str | float | None) -> "Linking":
        if (axis := str(over).lower()) not in ("z", "t"):
            raise InputError(f"Planes are linked over 'z' or 't', and not {over!r}.")
        z_step, frame_time, max_step = (None if step is None else str(step) for step in steps)
        if any(parse_length(length)[0] <= 0 for length in (z_step, max_step) if length):
            raise InputError("--z-step and --max-step must be above 0.")
        if axis == "z" and (frame_time or max_step):
            raise InputError("--frame-time and --max-step go with --over t.")
        if frame_time:
            parse_duration(frame_time)
        return cls("z" if axis == "z" else "t", z_step, frame_time, max_step)


class Stack(NamedTuple):
    """Results by their stems, with the depth and the time of each, from 1, in the order of these.

    origin  of the first
    place   its series and time, where these tell it from the file's other stacks
    """

    name: str
    origin: Origin
    place: dict[str, int]
    stems: list[str]
    depths: list[int]
    times: list[int]
    linking: Linking

    @property
    def z_step(self) -> float | None:
        """In pixels, if anybody states it. Without any scale a voxel is the unit, so it is 1."""
        scale, stated = self.origin.scale, self.origin.spacing.get("Z")
        if self.linking.z_step:
            return scale.to_pixels(self.linking.z_step)
        if scale.unit == "px":
            return 1.0
        return stated / scale.metres if stated and scale.metres else None

    @property
    def seconds(self) -> float | None:
        given = self.linking.frame_time
        return parse_duration(given) if given else self.origin.spacing.get("T")

    def describe(self) -> str:
        """What is taken for the steps between planes, and why."""
        origin, linking, notes = self.origin, self.linking, []
        axes = origin.position.keys() - {"series"}
        if origin.planes == 1:
            notes.append(
                f"{len(self.stems):,} files are taken for planes, in the order of their names"
            )
        elif axes and linking.over.upper() not in axes:
            notes.append(
                f"the file calls its planes {min(axes)}, but they are linked over {linking.over}"
            )
        if linking.over == "z" or len(set(self.depths)) > 1:
            notes.append(self._z_step_in_words())
        if linking.over == "t" and self.seconds:
            source = "--frame-time" if linking.frame_time else "the file"
            notes.append(f"frames {self.seconds:.4g} s apart, from {source}")
        elif linking.over == "t":
            notes.append("no frame time in the file, so times are in frames: give --frame-time")
        return "; ".join(notes)

    def _z_step_in_words(self) -> str:
        scale, given = self.origin.scale, self.linking.z_step
        if self.z_step is None:
            return "no z step in the file, so what depends on it is left empty: give --z-step"
        if scale.unit == "px" and not given:
            return "no scale in the file, so volumes are in voxels"
        source = "--z-step" if given else "the file"
        return f"z step {self.z_step * scale.size:.4g} {unit_label(scale.unit)}, from {source}"


def stacks_of(origins: Mapping[str, Origin], linking: Linking) -> list[Stack]:
    """A stack never spans two series. If no file has planes, the files of a folder are planes."""
    images = {stem: origin for stem, origin in origins.items() if origin.checksum}
    along, across = ("Z", "T") if linking.over == "z" else ("T", "Z")
    series, singles = defaultdict(list), all(origin.planes == 1 for origin in images.values())
    for stem, origin in sorted(images.items(), key=lambda each: _naturally(each[1])):
        file = (
            Path(origin.path).parent if singles and origin.path else origin.path or origin.checksum
        )
        series[file, origin.position.get("series"), origin.height, origin.width].append(stem)
    stacks = []
    for stems in series.values():
        members, seen = defaultdict(list), Counter[tuple[int, int]]()
        for number, stem in enumerate(stems, 1):
            origin, start = images[stem], images[stems[0]].plane - 1
            named = {axis: k for axis, k in origin.position.items() if axis != "series"}
            if len(named) < 2:  # Programs disagree on what a lone axis is.
                unnamed = number if singles else origin.plane - start * bool(origin.position)
                named = {along: max(named.values(), default=unnamed), across: 0}
            seen[named["T"], named["Z"]] += 1  # A file may have further axes, with no name.
            key = named["T"] * (along == "Z"), seen[named["T"], named["Z"]]
            members[key].append((named["T"] or 1, named["Z"] or 1, stem))
        for (time, repeat), planes in members.items():
            times, depths, own = map(list, zip(*sorted(planes), strict=True))
            origin = images[own[0]]
            place = {
                "series": origin.position.get("series", 0),
                "t": time,
                "part": repeat * (max(seen.values()) > 1),
            }
            place = {axis: k for axis, k in place.items() if k}
            name = re.sub(r"\.p\d+$", "", own[0]) + "".join(f".{a[0]}{k}" for a, k in place.items())
            stacks += [Stack(name, origin, place, own, depths, times, linking)] * (len(own) > 1)
    return stacks


def _naturally(origin: Origin) -> tuple[Any, ...]:
    """So that frame9 comes before frame10."""
    parts = re.split(r"(\d+)", origin.name.casefold())
    return [int(part) if k % 2 else part for k, part in enumerate(parts)], origin.plane
