"""The files that a result is written as. Each writer is imported only when it is used."""

from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mpp.core.errors import InputError, suggest
from mpp.io.tables import batches, write_csv
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX, write_result

CSV, PNG = rb"^id,shape,x,y,", rb"Software\0Matplotlib|^.{37}IDATx\x01"


class Format(NamedTuple):
    """`signature` matches near the start of what `write` makes, for a folder that has no list."""

    suffix: str
    write: Callable[[Result, Path], None]
    signature: bytes = b""


def _csv(result: Result, path: Path) -> None:
    write_csv(path, result.measurements)


def _labels(result: Result, path: Path) -> None:
    from mpp.io.labels import write_labels

    origin = result.origin
    write_labels(path, result.labels, (origin.height, origin.width), origin.scale)


def _polygons(result: Result) -> Iterator[np.ndarray]:
    """Some at a time: all the polygons of a large result, and their copies, fill a gigabyte."""
    return map(result.layout.polygons, batches(len(result)))


def _geojson(result: Result, path: Path) -> None:
    from mpp.io.geojson import write_geojson

    origin = result.origin
    write_geojson(
        path, _polygons(result), result.measurements, origin.scale, origin, result.choices.classes
    )


def _gpkg(result: Result, path: Path) -> None:
    from mpp.io.gpkg import write_gpkg

    write_gpkg(path, _polygons(result), result.measurements, result.origin.scale)


def _rois(result: Result, path: Path) -> None:
    from mpp.io.rois import write_rois

    plane = result.origin.plane if result.origin.planes > 1 else 0
    write_rois(path, result.layout.ids, _polygons(result), plane, result.origin.position)


def _overlay(result: Result, path: Path) -> None:
    from mpp.figures.overlay_file import write_overlay

    write_overlay(result, path)


FORMATS = {
    "csv": Format(".csv", _csv, CSV),
    "labels": Format(".labels.tif", _labels, rb"mpp labels"),
    "geojson": Format(".geojson", _geojson, rb'"generator":"mpp"'),
    "gpkg": Format(".gpkg", _gpkg, rb"objects2000-01-01T"),  # Its layer and fixed date.
    "roi": Format(".rois.zip", _rois, rb"^PK(\x05\x06|.{10}!\()"),  # Empty, or of its fixed date.
    "png": Format(".overlay.png", _overlay, PNG),
}
LEFT_OUT = Format(".left-out.csv", lambda result, path: _csv(result.left_out(), path), CSV)
RESULT = Format(SUFFIX, write_result)


def format_names(formats: str | Iterable[str], known: Collection[str] = FORMATS) -> list[str]:
    """The formats in a list or in text such as "csv, png", checked and each named once."""
    words = formats.split(",") if isinstance(formats, str) else formats
    names = list(dict.fromkeys(word.strip().lower() for word in words if word.strip()))
    for name in names:
        if name not in known:
            raise InputError(f"{name!r} is not an output format. {suggest(name, known)}")
    return names


def save(result: Result, path: Path) -> None:
    """Write one file, in the format that its extension stands for."""
    forms = {Path(f"any{form.suffix}").suffix: form for form in (*FORMATS.values(), RESULT)}
    extension = path.suffix.lower().replace(".tiff", ".tif")
    if extension not in forms:
        raise InputError(f"{path.name} does not end in a known format. {suggest(extension, forms)}")
    spare(path, result.origin.files)
    forms[extension].write(result, path)


def spare(path: Path, inputs: Iterable[Path]) -> None:
    if is_among(path, inputs):
        raise InputError(f"{path} is an input and would be overwritten. Write somewhere else.")


def is_among(path: Path, files: Iterable[Path]) -> bool:
    return path.exists() and any(file.exists() and file.samefile(path) for file in files)
