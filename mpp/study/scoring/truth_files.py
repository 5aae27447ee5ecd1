"""Which file holds the truth of which image."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from mpp.core.errors import InputError
from mpp.io.companions import MARKS, ByStem, files_by_stem, named_after
from mpp.io.masks import POLYGON_SUFFIXES
from mpp.io.raster import checksum
from mpp.io.readers import IMAGE_SUFFIXES, absolute, existing_file, is_folder
from mpp.result.head import Head
from mpp.result.origin import Origin
from mpp.result.result_file import SUFFIX, stem_of
from mpp.runs.entries import latest_head
from mpp.runs.folder import Folder

TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
SUFFIXES = IMAGE_SUFFIXES | POLYGON_SUFFIXES | TABLE_SUFFIXES
LABELS = ".labels.tif"
OUTPUTS = (LABELS, ".csv", ".geojson", ".gpkg", ".rois.zip")


def truth_files(path: str | Path, origins: Sequence[Origin]) -> list[Path | None]:
    """For each image, `path` if it is a file, else the file in it that is named after the image.

    A subfolder named like the image's own folder is searched first. In a folder that holds no
    other truth, it is the result of the same pixels.
    """
    path = Path(path)
    if not is_folder(path):
        return [path if path.is_dir() else existing_file(path)] * len(origins)
    listing = cache(_files)
    named = [
        _named_after(origin, listing(path / origin.folder)) or _named_after(origin, listing(path))
        for origin in origins
    ]
    if any(named):
        return named
    results = defaultdict(list)
    for file in sorted(path.glob(f"[!.]*{SUFFIX}")):
        head = latest_head(file)[0]
        results[head.image.checksum, head.image.plane].append((file, head))
    return [_likest(origin, results[origin.checksum, origin.plane]) for origin in origins]


def missing_truth(folder: str | Path, origin: Origin) -> str:
    stem = Path(origin.name).stem
    return (
        f"{folder} holds no truth for {origin.name}. "
        f"Name it {stem}.labels.png, {stem}.truth.geojson or {stem}.csv."
    )


def is_the_image(file: Path, origin: Origin) -> bool:
    if origin.path and absolute(file) == Path(origin.path):
        return True
    return file.name == origin.name and file.is_file() and checksum(file) == origin.checksum


def check_sharing(file: Path, ambiguous: bool) -> None:
    if ambiguous:
        raise InputError(
            f"{file.name} would be the truth of several images. Give a folder with a file "
            "for each image, or a table with an image column."
        )


def _files(folder: Path) -> ByStem:
    return files_by_stem(folder, SUFFIXES)


def _named_after(origin: Origin, files: ByStem) -> Path | None:
    def fits(file: Path) -> bool:
        return not (is_the_image(file, origin) or _repeats_a_result(file, origin))

    return named_after(origin.name, files, MARKS, fits, "truth")


def _repeats_a_result(file: Path, origin: Origin) -> bool:
    """Beside the image itself, a file with the name of an output may be the user's own."""
    stems = (file.name.removesuffix(end) for end in OUTPUTS if file.name.endswith(end))
    beside_result = any(file.with_name(stem + SUFFIX).exists() for stem in stems)
    return beside_result and not file.with_name(origin.name).exists()


def _likest(origin: Origin, results: list[tuple[Path, Head]]) -> Path | None:
    """The same pixels may have been searched in two channels, or under two names."""
    keys = ("channel", "project", "name", "folder")
    ranked = [
        ([getattr(head.image, k) == getattr(origin, k) for k in keys], file, head.choices.filters)
        for file, head in results
    ]
    if not ranked:
        return None
    _, result, filtered = max(ranked)
    labels = result.with_name(stem_of(result) + LABELS)  # They may have been corrected by hand.
    if filtered and not Folder(result.parent).outputs(stem_of(result)).is_foreign(labels.name):
        return result  # Its own labels lack the objects that are excluded.
    return labels if origin.planes == 1 and labels.exists() else result
