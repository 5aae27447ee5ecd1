"""The output folder of a batch: what is finished there, and how more is added safely."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from energies.errors import InputError
from mpp.detector.naming import Plane
from mpp.detector.outputs import formats_in, output_paths, write_outputs
from mpp.detector.result import Result
from mpp.detector.result_file import SUFFIX, load, stem_of
from mpp.detector.summary import BATCH_TABLES, write_batch_tables
from mpp.io.atomic import atomic


class Entry(NamedTuple):
    """Where a result in the folder came from. Neither is known of one that cannot be read."""

    plane: Plane | None = None
    request: str | None = None


def fingerprint(*settings: Any) -> str:
    """Equal for runs that were asked to do the same."""
    text = msgspec.json.encode([version("mpp-detect"), *settings], order="sorted")
    return hashlib.sha256(text).hexdigest()[:16]


@dataclass(frozen=True)
class Folder:
    """`formats` are those wanted for each result."""

    path: Path
    formats: Sequence[str]

    def entries(self) -> dict[str, Entry]:
        """What each stem here stands for. A damaged result is left out, and so is made again."""
        entries = {}
        for path in sorted(self.path.glob(f"[!.]*{SUFFIX}")):
            with suppress(InputError):
                result = load(path)
                origin = result.origin
                plane = origin.path and Plane(Path(origin.path), origin.plane, origin.planes)
                entries[stem_of(path)] = Entry(plane or None, result.run.get("request"))
        return entries

    def load(self, stem: str) -> Result | None:
        with suppress(InputError):
            return load(self.path / (stem + SUFFIX))
        return None

    def is_interrupted(self, stem: str) -> bool:
        """Whether a run died while writing, so that the files of `stem` may disagree."""
        return self._marker(stem).exists()

    def is_complete(self, stem: str) -> bool:
        present = formats_in(self.path, stem)
        return not self.is_interrupted(stem) and set(self.formats) <= set(present)

    def refuse_to_overwrite(self, stem: str) -> None:
        """Among the user's images, a file that no result accounts for is the user's own."""
        *paths, result = output_paths(self.path, stem, self.formats)
        if not any(self.path.glob(f"*{SUFFIX}")) and not any(self.path.glob(".*.unfinished")):
            paths += [self.path / name for name in BATCH_TABLES]
        for path in paths:
            if path.exists() and not result.exists() and not self.is_interrupted(stem):
                raise InputError(f"{path} would be overwritten. Choose another folder with -o.")

    def write(self, stem: str, result: Result) -> None:
        """Write the wanted formats, and again those of an earlier result, so that none is stale."""
        earlier = formats_in(self.path, stem) if (self.path / (stem + SUFFIX)).exists() else []
        with atomic(self._marker(stem)) as draft:
            draft.touch()
        write_outputs(result, self.path, [*self.formats, *earlier], stem)
        self._marker(stem).unlink(missing_ok=True)

    def write_tables(self, stems: Iterable[str], failures: Iterable[tuple[Path, str]] = ()) -> None:
        def results() -> Iterator[tuple[str, Result]]:
            for stem in stems:
                yield stem, load(self.path / (stem + SUFFIX))

        write_batch_tables(self.path, results(), failures)

    def _marker(self, stem: str) -> Path:
        return self.path / f".{stem}.unfinished"
