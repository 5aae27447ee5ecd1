"""Which images the arguments of a command stand for."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mpp.core.errors import InputError
from mpp.core.words import counted
from mpp.io.channel_files import ChannelFiles
from mpp.io.companions import MASK_MARKS
from mpp.io.mask_files import mask_in
from mpp.io.readers import absolute, every_image, is_derived, is_folder, parts_of

RESULT_SUFFIX = ".mpp.json"
OUR_IMAGES = (".labels.tif", ".overlay.png")
NAMES_SHOWN = 10

log = logging.getLogger("mpp")


def find_inputs(
    arguments: Iterable[str | Path],
    besides: Iterable[Path] = (),
    reading: Mapping[str, Any] | None = None,
) -> list[Path]:
    """A path for `open_planes` for each image: of the files named, and in the folders named.

    besides  files that serve another purpose, and are left out of folders
    reading  the options of `open_planes`, which say what else is no image of its own
    """
    mask, channels = (dict(reading or {}).get(key) for key in ("mask", "channels"))
    masks = [Path(mask)] if isinstance(mask, str | Path) else []
    paths = _listed([*map(Path, arguments)], {path.resolve() for path in (*besides, *masks)})
    if masks and is_folder(masks[0]):
        paths = _without_masks(paths, masks[0])
    return _once_each(paths) if channels is None else _one_of_each(paths, ChannelFiles(channels))


def _listed(arguments: Sequence[Path], besides: set[Path]) -> list[Path]:
    """Without mpp's own outputs, which a shell's * picks up too."""
    found: dict[Path, Path] = {}
    empty, derived = [], []
    for argument in arguments:
        paths = [argument]
        if is_folder(argument):
            paths = [path for path in every_image(argument) if path.resolve() not in besides]
            if argument.resolve() not in besides:  # Else they are the truth or the masks.
                derived += [path for path in paths if is_derived(path) and not _is_output(path)]
            paths = [path for path in paths if not is_derived(path)]
            empty += [] if paths else [str(argument)]
        found |= {absolute(path): path for path in paths if not _is_output(path)}
    derived = [path for path in derived if absolute(path) not in found]
    _warn(derived, "as their names mark labels and overlays; name one to search it")
    if not found:
        raise InputError(
            f"There is no image in {', '.join(empty) or 'these outputs of mpp'}. "
            "Subfolders are searched only if named, as by FOLDER/*/."
        )
    if empty:
        log.warning("There is no image in %s.", ", ".join(empty))
    return list(found.values())


def _is_output(path: Path) -> bool:
    stems = (path.name.removesuffix(end) for end in OUR_IMAGES if path.name.endswith(end))
    return any(path.with_name(stem + RESULT_SUFFIX).exists() for stem in stems)


def _without_masks(paths: list[Path], folder: Path) -> list[Path]:
    """A folder of masks holds nothing else, unless images lie in it beside their own."""
    place, marks = folder.resolve(), tuple(filter(None, MASK_MARKS))
    inside = {path for path in paths if place in absolute(path).parents}
    kept = {path for path in inside if not path.stem.lower().endswith(marks)}
    masked = {path: mask for path in kept if (mask := _mask_or_none(folder, path))}
    if len(inside) < len(paths) and not masked:
        kept = set()
    used = set(map(absolute, masked.values()))
    images = [p for p in paths if p not in inside or (p in kept and absolute(p) not in used)]
    if not images:
        raise InputError(f"There are only masks in {folder}. Name the images too.")
    return images


def _mask_or_none(folder: Path, image: Path) -> Path | None:
    try:
        return mask_in(folder, image)
    except InputError:  # It is that image's own error.
        return None


def _once_each(paths: list[Path]) -> list[Path]:
    """The first file of each data set. A VRT stands for its tiles, wherever it is listed."""
    if len(paths) == 1:
        return paths
    images, parts = set(), set[Path]()
    for path in sorted(paths, key=lambda path: path.suffix.lower() != ".vrt"):
        if absolute(path) not in parts:
            images.add(path)
            parts.update(map(absolute, parts_of(path)))
    if others := [path for path in paths if path not in images]:
        log.info(
            f"Read as part of another image: {counted(len(others), 'file')}, from {others[0]}."
        )
    return [path for path in paths if path in images]


def _one_of_each(paths: list[Path], files: ChannelFiles) -> list[Path]:
    """The file of each image's first channel or, if that is missing, the first that is there."""
    members = {path: files.member(path) for path in paths}
    images: dict[tuple, Path] = {}
    for path, member in members.items():
        if member and member[1:] not in images:
            first = files.candidates(member._replace(channel=next(iter(files.patterns))))
            is_other = first and first[0] != absolute(path)
            images[member[1:]] = first[0] if is_other else path
    if not images:
        raise InputError(f"No file, such as {paths[0].name}, fits a pattern of --channels {files}.")
    _warn([path for path in paths if not members[path]], "as they fit no pattern of --channels")
    return list(images.values())


def _warn(paths: Sequence[Path], why: str) -> None:
    if paths:
        more = f" and {len(paths) - NAMES_SHOWN:,} more" if len(paths) > NAMES_SHOWN else ""
        log.warning(f"Left out, {why}: {', '.join(map(str, paths[:NAMES_SHOWN]))}{more}.")
