"""The rows that each result, and each stack, has in a folder's tables."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mpp.analysis.groups import mean
from mpp.analysis.parents import parent_table
from mpp.analysis.plate import wells_of
from mpp.analysis.stacks import Stack
from mpp.analysis.tracks import track_table
from mpp.core.errors import InputError
from mpp.io.tables import Columns
from mpp.result.dimensions import converted
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX, load, load_with_checksum
from mpp.result.summary import OBJECTS, PARENTS, REGIONS, SUMMARY, summarise, summarise_regions
from mpp.runs.analysis import Analysis
from mpp.runs.entries import Entry, fingerprint

UNMEASURED = "The choices of mpp measure cannot be applied to this result."


class FolderRows:
    """Rows are made only when they are asked for, or when their results are at hand anyway."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problems: list[str] = []
        self._made: dict[str, dict[str, Columns]] = {}
        self._tracks: dict[str, Columns] = {}
        self._loaded: dict[str, str] = {}

    def follow(self, analysis: Analysis, entries: dict[str, Entry]) -> None:
        """Take the folder as it is now. Rows that were made before are used if they still hold."""
        self.analysis, self.entries, self._loaded = analysis, entries, {}
        self.unit = table_unit(entries, analysis.settings.unit)

    def key(self, stem: str) -> str:
        """Changes whenever the rows would. The file that was loaded may be newer than its entry."""
        entry = self.entries[stem]
        now = entry._replace(checksum=self._loaded.get(stem, entry.checksum))
        return fingerprint(self.analysis.stamp([now]), entry.folder, entry.error, self.unit)

    def stack_key(self, stack: Stack) -> str:
        return fingerprint(*map(self.key, stack.stems))

    def offer(self, stem: str, result: Result, checksum: str) -> None:
        self._loaded[stem] = checksum
        self._made[self.key(stem)] = self._measured(self.entries[stem], result)

    def offer_stack(self, stack: Stack, results: Sequence[Result]) -> None:
        entry, table = self.entries[stack.stems[0]], track_table(stack, results)
        place = {"folder": entry.folder, "file": stack.origin.name, "stack": stack.name}
        own = _placed(place | stack.place | self._conditions(entry), table)
        self._tracks[self.stack_key(stack)] = converted(own, stack.origin.scale.unit, self.unit)

    def of(self, stem: str, name: str) -> Columns:
        entry = self.entries[stem]
        if entry.head and self.key(stem) not in self._made:
            try:
                self.offer(stem, *load_with_checksum(self.folder / (stem + SUFFIX)))
            except InputError as error:
                self.problems.append(str(error))
                self._loaded[stem], entry = "unreadable", entry._replace(error=str(error))
        if self.key(stem) not in self._made:
            self._made[self.key(stem)] = _failed(entry)
        return self._made[self.key(stem)].get(name, {})

    def of_stack(self, stack: Stack) -> Columns:
        if self.stack_key(stack) not in self._tracks:
            with suppress(InputError):  # It was reported when the stack was to be linked.
                self.offer_stack(stack, self.linked_results(stack))
        return self._tracks.get(self.stack_key(stack), {})

    def load(self, stem: str) -> Result:
        return load(self.folder / (stem + SUFFIX))

    def linked_results(self, stack: Stack) -> list[Result]:
        results = list(map(self.load, stack.stems))
        if not all("track" in result.measured.columns for result in results):
            raise InputError(f"The planes of {stack.name} are not linked. Run mpp link again.")
        return results

    def group(self, entry: Entry) -> dict[str, str] | None:
        """The image's conditions, or else its folder. None if the layout does not tell them."""
        plate = self.analysis.measuring and self.analysis.measuring.plate
        if not (plate and entry.origin):
            return {"folder": entry.folder}
        try:
            return plate.conditions(entry.origin, entry.stem)
        except InputError as error:
            self.problems.append(str(error))
            return None

    def _conditions(self, entry: Entry) -> dict[str, Any]:
        if not (self.analysis.measuring and self.analysis.measuring.plate and entry.origin):
            return {}
        wells = wells_of(entry.origin)
        return ({"well": wells[-1]} if wells else {}) | (self.group(entry) or {})

    def _measured(self, entry: Entry, result: Result) -> dict[str, Columns]:
        origin, measuring = result.origin, self.analysis.measuring
        if (
            measuring and result.choices != measuring.choices
        ):  # No rows are better than unlike ones.
            return _failed(entry._replace(error=UNMEASURED))
        place = _place(entry) | {axis.lower(): k for axis, k in origin.position.items()}
        place |= ({"title": origin.title} if origin.title else {}) | self._conditions(entry)
        notes = {"settings": entry.settings} | ({"error": entry.error} if entry.error else {})
        summary, tables = summarise(result), {}
        if "parent" in result.measurements and self.analysis.parent(origin):
            parents = self.analysis.parents(origin)
            counted = parent_table(result, parents)
            tables[PARENTS] = converted(
                _placed(place, counted), parents.origin.scale.unit, self.unit
            )
            summary |= {"parents": len(parents), "count_per_parent": mean(counted["count"])}
        own = {
            SUMMARY: _as_columns([place | summary | notes]),
            OBJECTS: result.measurements | {k: [v] * len(result) for k, v in place.items()},
            REGIONS: _as_columns([place | row for row in summarise_regions(result)]),
        }
        return tables | {
            n: converted(table, origin.scale.unit, self.unit) for n, table in own.items()
        }


def table_unit(entries: dict[str, Entry], chosen: str | None) -> str | None:
    units = Counter(entry.origin.scale.unit for entry in entries.values() if entry.origin)
    return chosen if chosen in units else max(units, key=units.__getitem__, default=None)


def _place(entry: Entry) -> dict[str, Any]:
    plane = entry.plane
    name = entry.origin.name if entry.origin else plane and plane.path.name
    number = plane.number if plane else 1
    return {"folder": entry.folder, "file": name, "plane": number, "result": entry.stem}


def _placed(place: dict[str, Any], table: Columns) -> Columns:
    return {name: [value] * len(table["x"]) for name, value in place.items()} | dict(table)


def _failed(entry: Entry) -> dict[str, Columns]:
    return {SUMMARY: _as_columns([_place(entry) | {"error": entry.error}])}


def _as_columns(rows: list[dict[str, Any]]) -> Columns:
    return {name: [row[name] for row in rows] for name in rows[0]} if rows else {}
