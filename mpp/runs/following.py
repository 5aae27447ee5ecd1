"""How a folder's results follow their images when these are renamed, moved or changed."""

import logging
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial

import msgspec

from mpp.core.errors import InputError
from mpp.io.raster import checksum
from mpp.result.origin import Origin
from mpp.result.result import Result
from mpp.runs.entries import Entry
from mpp.runs.folder import Folder
from mpp.runs.inputs import Inputs
from mpp.runs.naming import Plane, assign_stems

log = logging.getLogger("mpp")

_verdicts: dict[tuple, bool] = {}  # Or the planes of a stack would each read all of it.


class Plan:
    """What a batch will be called in a folder. Nothing is changed before `carry_out`.

    stems   for each plane of the inputs, and for each of the `broken`
    broken  stand for the files that do not open: the planes that keep a result, or else the first
    """

    def __init__(self, folder: Folder, inputs: Inputs) -> None:
        self._folder, self._entries = folder, folder.entries()
        self._moves = _followed(self._entries, inputs)
        staying = [e for stem, e in self._entries.items() if stem not in self._moves]
        planes = set(inputs.planes)
        self._void = {e.stem for e in staying if e.plane not in planes and _is_void(e, inputs)}
        owners = {
            e.stem: e.plane for e in staying if (e.head or e.plane) and e.stem not in self._void
        }
        kept = [plane for plane in owners.values() if plane and plane.path in inputs.failures]
        rest = inputs.failures.keys() - {plane.path for plane in kept}
        self.broken = sorted([*kept, *map(Plane, rest)])
        self.stems = assign_stems([*inputs.planes, *self.broken], owners)

    def carry_out(self) -> dict[str, list[str]]:
        """For each new stem, the formats that its result had under the old one."""
        folder, formats, waiting = self._folder, {}, {}
        targets = {stem: self.stems[plane] for stem, (plane, _) in self._moves.items()}
        dropped = self._void | (set(targets.values()) - targets.keys())
        for entry in (entry for stem, entry in self._entries.items() if stem in dropped):
            if entry.checksum:
                folder.remove(entry)
            if entry.head and entry.stem not in self.stems.values():
                log.warning(f"Removed {entry.stem}: the image's file no longer holds that plane.")
            folder.clear_failure(entry.stem)
        for stem, target in targets.items():
            if stem != target:  # By way of a free name, since two images may have swapped theirs.
                waiting[stem] = f"{stem}~{self._entries[stem].checksum[:8]}"
                formats[target] = folder.remove(self._entries[stem], to=waiting[stem])
        for stem, (_, origin) in self._moves.items():
            if stem in waiting:
                folder.remove(folder.entry(waiting[stem]), to=targets[stem])
            with suppress(InputError):  # What cannot be read is reported in its turn.
                folder.update(targets[stem], partial(_moved, origin))
        return formats


def is_current(entry: Entry) -> bool | None:
    """Whether the image's files are as they were searched; None if they cannot be read."""
    if not (entry.origin and entry.origin.path):
        return None
    origin = msgspec.structs.replace(entry.origin, mask=None, evidence=None)
    with suppress(OSError):
        key = origin.checksum, *((file, file.stat().st_ctime_ns) for file in origin.files)
        if key not in _verdicts:
            _verdicts[key] = _opens(origin) or checksum(*origin.files) == origin.checksum
        return _verdicts[key]
    return None


def _opens(origin: Origin) -> bool:
    with suppress(InputError):
        return origin.open() is not None
    return False


def _is_void(entry: Entry, inputs: Inputs) -> bool:
    """For an entry whose plane is none of the inputs': whether it is of no further use."""
    if entry.plane is None or entry.edits or entry.is_unreadable:
        return False
    if entry.head is None:
        return entry.plane.path in inputs.sources or not entry.plane.path.exists()
    return entry.plane.path in inputs.sources and is_current(entry) is False


def _followed(entries: dict[str, Entry], inputs: Inputs) -> dict[str, tuple[Plane, Origin]]:
    """For each result whose image is no longer in its place, the input that has its content."""
    loose = defaultdict(list)
    for entry in sorted(entries.values(), key=lambda entry: -entry.edits):
        old, plane = entry.origin, entry.plane
        if old and plane and (not plane.path.exists() or (entry.edits and not is_current(entry))):
            loose[old.checksum, old.plane, old.planes].append((entry.stem, old.name))
    if not loose:
        return {}
    holders = {entry.plane: entry for entry in entries.values() if entry.head}
    found = defaultdict[tuple, dict[Plane, Origin]](dict)
    for plane, subject in zip(inputs.planes, inputs.subjects(inputs.planes), strict=True):
        if (key := (subject.image.checksum, plane.number, plane.total)) in loose:
            found[key][plane] = Origin.of(subject.image)
    moves = {}
    for key, copies in found.items():  # Of equal images, a namesake comes first.
        names = {origin.name for origin in copies.values()}
        for stem, name in sorted(loose[key], key=lambda each: each[1] not in names)[: len(copies)]:
            best = min(copies, key=lambda plane: (plane in holders, plane.path.name != name))
            moves[stem] = best, copies.pop(best)
    while blocked := [
        stem
        for stem, (plane, _) in moves.items()
        if plane in holders and holders[plane].edits and holders[plane].stem not in moves
    ]:
        moves = {stem: move for stem, move in moves.items() if stem not in blocked}
    return moves


def _moved(now: Origin, result: Result) -> Result:
    """The result under its image's new name, and with the mask's if that is the same."""
    old = result.origin
    same_mask = old.mask and now.mask and old.mask.checksum == now.mask.checksum
    place = {key: getattr(now, key) for key in ("name", "folder", "path", "parts", "channels")}
    origin = msgspec.structs.replace(old, mask=now.mask if same_mask else old.mask, **place)
    return replace(result, origin=origin)
