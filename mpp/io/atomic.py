"""Writes that leave the old file or the new one, and never half of either."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mpp.core.halt import Halt

_drafts: set[Path] = set()


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which becomes `path` if the block ends well.

    Its name is fixed, so what a killed run left is gone once the run is repeated.
    """
    path = Path(path)
    draft = path.with_name(f".part.{path.name}")
    _drafts.add(draft)
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.unlink(missing_ok=True)
            yield draft
            draft.replace(path)
    finally:
        _discard(draft)


def discard_drafts() -> None:
    """Before the process ends with no regard for the threads that are still writing."""
    for draft in _drafts.copy():
        _discard(draft)


def _discard(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()
    _drafts.discard(draft)


def prepare_folder(folder: str | Path) -> None:
    """Create `folder` and check that it takes files, before any work depends on it."""
    with writing(folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Report a failure of the file system as one to write `path`."""
    try:
        yield
    except OSError as error:
        raise Halt(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that you may write to and that has room."
        ) from error
