"""The owner of a results folder. The result files are the truth, and all else is derived.

`put`, `update`, `fail` and `remove` change the truth, quickly and under one lock. `refresh` then
derives what is out of date, whoever left it so, under other locks. That includes the columns that
`mpp measure` and `mpp link` ask of each result file.
"""

import json
import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from mpp.core.errors import InputError
from mpp.io.atomic import atomic, writing
from mpp.result.origin import Origin
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX, load, load_with_checksum, write_result
from mpp.runs.analysis import Analysis
from mpp.runs.entries import FAILURE, Entry, Failure, read_entries, read_entry
from mpp.runs.naming import Plane, assign_stems
from mpp.runs.outputs import FORMATS, LEFT_OUT, is_among
from mpp.runs.renewal import Renewal
from mpp.runs.tables import Tables
from mpp.runs.written import LEFT, Listed, Written, locked

ENDINGS = {form.suffix: form for form in (*FORMATS.values(), LEFT_OUT)}

log = logging.getLogger("mpp")


@dataclass(frozen=True)
class Folder:
    path: Path

    def file(self, stem: str) -> Path:
        return self.path / (stem + SUFFIX)

    def entries(self) -> dict[str, Entry]:
        """Each result and failure by its stem. No result is loaded."""
        return read_entries(self.path)

    def entry(self, stem: str) -> Entry:
        return read_entry(self.path, stem)

    def load(self, stem: str) -> Result:
        return load(self.file(stem))

    def lock(self) -> AbstractContextManager[None]:
        return locked(self.path, ".results")

    def outputs(self, stem: str) -> Written:
        """The files that are derived from one result."""
        signatures = {stem + ending: form.signature for ending, form in ENDINGS.items()}
        return Written(self.path, stem, lambda: signatures if self.file(stem).exists() else {})

    def measured(self, stem: str, result: Result) -> Result:
        """The result under the folder's choices, as `put` and `update` save it."""
        return Analysis(self.path, stem=stem).measured_if_possible(result)

    def update(self, stem: str, change: Callable[[Result], Result]) -> Result:
        """The result after `change`, which sees the latest one and answers for its edits."""
        with self.lock():
            old = self.load(stem)
            if (new := change(old)) is not old:
                self._write(stem, new := self.measured(stem, new))
        return new

    def put(self, stem: str, result: Result) -> str:
        """The stem under which a new result is saved: another if a second run has taken `stem`."""
        result = self.measured(stem, result)
        if self.file(stem).exists():
            Tables(self.path).withdraw()
        with self.lock():
            stem = self._claim(stem, Plane.of(result.origin))
            self.refuse_replacing(stem, result.origin)
            self._write(stem, result)
            self.clear_failure(stem)
        return stem

    def refuse_replacing(self, stem: str, new: Origin) -> None:
        """Unless the result of `stem` can be made again, and `new` is meant to take its place."""
        entry, remedy = self.entry(stem), "Choose another folder with -o, or delete that result."
        if entry.is_unreadable:
            raise InputError(entry.error)
        if not (entry.origin and _is_at(entry, Plane.of(new))):
            return
        if entry.edits:
            raise InputError(
                f"The result for {new.name} has edits, which a new search would lose. {remedy}"
            )
        channel = entry.origin.channel
        if channel and new.channel and channel != new.channel:
            raise InputError(f"The result for {new.name} is of channel {channel}. {remedy}")

    def fail(self, stem: str, plane: Plane, error: str) -> None:
        """Record why an image has no result."""
        image = Origin("", 0, 0, (), path=str(plane.path)).relative_to(self.path).path
        failure = msgspec.to_builtins(Failure(str(image), plane.number, plane.total, error))
        with self.lock(), atomic(self.path / (self._claim(stem, plane) + FAILURE)) as draft:
            draft.write_text(json.dumps(failure, indent=0) + "\n")

    def clear_failure(self, stem: str) -> None:
        with writing(self.path):
            (self.path / (stem + FAILURE)).unlink(missing_ok=True)

    def remove(self, entry: Entry, to: str | None = None) -> list[str]:
        """The formats that a result had, once it is deleted, or renamed `to` without them."""
        if not to:
            self.load(entry.stem)  # What cannot be read is never deleted.
        Tables(self.path).withdraw()
        with self.lock(), self.outputs(entry.stem) as written, writing(self.path):
            if self.entry(entry.stem).checksum != entry.checksum or (to and self.file(to).exists()):
                raise InputError(f"Another program has just changed {self.path}. Try again.")
            had = [name for name, f in FORMATS.items() if entry.stem + f.suffix in written.files]
            for name in list(written.files):
                written.remove(name)
            self.clear_failure(entry.stem)
            if to:
                Written(self.path, to).save()
                self.file(entry.stem).rename(self.file(to))
            self.file(entry.stem).unlink(missing_ok=True)
        return had

    def render(
        self,
        stem: str,
        formats: Iterable[str] = (),
        source: Path | None = None,
        loaded: tuple[Result, str] | None = None,
    ) -> list[str]:
        """The problems met in writing `formats` of a result, and those that it has already.

        source  the result file, if it is in another folder
        loaded  the result and its file's checksum, to be used if that file has not changed
        """
        with self.outputs(stem) as written:
            if not (loaded and loaded[1] == self.entry(stem).checksum):
                loaded = load_with_checksum(source or self.file(stem))
            result, checksum = loaded
            wanted = [FORMATS[name].suffix for name in formats]
            there = [end for end in ENDINGS if written.has(stem + end)]
            endings = dict.fromkeys(wanted + there)
            if not result.count_interval:
                endings.pop(LEFT_OUT.suffix, None)
                written.remove(stem + LEFT_OUT.suffix)
            elif not source:
                endings[LEFT_OUT.suffix] = None
            problems = []
            for name, form in ((stem + end, ENDINGS[end]) for end in endings):
                if written.source(name) == checksum:
                    continue
                if problem := _hindrance(written, name, result):
                    written.note(name, written.files.get(name, Listed([])))  # To try it again.
                    problems.append(problem)
                else:
                    written.write(name, partial(form.write, result), checksum)
        return problems

    def refresh(self, told: Collection[str] = (), at_hand: Mapping[str, Result] = {}) -> list[str]:
        """The stems that the folder's choices fail on, once all derived files are up to date.

        told     problems that need no warning
        at_hand  by the checksums of some files, what the choices make of their results
        """
        renewal = Renewal(self, at_hand)
        problems = renewal.run()
        for stem, entry in self.entries().items():
            if entry.head and self._is_stale(entry):
                try:
                    problems += self.render(stem)
                except InputError as error:
                    problems.append(str(error))
        for problem in dict.fromkeys(problems + Tables(self.path).refresh(renewal.rows)):
            if not any(problem in each for each in told):
                log.warning(problem)
        for child in renewal.analysis.children():
            Folder(child).refresh()
        return renewal.failed

    def replace(self, stem: str, checksum: str, result: Result, looks_alike: bool) -> str | None:
        """The file's new checksum; None if it is left, since it no longer has the one given.

        looks_alike  whether only columns differ, so that the overlay and the outlines still hold
        """
        with self.lock():
            if self.entry(stem).checksum != checksum:
                return None
            self._write(stem, result)
            new = self.entry(stem).checksum
        with self.outputs(stem) as written:
            for name in (stem + FORMATS[form].suffix for form in ("png", "labels", "roi")):
                if looks_alike and written.source(name) == checksum:
                    written.note(name, written.files[name]._replace(source=new))
        return new

    def _is_stale(self, entry: Entry) -> bool:
        """A result that has no list is left alone until it is changed."""
        written = Written(self.path, entry.stem)
        return any(written.source(n) != entry.checksum for n in filter(written.has, written.files))

    def _claim(self, stem: str, plane: Plane | None) -> str:
        entry = self.entry(stem)
        if not (entry.head or entry.plane) or _is_at(entry, plane):
            return stem
        if plane is None:
            raise InputError(f"{self.file(stem)} is of an image. Choose another folder with -o.")
        return assign_stems([plane], {s: each.plane for s, each in self.entries().items()})[plane]

    def _write(self, stem: str, result: Result) -> None:
        if not Written(self.path, stem).is_listed:  # What is guessed is settled before a change.
            with self.outputs(stem) as written:
                written.save()
        write_result(result, self.file(stem))


def _is_at(entry: Entry, plane: Plane | None) -> bool:
    return (entry.plane and entry.plane.printable) == (plane and plane.printable)


def _hindrance(written: Written, name: str, result: Result) -> str | None:
    path = written.folder / name
    if is_among(path, result.origin.files):
        return f"{path} is an input, so it is left as it was."
    if written.is_foreign(name):
        return LEFT.format(path)
    try:
        if name.endswith(FORMATS["png"].suffix):
            result.open_image()
    except InputError as error:
        return f"{error} The overlay is left as it was."
    return None
