"""Which file holds the truth of which image."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path, PureWindowsPath

from mpp.core.errors import InputError
from mpp.io.masks import POLYGON_SUFFIXES
from mpp.io.raster import checksum
from mpp.io.readers import IMAGE_SUFFIXES, existing_file
from mpp.result.origin import Origin

TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
SUFFIXES = IMAGE_SUFFIXES | POLYGON_SUFFIXES | TABLE_SUFFIXES
# What labelling tools put between the image's stem and the suffix.
MARKS = (".truth", ".labels", "_labels", "_cp_masks", "_masks", "_mask", ".stardist", ".rois", "")


def truth_files(path: str | Path, origins: Sequence[Origin]) -> list[Path | None]:
    """For each image, `path` if it is a file, else the file in it that is named after the image.

    A subfolder named like the image's own folder is searched first.
    """
    path = Path(path)
    if not path.is_dir():
        existing_file(path)
        return [path] * len(origins)
    listing = cache(_files)
    return [
        _named_after(origin, listing(path / origin.folder)) or _named_after(origin, listing(path))
        for origin in origins
    ]


def missing_truth(folder: str | Path, origin: Origin) -> str:
    stem = Path(origin.name).stem
    return (
        f"{folder} holds no truth for {origin.name}. "
        f"Name it {stem}.labels.png, {stem}.truth.geojson or {stem}.csv."
    )


def stems(name: str) -> set[str]:
    stem = PureWindowsPath(name).stem.lower()  # It splits at either kind of slash.
    return {stem, stem.removesuffix(".ome")}


def is_the_image(file: Path, origin: Origin) -> bool:
    return file.name == origin.name and checksum(file) == origin.checksum


def check_sharing(file: Path, ambiguous: bool) -> None:
    if ambiguous:
        raise InputError(
            f"{file.name} would be the truth of several images. Give a folder with a file "
            "for each image, or a table with an image column."
        )


def _files(folder: Path) -> dict[str, list[Path]]:
    """The files that could hold truth, by stem in lower case."""
    files: dict[str, list[Path]] = {}
    for file in sorted(folder.glob("*")):
        if file.suffix.lower() in SUFFIXES:
            files.setdefault(file.stem.lower(), []).append(file)
    return files


def _named_after(origin: Origin, files: dict[str, list[Path]]) -> Path | None:
    for mark in MARKS:
        named = [file for stem in stems(origin.name) for file in files.get(stem + mark, [])]
        found = [file for file in named if not is_the_image(file, origin)]
        if len(found) > 1:
            raise InputError(
                f"Both {found[0].name} and {found[1].name} could be the truth of {origin.name}. "
                f"Keep one of them in {found[0].parent}."
            )
        if found:
            return found[0]
    return None
