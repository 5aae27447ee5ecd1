"""The files that a result is written as. Each writer is imported only when it is used."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mpp.core.errors import InputError, suggest
from mpp.io.atomic import prepare_folder
from mpp.io.tables import batches, write_csv
from mpp.result.result import Result
from mpp.result.result_file import (
    SUFFIX,
    find_results,
    load,
    stem_of,
    write_result,
)

SIGNATURE_WITHIN = 1 << 17


class Format(NamedTuple):
    """`signature` matches near the start of what `write` makes, and of no other program's file."""

    suffix: str
    write: Callable[[Result, Path], None]
    signature: bytes = b""

    def wrote(self, path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            return bool(re.search(self.signature, file.read(SIGNATURE_WITHIN)))
        return False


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
    write_geojson(path, _polygons(result), result.measurements, origin.scale, origin)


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
    "csv": Format(".csv", _csv, rb"^id,shape,x,y,"),
    "labels": Format(".labels.tif", _labels, rb"mpp labels"),
    "geojson": Format(".geojson", _geojson, rb'"generator":"mpp"'),
    "gpkg": Format(".gpkg", _gpkg, rb"objects2000-01-01T"),  # Its layer and fixed date.
    "roi": Format(
        ".rois.zip", _rois, rb"(?s)^PK(\x05\x06|.{10}!\()"
    ),  # Empty, or of its fixed date.
    "png": Format(".overlay.png", _overlay),
}
LEFT_OUT = Format(".left-out.csv", lambda result, path: _csv(result.left_out(), path))
RESULT = Format(SUFFIX, write_result)


def format_names(formats: str | Iterable[str]) -> list[str]:
    """The formats in a list or in text such as "csv, png", checked and each named once."""
    words = formats.split(",") if isinstance(formats, str) else formats
    names = list(dict.fromkeys(word.strip().lower() for word in words if word.strip()))
    for name in names:
        if name not in FORMATS:
            raise InputError(f"{name!r} is not an output format. {suggest(name, FORMATS)}")
    return names


def formats_in(folder: str | Path, stem: str) -> list[str]:
    """The formats in which `stem` has been written to `folder`. A user's namesake is not one."""
    return [name for name, form in FORMATS.items() if form.wrote(Path(folder, stem + form.suffix))]


def write_outputs(
    result: Result, folder: str | Path, formats: str | Iterable[str], stem: str
) -> list[Path]:
    """Write the formats and then the result file, whose presence thus marks finished work."""
    doubts = [LEFT_OUT] if result.count_interval else []
    if not doubts and FORMATS["csv"].wrote(stale := Path(folder, stem + LEFT_OUT.suffix)):
        stale.unlink()
    return _write(result, folder, stem, [*_formats(formats), *doubts, RESULT])


def export_files(
    results: Iterable[str | Path], formats: str | Iterable[str], folder: Path | None = None
) -> Iterator[Path]:
    """Write result files in other formats, beside them or in `folder`, and yield each new file.

    A result that fails does not stop the others. The failures are raised at the end.
    """
    forms, paths = _formats(formats), find_results(results)
    if not forms:
        raise InputError(f"No format was named. Choose from: {', '.join(FORMATS)}.")
    if folder:
        _refuse_namesakes(paths)
        prepare_folder(folder)
    else:  # A result that is not there is reported below.
        for place in filter(Path.is_dir, dict.fromkeys(path.parent for path in paths)):
            prepare_folder(place)
    failures = []
    for path in paths:
        try:
            yield from _write(load(path), folder or path.parent, stem_of(path), forms)
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError("\n".join(dict.fromkeys(failures)))


def save(result: Result, path: Path) -> None:
    """Write one file, in the format that its extension stands for."""
    forms = {Path(f"any{form.suffix}").suffix: form for form in (*FORMATS.values(), RESULT)}
    extension = path.suffix.lower().replace(".tiff", ".tif")
    if extension not in forms:
        raise InputError(f"{path.name} does not end in a known format. {suggest(extension, forms)}")
    spare_inputs(result, path)
    forms[extension].write(result, path)


def _formats(formats: str | Iterable[str]) -> list[Format]:
    return [FORMATS[name] for name in format_names(formats)]


def _refuse_namesakes(paths: list[Path]) -> None:
    seen: dict[str, Path] = {}
    for path in paths:
        if (other := seen.setdefault(stem_of(path).casefold(), path)) != path:
            raise InputError(
                f"{other} and {path} would overwrite each other's outputs. Leave out -o to "
                "write beside each."
            )


def _write(result: Result, folder: str | Path, stem: str, forms: list[Format]) -> list[Path]:
    paths = [Path(folder, stem + form.suffix) for form in forms]
    among_inputs = any(file.parent == Path(folder).resolve() for file in result.origin.files)
    for form, path in zip(forms, paths, strict=True):
        spare_inputs(result, path)
        if among_inputs:
            spare_foreign(path, form)
    for form, path in zip(forms, paths, strict=True):
        form.write(result, path)
    return paths


def spare_foreign(path: Path, form: Format) -> None:
    """Beside the images, a file with an output's name may be the user's own truth."""
    if path.exists() and not form.wrote(path):
        raise InputError(
            f"{path} was not written by mpp and would be overwritten. "
            "Move it, or write to another folder."
        )


def spare_inputs(result: Result, path: Path) -> None:
    if path.exists() and any(file.exists() and file.samefile(path) for file in result.origin.files):
        raise InputError(f"{path} is an input and would be overwritten. Write somewhere else.")
