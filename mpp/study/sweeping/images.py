"""The images of a sweep or a fit, each with its truth."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpp.core.errors import InputError
from mpp.io.companions import MARKS, stems
from mpp.io.image import Source
from mpp.result.result import Result
from mpp.runs import job
from mpp.runs.inputs import Inputs
from mpp.runs.naming import assign_stems
from mpp.study.scoring.truth import Truth, read_truth
from mpp.study.scoring.truth_files import missing_truth, truth_files


@dataclass(eq=False)
class Subject(job.Subject):
    """No other image has its `stem`."""

    stem: str = ""
    truth: Truth | None = None


class Subjects:
    """An image that cannot be read, or that has no evidence or truth, is refused at once."""

    def __init__(
        self,
        images: Source | Sequence[Source],
        reading: Mapping[str, Any],
        evidence: Source | None,
        evidence_channel: str | None,
        truth: str | Path | None,
        besides: Iterable[Path] = (),
    ) -> None:
        choose = _without_labels if truth else list
        inputs = Inputs(images, reading, evidence, evidence_channel, [truth, *besides], choose)
        for error in inputs.failures.values():
            raise error
        self._inputs, self.truth = inputs, truth
        self.stems = list(assign_stems(inputs.planes, {}).values())
        origins = [subject.origin for subject in inputs.subjects(inputs.planes)]
        for origin, file in zip(origins, truth_files(truth, origins), strict=True) if truth else ():
            if file is None:
                raise InputError(missing_truth(str(truth), origin))

    def __iter__(self) -> Iterator[Subject]:
        inputs, path = self._inputs, self.truth
        shared = len(inputs.sources) > 1 and not Path(path or "").is_dir()
        for stem, each in zip(self.stems, inputs.subjects(inputs.planes), strict=True):
            truth = read_truth(path, Result.nothing_in(each.image), shared=shared) if path else None
            yield Subject(each.image, each.evidence_source, each.evidence_channel, stem, truth)


def _without_labels(files: list[Path]) -> list[Path]:
    """Labelling tools save their labels beside the images."""
    labels = {stem + mark for file in files for stem in stems(file.name) for mark in MARKS if mark}
    return [file for file in files if file.stem.lower() not in labels]
