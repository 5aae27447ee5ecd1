"""The planes that files, folders and arrays stand for, in a batch, a sweep or a fit."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from mpp.core.errors import InputError
from mpp.io.image import Source, open_planes
from mpp.io.listing import find_inputs
from mpp.io.readers import absolute
from mpp.maps.evidence import refuse_sharing
from mpp.runs.job import Subject
from mpp.runs.naming import Plane


class Inputs:
    """Every header is read at once. A file is opened again in its turn, as it may hold its pixels.

    reading  is for `open_planes`
    besides  files that are no images to search
    choose   picks the images among the files that are found
    """

    def __init__(
        self,
        images: Source | Sequence[Source],
        reading: Mapping[str, Any],
        evidence: Source | None = None,
        evidence_channel: str | None = None,
        besides: Iterable[Any] = (),
        choose: Callable[[list[Path]], list[Path]] = list,
    ) -> None:
        self._reading, self._evidence = reading, (evidence, evidence_channel)
        aids = (reading.get("mask"), evidence, *besides)
        self.aids = [Path(aid) for aid in aids if isinstance(aid, str | Path)]
        given = [images] if isinstance(images, Source) else images
        arrays = [image for image in given if isinstance(image, np.ndarray)]
        paths = [image for image in given if not isinstance(image, np.ndarray)]
        files = choose(find_inputs(paths, self.aids, reading)) if paths or not arrays else []
        self.sources: dict[Path, Source] = {Path(f"array{k}"): a for k, a in enumerate(arrays, 1)}
        self.sources |= {absolute(file): file for file in files}
        if isinstance(evidence, str | Path):
            refuse_sharing(Path(evidence), files)
        self.planes: list[Plane] = []
        self.failures: dict[Path, InputError] = {}
        self.units: list[str] = []  # Of the files that state a pixel size.
        for path, source in self.sources.items():
            try:
                planes = open_planes(source, **reading)
            except InputError as error:
                self.failures[path] = error
                continue
            self.units += [planes[0].scale.unit] if planes[0].scale.metres else []
            self.planes += [Plane(path, image.plane, image.planes) for image in planes]

    def subjects(self, planes: Iterable[Plane], **reading: Any) -> Iterator[Subject]:
        for path, group in groupby(planes, key=lambda plane: plane.path):
            images = open_planes(self.sources[path], **{**self._reading, **reading})
            yield from (Subject(images[plane.number - 1], *self._evidence) for plane in group)
