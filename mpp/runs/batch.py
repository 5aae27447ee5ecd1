"""Many images, or many seeds of a simulation, into one folder. Finished work is not done again."""

import logging
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from mpp.core.errors import InputError
from mpp.core.halt import Halt
from mpp.core.words import counted
from mpp.core.workers import Workers
from mpp.io.atomic import prepare_folder
from mpp.io.units import PIXELS, parse_length
from mpp.maps.preparation import Estimates, estimates_of
from mpp.model.model import Model
from mpp.model.sizes import span_ends
from mpp.result.summary import OBJECTS, SUMMARY
from mpp.runs.folder import Folder
from mpp.runs.following import Plan, is_current
from mpp.runs.inputs import Inputs
from mpp.runs.job import Job, Subject
from mpp.runs.naming import Plane
from mpp.runs.outcome import Outcome
from mpp.runs.outputs import FORMATS, LEFT_OUT, spare
from mpp.runs.tables import Tables

LARGE_PIXELS = 4096**2  # From here on the workers share an image's tiles, and not the images.

log = logging.getLogger("mpp")


class Task(NamedTuple):
    job: Job
    stem: str
    formats: Sequence[str]
    plane: Plane | None = None


class Batch:
    """`job` for each plane of the `inputs`, or else for each of the `seeds`."""

    def __init__(
        self,
        job: Job,
        folder: Path,
        formats: Sequence[str],
        inputs: Inputs | None = None,
        seeds: range = range(0),
    ) -> None:
        self.folder = Folder(folder.resolve())  # Workers may be elsewhere.
        self._job, self._formats, self._inputs, self._seeds = job, formats, inputs, seeds
        self._plan = Plan(self.folder, inputs) if inputs else None
        if inputs and self._plan:
            job.model.require_unary()
            self.stems = [self._plan.stems[plane] for plane in inputs.planes]
        else:
            job.check_simulation()
            self.stems = [replace(job, seed=seed).name for seed in seeds]
        endings = [FORMATS[name].suffix for name in formats] + [LEFT_OUT.suffix] * job.confidence
        Tables(folder).written.refuse_foreign([SUMMARY, OBJECTS])
        for stem in self.stems:
            Folder(folder).outputs(stem).refuse_foreign(stem + ending for ending in endings)
            for ending in endings:
                spare(folder / (stem + ending), inputs.aids if inputs else ())

    def __len__(self) -> int:
        return len(self.stems)

    def run(self, workers: Workers, **watching: Any) -> Iterator[Outcome]:
        """Each outcome as it comes, and then the tables. `watching` is for `Job.run`."""
        inputs, tables, outcomes = self._inputs, Tables(self.folder.path), []
        if inputs and not any(path.exists() for path in inputs.sources):  # A slip leaves no trace.
            yield from (Outcome.failure(Plane(path), e) for path, e in inputs.failures.items())
            return
        prepare_folder(self.folder.path)
        tables.keep()
        for outcome in self._outcomes(workers, watching):
            outcomes.append(outcome)
            yield outcome
        if units := Counter(facts["unit"] for _, facts in outcomes if "unit" in facts):
            tables.keep(unit=units.most_common(1)[0][0])
        self.folder.refresh(told=[facts["error"] for _, facts in outcomes if "error" in facts])
        self._warn_of_others({stem for stem, facts in outcomes if "error" not in facts})

    def _outcomes(self, workers: Workers, watching: Mapping[str, Any]) -> Iterator[Outcome]:
        tasks: Iterable[Task]
        if self._inputs and self._plan:
            tasks = self._tasks(self._inputs, self._plan.carry_out(), workers)
            for plane in self._plan.broken:
                error = self._inputs.failures[plane.path]
                yield _blame(self.folder, self._plan.stems[plane], plane, error)
        else:
            jobs = (replace(self._job, seed=seed) for seed in self._seeds)
            tasks = (Task(job, job.name, self._formats) for job in jobs)

        def is_run_here(task: Task) -> bool:
            if (subject := task.job.subject) is None:
                return len(self) == 1 and not workers.scheduler
            return len(self) == 1 or subject.image.height * subject.image.width >= LARGE_PIXELS

        work = partial(_carry_out, self.folder)
        for here, group in groupby(tasks, key=is_run_here):
            share_out: Any = map if here else workers.map
            yield from share_out(
                partial(work, workers=workers, **watching) if here else work, group
            )

    def _tasks(
        self, inputs: Inputs, formats: Mapping[str, list[str]], workers: Workers
    ) -> Iterator[Task]:
        """What finished results had, the others get too: a batch may be stopped, or may grow."""
        entries, request, model = self.folder.entries(), self._job.request, self._job.model
        own = (entries[stem] for stem in self.stems if stem in entries)
        done = [entry for entry in own if entry.head and entry.head.run.request == request]
        sharing = (
            e.head.run.shared for e in done if e.head and e.head.run.shared and is_current(e)
        )
        shared = next(sharing, None) or _estimates(inputs, model, workers)
        units = [e.origin.scale.unit for e in done if e.origin and e.origin.scale.metres]
        unit = parse_length(span_ends(model.diameter)[-1])[1] if model.diameter else PIXELS
        usual = statistics.mode(units or inputs.units or [None]) if unit == PIXELS else unit
        subjects = inputs.subjects(inputs.planes, unit=usual)
        for plane, stem, subject in zip(inputs.planes, self.stems, subjects, strict=True):
            job = replace(self._job, subject=subject, shared=shared)
            yield Task(job, stem, [*self._formats, *formats.get(stem, ())], plane)

    def _warn_of_others(self, done: set[str]) -> None:
        entries = [entry for entry in self.folder.entries().values() if entry.head]
        settings = {entry.settings for entry in entries if entry.stem in done}
        others = {
            "made with other settings": [e for e in entries if e.settings not in settings],
            "whose images have gone": [e for e in entries if e.plane and not e.plane.path.exists()],
        }
        for kind, found in others.items():
            if done and (stems := [entry.stem for entry in found if entry.stem not in done]):
                log.warning(
                    f"The tables also hold {counted(len(stems), 'earlier result')} {kind}, such "
                    f"as {stems[0]}. To leave one out, delete its result file and run again."
                )


def _carry_out(folder: Folder, task: Task, **sharing: Any) -> Outcome:
    """A fault of the image is its outcome. One of the disk or the cluster ends the batch."""
    try:
        answer = task.job.answer(folder, task.stem, **sharing)
    except Halt:
        raise
    except (InputError, MemoryError) as error:
        if task.plane is None:
            raise
        return _blame(folder, task.stem, task.plane, error)
    stem, outcome = answer.stem, Outcome.of(*answer)
    del answer  # The outputs are made from the file, and a mosaic's outlines are large.
    folder.render(stem, task.formats)
    return outcome


def _blame(folder: Folder, stem: str, plane: Plane, error: Exception) -> Outcome:
    """A failure takes the place of a result only if the image has changed and no edit is lost."""
    outcome, entry = Outcome.failure(plane, error), folder.entry(stem)
    if entry.is_unreadable or (current := is_current(entry)):
        folder.clear_failure(stem)
        return outcome
    if current is False and entry.plane == plane and not entry.edits:
        with suppress(InputError):  # A result that cannot be read stays.
            folder.remove(entry)
    folder.fail(stem, plane, outcome.facts["error"])
    return outcome


def _estimates(inputs: Inputs, model: Model, workers: Workers) -> Estimates | None:
    """The middle of the estimates of a few files. The planes of one stack agree without it."""
    firsts = [plane for plane in inputs.planes if plane.number == 1]
    if len(firsts) < 2 or not (model.diameter is None or model.sizes.estimate):
        return None
    count = min(len(firsts), 3 if len(firsts) < 10 else 5)  # Each costs less than its search.
    few = inputs.subjects(firsts[(2 * k + 1) * len(firsts) // (2 * count)] for k in range(count))
    return Estimates.middle(workers.map(partial(_estimate, model), few))


def _estimate(model: Model, subject: Subject) -> Estimates:
    try:
        return estimates_of(subject.image, model, subject.evidence)
    except (InputError, MemoryError):  # The image fails in its own turn.
        return Estimates()
