"""tracks.csv and the 3-D labels, from results that have the column `track`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import shapely

from mpp.analysis.stacks import Stack
from mpp.core.errors import InputError
from mpp.io.polygons import burn, touching
from mpp.io.raster import Box
from mpp.result.choices import Table
from mpp.result.result import Result


class Sections(NamedTuple):
    """All objects of a stack, kept or not, plane after plane.

    places       x, y and z in square pixels, with cubes for voxels if the z step is unknown
    areas        in square pixels
    intensities  the mean, least and greatest in what was searched, as rows
    cut          whether it touches the border, or lies in the first or last of several depths
    """

    table: Table
    depths: np.ndarray
    times: np.ndarray
    places: np.ndarray
    areas: np.ndarray
    intensities: np.ndarray
    cut: np.ndarray


class Groups(NamedTuple):
    """Rows that share a number: each group's first row, and each row's group and weight."""

    firsts: np.ndarray
    members: np.ndarray
    weights: np.ndarray

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.members, values, len(self.firsts))

    def mean(self, values: np.ndarray) -> np.ndarray:
        weights = self.weights * ~np.isnan(values)
        total = self.total(weights)
        return self.total(np.nan_to_num(values) * weights) / np.where(total, total, np.nan)

    def greatest(self, values: np.ndarray) -> np.ndarray:
        greatest = values[self.firsts]
        np.maximum.at(greatest, self.members, values)
        return greatest


def grouped(numbers: np.ndarray, weights: np.ndarray) -> Groups:
    _, firsts, members = np.unique(numbers, return_index=True, return_inverse=True)
    return Groups(firsts, members, weights)


def sections_of(stack: Stack, results: Sequence[Result]) -> Sections:
    tables, scale = [result.whole_table for result in results], stack.origin.scale
    if len({(r.origin.scale.pixel, r.origin.scale.unit) for r in results}) > 1:
        raise InputError(f"The planes of {stack.name} differ in pixel size. Detect them alike.")
    shared = [name for name in tables[0] if all(name in table for table in tables)]
    table = {name: np.concatenate([each[name] for each in tables]) for name in shared}
    counts = [len(each["id"]) for each in tables]
    depths, times = np.repeat(stack.depths, counts), np.repeat(stack.times, counts)
    flat = np.column_stack([table["x"], table["y"]]) @ scale.matrix.T / scale.size
    means = [name for name in table if name.startswith("intensity_mean")]
    means = [name for name in means if not results[0].measured.probes.adds(name)]
    means = [name for name in means if name == f"intensity_mean_{stack.origin.channel}"] or means
    intensities = [
        [table[name.replace("mean", kind, 1)] for name in means] or [np.nan * depths]
        for kind in ("mean", "min", "max")
    ]
    ends = min(stack.depths), max(stack.depths)
    return Sections(
        table,
        depths,
        times,
        np.column_stack([flat, depths * (stack.z_step or 1.0)]),
        table["area"] / scale.size**2,
        np.mean(intensities, axis=1),
        table["touches_border"] | (np.isin(depths, ends) & (ends[0] < ends[1])),
    )


def track_table(stack: Stack, results: Sequence[Result]) -> Table:
    """A row for each track. Lengths are in the images' unit."""
    whole, size = sections_of(stack, results), stack.origin.scale.size
    rows = np.flatnonzero(whole.table["track"])
    own, areas = {name: values[rows] for name, values in whole.table.items()}, whole.areas[rows]
    over_z, track = stack.linking.over == "z", grouped(own["track"], areas)
    # A stage is all that a track has at one step of the axis.
    steps = (whole.depths if over_z else whole.times)[rows]
    stage = grouped(own["track"] * (steps.max(initial=0) + 1) + steps, areas)
    course = grouped(own["track"][stage.firsts], np.ones(len(stage.firsts)))
    steps, lasts = steps[stage.firsts], course.firsts + course.total() - 1
    jumps = np.diff(steps, prepend=0) * (np.diff(course.members, prepend=-1) == 0)
    table = {
        "track": own["track"][track.firsts],
        "x": track.mean(own["x"]),
        "y": track.mean(own["y"]),
    }
    if deep := len(set(stack.depths)) > 1:
        table["z"] = track.mean(whole.depths[rows] - 1.0)
    table |= {"first": steps[course.firsts], "last": steps[lasts], "planes": course.total()}
    table["unit"] = np.full(len(lasts), stack.origin.scale.unit, object)
    span, slabs = table["last"] - table["first"], stage.total(areas)
    thickness = (stack.z_step or np.nan) * size
    if over_z:
        bridged = (jumps - 1).clip(0) * (slabs + np.roll(slabs, 1)) / 2
        table["volume"] = course.total(slabs + bridged) * size**2 * thickness
        table["equivalent_diameter_volume"] = np.cbrt(6 / np.pi * table["volume"])
        table["depth"] = (span + 1) * thickness
        table["area_max"] = course.greatest(slabs) * size**2
    else:
        places = size * np.column_stack([stage.mean(v) for v in whole.places[rows].T])
        if deep and not stack.z_step:
            places[:, 2] = np.nan
        moves = np.linalg.norm(places - np.roll(places, 1, axis=0), axis=1) * (jumps > 0)
        table["duration"], table["distance"] = span * (stack.seconds or 1.0), course.total(moves)
        table["displacement"] = np.linalg.norm(places[lasts] - places[course.firsts], axis=1)
        table["speed"] = table["distance"] / np.where(span, table["duration"], np.nan)
        table["time_unit"] = np.full(len(lasts), "s" if stack.seconds else "frame", object)
        name, factor = ("volume", thickness) if deep else ("area_mean", 1)
        table[name] = course.mean(slabs) * size**2 * factor
    table["touches_border"] = track.greatest(whole.cut[rows])
    table |= {name: track.mean(own[name]) for name in own if name.startswith("intensity_mean")}
    classes = filter(own.__contains__, results[0].choices.classes)  # A plane may have failed.
    return table | {name: track.mean(1.0 * own[name]) >= 0.5 for name in classes}


def painters(stack: Stack, results: Sequence[Result]) -> list[Callable[[Box], np.ndarray]]:
    """For each depth, what gives the tracks in a window. A missed section copies the one before."""
    tracks = [result.measured.columns["track"] for result in results]
    greatest = max(own.max(initial=0) for own in tracks)
    lasts, outlines = np.zeros(greatest + 1, int), np.full(greatest + 1, None)
    for depth, own in zip(stack.depths, tracks, strict=True):
        lasts[own] = depth
    lasts[0], dtype = 0, np.uint16 if greatest < 1 << 16 else np.uint32
    planes, begun, paints = dict(zip(stack.depths, results, strict=True)), np.zeros(0, int), []
    for depth in range(1, max(stack.depths) + 1):
        result, begun = planes.get(depth), begun[lasts[begun] >= depth]
        own = result.measured.columns["track"] if result is not None else begun[:0]
        missed = np.setdiff1d(begun, own)
        paints.append(partial(_paint, result, outlines[missed], missed, dtype))
        if result is not None:
            outlines[own], begun = result.whole_layout.polygons(slice(None)), np.union1d(begun, own)
    return [*paints]


def _paint(
    result: Result | None, outlines: np.ndarray, missed: np.ndarray, dtype: Any, box: Box
) -> np.ndarray:
    near = touching(shapely.bounds(outlines), box)
    labels = burn(outlines[near], missed[near], box)
    if result is not None:
        own = np.append(0, result.measured.columns["track"])[result.whole_layout.paint(box)]
        labels = np.where(own, own, labels)
    return labels.astype(dtype)
