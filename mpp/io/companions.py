"""The file in a folder that is named after an image: its mask, or its truth."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path, PureWindowsPath

from mpp.core.errors import InputError

# What labelling tools put between the image's stem and the suffix.
MARKS = (".truth", ".labels", "_labels", "_cp_masks", "_masks", "_mask", ".stardist", ".rois", "")
MASK_MARKS = (".mask", "_mask", "-mask", *MARKS)

ByStem = dict[str, list[Path]]


def stems(name: str) -> set[str]:
    stem = PureWindowsPath(name).stem.lower()  # It splits at either kind of slash.
    return {stem, stem.removesuffix(".ome")}


def files_by_stem(folder: Path, suffixes: Collection[str]) -> ByStem:
    """The files with one of the suffixes, by stem in lower case."""
    files: ByStem = {}
    for file in sorted(folder.glob("*")):
        if file.suffix.lower() in suffixes:
            files.setdefault(file.stem.lower(), []).append(file)
    return files


def named_after(
    name: str, files: ByStem, marks: Iterable[str], fits: Callable[[Path], bool], role: str
) -> Path | None:
    """The one file that `fits` and has the stem of `name`, with the first mark that any has."""
    for mark in marks:
        found = [file for stem in stems(name) for file in files.get(stem + mark, []) if fits(file)]
        if len(found) > 1:
            raise InputError(
                f"Both {found[0].name} and {found[1].name} could be the {role} of {name}. "
                f"Keep one of them in {found[0].parent}."
            )
        if found:
            return found[0]
    return None
