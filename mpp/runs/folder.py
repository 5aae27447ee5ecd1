"""The output folder of a batch: what is finished there, and how more is added safely."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from mpp.core.errors import InputError
from mpp.io.atomic import atomic
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX, NewerFormatError, load, stem_of
from mpp.result.summary import BATCH_TABLES, write_batch_tables
from mpp.runs.naming import Plane
from mpp.runs.outputs import FORMATS, formats_in, spare_foreign, write_outputs

BATCH_TABLE = FORMATS["csv"]._replace(signature=rb"\A(\xef\xbb\xbf)?(folder,file,|id,shape,x,y)")


class Entry(NamedTuple):
    """Where a result in the folder came from, if from a file and from a batch."""

    plane: Plane | None
    request: str | None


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
        """What each stem here stands for."""
        entries = {}
        for stem in sorted(map(stem_of, self.path.glob(f"[!.]*{SUFFIX}"))):
            if (result := self.load(stem)) is not None:
                origin = result.origin
                plane = origin.path and Plane(Path(origin.path), origin.plane, origin.planes)
                entries[stem] = Entry(plane or None, result.run.get("request"))
        return entries

    def load(self, stem: str) -> Result | None:
        """None for a result that is absent or damaged, and so is to be made."""
        try:
            return load(self.path / (stem + SUFFIX))
        except NewerFormatError:
            raise
        except InputError:
            return None

    def is_complete(self, stem: str) -> bool:
        """Not if a run died while writing, since the files of `stem` may then disagree."""
        present = formats_in(self.path, stem)
        return not self._marker(stem).exists() and set(self.formats) <= set(present)

    def refuse_to_overwrite(self, stem: str) -> None:
        """Before any work, for an image that lies in this very folder."""
        for form in (FORMATS[name] for name in self.formats):
            spare_foreign(self.path / (stem + form.suffix), form)
        for name in BATCH_TABLES:
            spare_foreign(self.path / name, BATCH_TABLE)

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
