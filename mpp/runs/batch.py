"""Many images, or many seeds of a simulation, into one folder. Finished work is not done again."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from mpp.core.errors import InputError
from mpp.core.workers import Workers
from mpp.io.atomic import prepare_folder
from mpp.io.image import Image, open_planes
from mpp.io.listing import absolute, find_inputs
from mpp.io.units import PIXELS, parse_length
from mpp.maps.evidence import identity, open_evidence, refuse_sharing
from mpp.maps.preparation import make_maps
from mpp.model.model import Model
from mpp.model.sizes import span_ends
from mpp.pipeline import search
from mpp.result.result import Result
from mpp.result.summary import listed_results
from mpp.runs.folder import Folder, fingerprint
from mpp.runs.naming import Plane, assign_stems

LARGE_PIXELS = 4096**2  # From here on the workers share an image's tiles, and not the images.

log = logging.getLogger("mpp")


class Outcome(NamedTuple):
    """How one image ended. `facts` is its line of `--json`; a failure's has the key "error"."""

    stem: str
    facts: dict[str, Any]

    @classmethod
    def of(cls, stem: str, result: Result, skipped: bool = False) -> "Outcome":
        origin, run = result.origin, result.run
        facts = {"image": origin.path or origin.name, "plane": origin.plane, "result": stem}
        facts |= {"count": len(result), "energy": run["energy"], "steps": run["steps"]}
        facts |= {"seconds": round(result.seconds, 4), "seed": result.seed, "skipped": skipped}
        if origin.checksum:  # A simulation has none of these.
            facts |= {key: result.model.get(key) for key in ("diameter", "polarity")}
            facts |= {"estimated": run["estimated"], "scale": _scale_note(result)}
            facts |= {"pixel_size": origin.scale.size, "unit": origin.scale.unit}
        if result.count_interval:
            facts["count_low"], facts["count_high"] = result.count_interval
        return cls(stem, facts)

    @classmethod
    def failure(cls, path: Path, error: Exception) -> "Outcome":
        cause = str(error) if isinstance(error, InputError) else "Not enough memory. Use --jobs 1."
        named = cause if path.name in cause else f"{path.name}: {cause}"
        return cls(path.name, {"image": str(absolute(path)), "error": named})


def _scale_note(result: Result) -> str:
    scale, assumed = result.origin.scale, result.model["image"].get("assumed_pixel_size")
    if assumed and scale.metres is None:
        return f"{scale.describe()}; the model assumed pixels of {assumed} (see --pixel-size)"
    return scale.describe()


@dataclass(frozen=True)
class Request:
    """What is asked for each image. `reading` is for `open_planes`."""

    model: Model
    seed: int = 0
    confidence: bool = False
    reading: Mapping[str, Any] = field(default_factory=dict)
    evidence: Path | None = None
    evidence_channel: str | None = None

    @property
    def fingerprint(self) -> str:
        """What a result must share with the request, besides its image and evidence."""
        reading = {key: str(self.reading.get(key)) for key in ("channel", "project", "channels")}
        return fingerprint(self.model.to_dict(), self.seed, self.confidence, reading)


class Batch:
    """The planes of some files and folders, each with the name of its outputs in `folder`."""

    def __init__(self, arguments: Iterable[str | Path], request: Request, folder: Folder) -> None:
        request.model.require_unary()
        self.request = request
        self.folder = Folder(folder.path.resolve(), folder.formats)  # Workers may be elsewhere.
        self.failures: list[Outcome] = []
        aids = [path for path in (request.reading.get("mask"), request.evidence) if path]
        paths = find_inputs(arguments, besides=aids, reading=request.reading)
        if request.evidence:
            refuse_sharing(request.evidence, paths)
        planes = list(self._survey(paths))
        self._entries = self.folder.entries()
        self.stems = assign_stems(planes, {s: entry.plane for s, entry in self._entries.items()})
        for plane, stem in self.stems.items():
            if plane.path.parent == self.folder.path:
                self.folder.refuse_to_overwrite(stem)
        if planes:
            prepare_folder(folder.path)

    def __len__(self) -> int:
        return len(self.stems)

    def run(self, workers: Workers, **watching: Any) -> Iterator[Outcome]:
        """Each image's outcome as it ends, and then the tables. `watching` is for `search`."""
        yield from self.failures
        done: list[Outcome] = []
        work = partial(_process, self.request, self.folder)
        for shared, tasks in groupby(self._tasks(), key=self._shares_its_tiles):
            by_tiles = partial(work, workers=workers, **watching)
            for outcome in map(by_tiles, tasks) if shared else workers.map(work, tasks):
                (self.failures if "error" in outcome.facts else done).append(outcome)
                yield outcome
        if done:
            failures = [(Path(facts["image"]), facts["error"]) for _, facts in self.failures]
            earlier, listed = self._earlier(), listed_results(self.folder.path)
            self.folder.write_tables([*earlier, *(stem for stem, _ in done)], failures)
            if others := (self._entries.keys() & listed) - {*earlier, *self.stems.values()}:
                log.info(
                    f"The tables now leave out {len(others):,} of this folder's results, such as "
                    f"{min(others)}: their settings differ, or their images have gone."
                )

    def _survey(self, paths: Sequence[Path]) -> Iterator[Plane]:
        """Read the headers, and choose one unit so that the rows of all images can be compared."""
        units: Counter[str] = Counter()
        for path in paths:
            try:
                images = open_planes(path, **self.request.reading)
            except InputError as error:
                self.failures.append(Outcome.failure(path, error))
                continue
            units.update([images[0].scale.unit] if images[0].scale.metres else [])
            yield from (Plane(absolute(path), image.plane, image.planes) for image in images)
        diameter = self.request.model.diameter
        asked = parse_length(span_ends(diameter)[-1])[1] if diameter else PIXELS
        self._unit = max(units, key=units.__getitem__, default=None) if asked == PIXELS else asked

    def _tasks(self) -> Iterator[tuple[str, Image]]:
        """Files are opened again one by one, since an open image may hold its pixels."""
        for path, planes in groupby(self.stems, key=lambda plane: plane.path):
            images = open_planes(path, unit=self._unit, **self.request.reading)
            yield from zip((self.stems[plane] for plane in planes), images, strict=True)

    def _shares_its_tiles(self, task: tuple[str, Image]) -> bool:
        return len(self) == 1 or task[1].height * task[1].width >= LARGE_PIXELS

    def _earlier(self) -> list[str]:
        """The results here of other images, searched in the same way. The tables keep them."""
        return [
            stem
            for stem, (plane, request) in self._entries.items()
            if request == self.request.fingerprint
            and plane
            and plane not in self.stems
            and plane.path.exists()
        ]


def _process(request: Request, folder: Folder, task: tuple[str, Image], **sharing: Any) -> Outcome:
    """A fault of the image is its outcome. A fault in writing would repeat, and ends the batch."""
    stem, image = task
    old = folder.load(stem)
    try:
        result = _answer(request, image, old, **sharing)
    except (InputError, MemoryError) as error:
        return Outcome.failure(image.path or Path(image.name), error)
    if not (result is old and folder.is_complete(stem)):
        folder.write(stem, result)
    return Outcome.of(stem, result, skipped=result is old)


def _answer(request: Request, image: Image, old: Result | None, **sharing: Any) -> Result:
    """The `old` result if it answers the request and nobody watches, else a new one."""
    source, channel = request.evidence, request.evidence_channel
    evidence = open_evidence(source, image, channel) if source else None
    if old is not None:
        asked = old.run.get("request"), old.run.get("evidence")
        same = asked == (request.fingerprint, identity(evidence)) and old.origin.matches(image)
        if same and not sharing.get("observers"):
            return old
        if old.pool and old.pool.edits:
            raise InputError(
                f"The result for {image.name} has edits, which a new search would lose. "
                "Choose another folder with -o, or delete that result."
            )
    maps = make_maps(image, request.model, evidence)
    result = search(maps, seed=request.seed, confidence=request.confidence, **sharing)
    result.run["request"] = request.fingerprint
    return result
