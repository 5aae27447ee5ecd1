"""A name for the outputs of each image that no other input has."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mpp.result.origin import Origin
from mpp.result.summary import BATCH_TABLES


class Plane(NamedTuple):
    """Plane `number` of `total` in the file at an absolute `path`."""

    path: Path
    number: int = 1
    total: int = 1

    @classmethod
    def of(cls, origin: Origin) -> "Plane | None":
        return cls(Path(origin.path), origin.plane, origin.planes) if origin.path else None

    @property
    def printable(self) -> tuple[bytes, int, int]:
        """As a result file knows it, which cannot hold a name's bytes that are no text."""
        return str(self.path).encode(errors="replace"), self.number, self.total


def assign_stems(planes: Sequence[Plane], owners: Mapping[str, Plane | None]) -> dict[Plane, str]:
    """The plainest stem for each plane that tells it from the rest of the batch and the folder.

    owners  the stems in the output folder already, with their inputs, which keep them
    """
    kept = {plane: stem for stem, plane in owners.items() if plane}
    taken = {_folded(name) for name in [*owners, *(Path(name).stem for name in BATCH_TABLES)]}
    choices = {plane: _candidates(plane) for plane in planes}
    claims = Counter((k, _folded(s)) for stems in choices.values() for k, s in enumerate(stems))
    for plane, stems in choices.items():
        if plane not in kept:
            unique = (s for k, s in enumerate(stems) if claims[k, _folded(s)] == 1)
            kept[plane] = next((s for s in unique if _folded(s) not in taken), stems[-1])
            taken.add(_folded(kept[plane]))
    return {plane: kept[plane] for plane in planes}


def _candidates(plane: Plane) -> list[str]:
    path = plane.path
    stem, folder, above = path.stem.lstrip("."), path.parent.name, path.parent.parent.name
    extension = path.suffix.lstrip(".")
    digest = hashlib.sha256(bytes(path)).hexdigest()[:8]
    stems = [stem, f"{folder}_{stem}", f"{stem}_{extension}", f"{above}_{folder}_{stem}"]
    number = f".p{plane.number:0{len(str(plane.total))}}" if plane.total > 1 else ""
    return [name.lstrip(".") + number for name in [*stems, f"{stem}_{digest}"]]


def _folded(name: str) -> str:
    """Windows and macOS take names that differ only so for the same."""
    return unicodedata.normalize("NFC", name).casefold()
