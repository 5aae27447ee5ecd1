"""Which files a batch reads, and a name for the outputs of each that no other input has."""

import hashlib
import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from energies.errors import InputError
from mpp.detector.results.result_file import SUFFIX
from mpp.detector.results.summary import BATCH_TABLES
from mpp.io.readers import OUR_OUTPUTS, list_images

log = logging.getLogger("mpp")


class Plane(NamedTuple):
    """Plane `number` of `total` in the file at an absolute `path`."""

    path: Path
    number: int = 1
    total: int = 1

    def __str__(self) -> str:
        return self.path.name + (f", plane {self.number}" if self.total > 1 else "")


def find_inputs(arguments: Iterable[str | Path], besides: Iterable[Path] = ()) -> list[Path]:
    """The files named and the images in the folders named, each once.

    Left out are earlier outputs, which a shell's * picks up, and in folders the files `besides`.
    """
    skipped = {path.resolve() for path in besides}
    found: dict[Path, Path] = {}
    empty = []
    for argument in map(Path, arguments):
        paths = [argument]
        if argument.is_dir():
            paths = [path for path in _images_in(argument) if path.resolve() not in skipped]
            empty += [] if paths else [str(argument)]
        found |= {absolute(path): path for path in paths if not _is_output(path)}
    if not found:
        raise InputError(
            f"There is no image in {', '.join(empty) or 'these outputs of mpp'}. "
            "Subfolders are searched only if named, as by FOLDER/*/."
        )
    if empty:
        log.warning("There is no image in %s.", ", ".join(empty))
    return list(found.values())


def absolute(path: Path) -> Path:
    """With the file's own name even if it is a link, as readers record it."""
    return path.parent.resolve() / path.name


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


def _images_in(folder: Path) -> list[Path]:
    try:
        return list_images(folder)
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from error


def _is_output(path: Path) -> bool:
    stem = Path(path.stem)
    return stem.suffix in OUR_OUTPUTS and (path.parent / (stem.stem + SUFFIX)).exists()
