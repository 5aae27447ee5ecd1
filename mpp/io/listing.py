"""Which files the arguments of a command stand for."""

import logging
from collections.abc import Iterable
from pathlib import Path

from mpp.core.errors import InputError
from mpp.io.readers import OUR_OUTPUTS, list_images

RESULT_SUFFIX = ".mpp.json"

log = logging.getLogger("mpp")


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


def _images_in(folder: Path) -> list[Path]:
    try:
        return list_images(folder)
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from error


def _is_output(path: Path) -> bool:
    stem = Path(path.stem)
    return stem.suffix in OUR_OUTPUTS and (path.parent / (stem.stem + RESULT_SUFFIX)).exists()
