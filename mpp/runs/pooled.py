"""groups.csv, the figures of `mpp measure`, and the 3-D labels of `mpp link`."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from mpp.analysis.groups import (
    Replicate,
    body_digest,
    digest,
    group_table,
    label,
    replicate_figures,
    track_digest,
)
from mpp.analysis.plate import wells_of
from mpp.analysis.stacks import Stack
from mpp.analysis.tracks import painters
from mpp.core.errors import InputError
from mpp.core.words import counted
from mpp.io.tables import write_csv
from mpp.result.summary import GROUPS, OBJECTS, SUMMARY
from mpp.runs.entries import fingerprint
from mpp.runs.rows import FolderRows
from mpp.runs.settings import Measuring
from mpp.runs.written import LEFT, Written

STACK_LABELS = ".3d.labels.tif"


class Pooled:
    """`names` are the files that the folder should have, once it is refreshed."""

    def __init__(self, written: Written, rows: FolderRows) -> None:
        self._written, self._rows, self._problems = written, rows, list[str]()
        self._lots = rows.analysis.lots(rows.entries.values())
        self.names: set[str] = set()

    def refresh(self) -> list[str]:
        """The problems met."""
        for stack in (lot.stack for lot in self._lots if lot.stack):
            if stack.linking.over == "z":
                write = partial(self._labels, stack)
                self._renew(stack.name + STACK_LABELS, write, self._rows.stack_key(stack))
        if measuring := self._rows.analysis.measuring:
            self._groups(measuring)
        return self._problems

    def _renew(self, name: str, write: Callable[[Path], Any], source: Any) -> None:
        if self._written.source(name) != source and self._written.is_foreign(name):
            self._problems.append(LEFT.format(self._written.folder / name))
        elif self._written.source(name) != source:
            try:
                self._written.write(name, write, source)
            except InputError as error:
                self._problems.append(f"{name} cannot be made: {error}")
                return
        self.names.add(name)

    def _labels(self, stack: Stack, path: Path) -> None:
        from mpp.io.labels import write_label_stack

        origin, planes = stack.origin, painters(stack, self._rows.linked_results(stack))
        write_label_stack(path, planes, (origin.height, origin.width), origin.scale, stack.z_step)

    def _groups(self, measuring: Measuring) -> None:
        rows, known = self._rows, self._written.source(GROUPS)
        digests = _Digests(rows, known if isinstance(known, dict) else {})
        images, members = self._replicates(digests), defaultdict[str, list[str]](list)
        table = partial(group_table, list(images.values()), rows.unit)
        self._renew(GROUPS, lambda path: write_csv(path, table()), digests.used)
        for stems, image in images.items():
            members[label(image.group)] += stems
        results = cache(lambda: {name: list(map(rows.load, own)) for name, own in members.items()})
        plots = ["groups", *["plate"] * (len({i.well for i in images.values()} - {""}) > 1)]
        for plot in dict.fromkeys(plots + measuring.plots) if images else ():

            def write(path: Path, plot: str = plot) -> None:
                from mpp.figures.comparisons import write_figure

                write_figure(plot, list(images.values()), results, rows.unit, path)

            name = re.sub(r"[^\w-]", "_", plot) + f".plot.{measuring.figures}"
            self._renew(name, write, fingerprint(list(digests.used)))

    def _replicates(self, digests: "_Digests") -> dict[tuple[str, ...], Replicate]:
        """By their stems, in the order of the layout. The planes of a series are one replicate."""
        rows, series, images, lacking = self._rows, defaultdict(list), {}, []
        for lot in self._lots:
            entry = rows.entries[lot.stems[0]]
            if entry.origin and entry.origin.planes > 1:
                series[entry.origin.path, entry.origin.position.get("series")].append(lot)
            else:
                series[entry.stem, None].append(lot)
        for lots in series.values():
            planes = {s: found for lot in lots for s in lot.stems if (found := digests.of(s))}
            entry = rows.entries[lots[0].stems[0]]
            if (group := rows.group(entry)) is None:
                lacking.append(entry.stem)
            elif planes and entry.origin:
                stacks = [digests.of_stack(lot.stack) for lot in lots if lot.stack]
                figures = replicate_figures(list(planes.values()), stacks)
                well = "".join(wells_of(entry.origin)[-1:])
                images[tuple(planes)] = Replicate(group, entry.folder, well, *figures)
        plate = rows.analysis.measuring and rows.analysis.measuring.plate
        if lacking and plate:
            self._problems.append(
                f"{GROUPS} leaves out {counted(len(lacking), 'image')}, such as {lacking[0]}, for "
                f"lack of a row in {plate.name}. Add it, and run mpp measure again."
            )
        order = list(dict.fromkeys(tuple(values) for _, values in plate.rows)) if plate else []
        ranks = {values: k for k, values in enumerate(order)}
        return dict(
            sorted(images.items(), key=lambda each: ranks.get(tuple(each[1].group.values()), 0))
        )


Stored = list[list[Any]]  # Names and values, as JSON gives them back: in order, and null for NaN.


class _Digests:
    """The list of written files keeps those `used`, so that an edit loads no other result."""

    def __init__(self, rows: FolderRows, known: dict[str, Stored]) -> None:
        self._rows, self._known, self.used = rows, known, dict[str, Stored]()

    def of(self, stem: str) -> dict[str, float]:
        def make() -> dict[str, float]:
            summary = {name: values[0] for name, values in self._rows.of(stem, SUMMARY).items()}
            return digest(summary, self._rows.of(stem, OBJECTS))

        return self._get(self._rows.key(stem), make)

    def of_stack(self, stack: Stack) -> dict[str, float]:
        def make() -> dict[str, float]:
            tracks, measuring = self._rows.of_stack(stack), self._rows.analysis.measuring
            if measuring and stack.linking.over == "z":
                return body_digest(tracks, measuring.choices.classes)
            return track_digest(tracks)

        return self._get(self._rows.stack_key(stack), make)

    def _get(self, key: str, make: Callable[[], dict[str, float]]) -> dict[str, float]:
        if key not in self._known:
            self._known[key] = [[name, None if math.isnan(v) else v] for name, v in make().items()]
        self.used[key] = self._known[key]
        return {name: math.nan if value is None else value for name, value in self.used[key]}
