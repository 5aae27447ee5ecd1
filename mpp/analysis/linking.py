"""The column `track`: which objects of a stack's planes are one."""

from collections.abc import Sequence

import numpy as np

from mpp.analysis.depth import bodies
from mpp.analysis.matching import Spots, chains, predecessors
from mpp.analysis.measuring import with_column
from mpp.analysis.motion import Motion
from mpp.analysis.stacks import Stack
from mpp.analysis.tracks import Sections, grouped, sections_of
from mpp.result.result import Result


def linked(stack: Stack, results: Sequence[Result]) -> list[Result]:
    """The results with their tracks, which are numbered from 1 as they begin. 0 is none.

    All objects are linked, or a filter would cut tracks apart. A track counts if the filters keep
    half its area, and a body only if it is clear of the border when that is asked for.
    """
    sections = sections_of(stack, results)
    numbers = np.full(len(sections.areas), -1)
    if len(numbers) and stack.linking.over == "z":
        numbers = _bodies(sections, np.arange(len(numbers)), stack.depths)
    elif len(numbers):
        numbers = _tracks(sections, stack)
    kept = np.concatenate([result.kept for result in results])
    counts = np.bincount(numbers + 1, np.where(kept, 1, -1) * sections.areas, 1) >= 0
    if stack.linking.over == "z" and results[0].choices.exclude_border:
        counts[numbers[sections.cut] + 1] = False
    found, firsts = np.unique(numbers + 1, return_index=True)
    chosen = found[np.argsort(firsts)]
    chosen = chosen[counts[chosen] & (chosen > 0)]
    tracks = np.zeros(len(counts), np.int64)
    tracks[chosen] = np.arange(len(chosen)) + 1
    parts = np.split(tracks[numbers + 1], np.cumsum([len(r.kept) for r in results])[:-1])
    return [with_column(r, "track", part) for r, part in zip(results, parts, strict=True)]


def _bodies(sections: Sections, rows: np.ndarray, searched: Sequence[int]) -> np.ndarray:
    depths, radii = sections.depths[rows], np.sqrt(sections.areas[rows] / np.pi)
    spots = Spots(np.searchsorted(searched, depths), depths, sections.places[rows, :2], radii)
    return bodies(spots, sections.intensities[:, rows])


def _tracks(sections: Sections, stack: Stack) -> np.ndarray:
    """If each time has several depths, what moves is the bodies."""
    things = np.arange(len(sections.areas))
    if len(depths := np.unique(stack.depths)) > 1:
        for rows in np.split(things.copy(), np.flatnonzero(np.diff(sections.times)) + 1):
            found = _bodies(sections, rows, depths.tolist())
            things[rows] = np.where(found < 0, -1, rows[0] + found)
    real = things >= 0
    if not real.any():
        return things
    group = grouped(things[real], sections.areas[real])
    times, radii = (
        sections.times[real][group.firsts],
        np.sqrt(group.greatest(sections.areas[real]) / np.pi),
    )
    centres = np.column_stack([group.mean(values) for values in sections.places[real].T])
    spots = Spots(np.searchsorted(np.unique(stack.times), times), times, centres, radii)
    longest = stack.linking.max_step
    motion = Motion(spots, stack.origin.scale.to_pixels(longest) if longest else None)
    things[real] = chains(predecessors(spots, motion))[group.members]
    return things
