"""Writes that leave the old file or the new one, and never half of either."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mpp.core.errors import InputError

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
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from error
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
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _cannot_write(Path(folder), error) from error


def _cannot_write(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write {path}: {error.strerror or error}. "
        "Choose a folder that you may write to and that has room."
    )
