"""The images of a sweep, each with its evidence and its truth."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mpp.core.errors import InputError
from mpp.io.image import Image, Source, open_image, open_planes
from mpp.io.listing import absolute, find_inputs
from mpp.maps.evidence import identity, open_evidence, refuse_sharing
from mpp.result.origin import Origin
from mpp.result.result import Result
from mpp.runs.folder import fingerprint
from mpp.runs.naming import Plane, assign_stems
from mpp.study.scoring.truth import Truth, read_truth
from mpp.study.scoring.truth_files import MARKS, missing_truth, stems, truth_files


class Subject(NamedTuple):
    """No other image has its `stem`. Its `identity` changes with its pixels and their reading."""

    stem: str
    identity: str
    image: Image
    evidence: Image | None
    truth: Truth | None


@dataclass
class Subjects:
    """Every file is checked at once, and opened again in its turn, as it may hold its pixels."""

    images: Source | Sequence[Source]
    reading: Mapping[str, Any]
    evidence: Source | None
    evidence_channel: str | None
    truth: str | Path | None

    def __post_init__(self) -> None:
        sources = self._sources()
        planes = {
            Plane(absolute(name), image.plane, image.planes): (source, Origin.of(image))
            for name, source in sources.items()
            for image in open_planes(source, **self.reading)
        }
        self._planes = {stem: planes[key] for key, stem in assign_stems(list(planes), {}).items()}
        self._truth_is_shared = len(sources) > 1 and not Path(self.truth or "").is_dir()
        if isinstance(self.evidence, str | Path):
            refuse_sharing(Path(self.evidence), list(sources))
        if self.truth:
            origins = [origin for _, origin in planes.values()]
            for origin, file in zip(origins, truth_files(self.truth, origins), strict=True):
                if file is None:
                    raise InputError(missing_truth(self.truth, origin))

    @property
    def stems(self) -> list[str]:
        return list(self._planes)

    def __iter__(self) -> Iterator[Subject]:
        for stem, (source, origin) in self._planes.items():
            image, evidence = open_image(source, plane=origin.plane, **self.reading), None
            if self.evidence is not None:
                evidence = open_evidence(self.evidence, image, self.evidence_channel)
            key = fingerprint(origin, identity(evidence))
            yield Subject(stem, key, image, evidence, self._truth_of(image))

    def _sources(self) -> dict[Path, Source]:
        given = [self.images] if isinstance(self.images, Source) else self.images
        arrays = [image for image in given if isinstance(image, np.ndarray)]
        paths = [image for image in given if not isinstance(image, np.ndarray)]
        aids = [self.reading.get("mask"), self.evidence, self.truth]
        besides = [Path(aid) for aid in aids if isinstance(aid, str | Path)]
        files = find_inputs(paths, besides, self.reading) if paths or not arrays else []
        if self.truth:  # Labelling tools save their labels beside the images.
            marks = [mark for mark in MARKS if mark]
            labels = {stem + mark for file in files for stem in stems(file.name) for mark in marks}
            files = [file for file in files if file.stem.lower() not in labels]
        named = {Path(f"array{k}"): array for k, array in enumerate(arrays, 1)}
        return {**named, **{file: file for file in files}}

    def _truth_of(self, image: Image) -> Truth | None:
        if not self.truth:
            return None
        return read_truth(self.truth, Result.nothing_in(image), shared=self._truth_is_shared)
