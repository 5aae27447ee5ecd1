"""Paths as a file keeps them: relative to its folder, so that all can be moved together."""

import os
from pathlib import Path


def relative(path: str | Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # On Windows no relative path leads to another drive.
        return str(path)


def beside(folder: Path, path: str) -> Path:
    """The inverse of `relative`."""
    return Path(os.path.normpath(folder.resolve() / path))


def located(path: str, folder: Path) -> str:
    """Like `beside`, but a file that has gone may have been put in `folder`."""
    places = beside(folder, path), beside(folder, Path(path).name)
    return str(next(filter(Path.exists, places), places[0]))
