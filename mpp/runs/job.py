"""The runner: one image, or a simulation, under one model and seed."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import msgspec

from mpp.core.workers import Workers
from mpp.io.image import Image, Source
from mpp.maps.evidence import identity, open_evidence
from mpp.maps.maps import Maps
from mpp.maps.preparation import Estimates, make_maps
from mpp.model import plugins
from mpp.model.model import EntryError, Model
from mpp.model.problem import Problem
from mpp.model.sizes import Ruler, typical_diameter
from mpp.pipeline import Progress, result_of_run, search
from mpp.result.model_paths import FILES, with_paths
from mpp.result.origin import Origin
from mpp.result.result import Result
from mpp.result.rows import VERSIONS
from mpp.runs.entries import fingerprint
from mpp.runs.folder import Folder
from mpp.runs.naming import Plane
from mpp.sampler.process import Window
from mpp.selection.selection import select


@dataclass(eq=False)
class Subject:
    """An image, and where its evidence map is if it has one."""

    image: Image
    evidence_source: Source | Image | None = None
    evidence_channel: str | None = None

    @cached_property
    def evidence(self) -> Image | None:
        source = self.evidence_source
        return None if source is None else open_evidence(source, self.image, self.evidence_channel)

    @property
    def origin(self) -> Origin:
        evidence = str(self.evidence.path) if self.evidence and self.evidence.path else None
        return msgspec.structs.replace(Origin.of(self.image), evidence=evidence)


class Answer(NamedTuple):
    stem: str
    result: Result
    skipped: bool


@dataclass(frozen=True)
class Job:
    """With no `subject`, the model is simulated in its own window.

    shared  a batch's estimates. They are no part of the request, so that a batch may grow.
    """

    model: Model
    subject: Subject | None = None
    seed: int = 0
    confidence: bool = False
    shared: Estimates | None = None

    @property
    def request(self) -> str:
        """Equal for jobs that ask the same, whatever their image and seed."""
        model = with_paths(self.model.to_dict(), lambda _: "")
        loaded = sorted(plugins.LOADED.values())
        return fingerprint(VERSIONS["mpp-detect"], model, self.confidence, loaded)

    @property
    def origin(self) -> Origin:
        if self.subject:
            return self.subject.origin
        return Origin.simulated(self.name, _problem(self.model).window)

    @property
    def name(self) -> str:
        """Of a simulation."""
        return f"simulation-{self.seed:03}"

    def check_simulation(self) -> None:
        """Refuse a model that no seed could run."""
        _ = _problem(self.model).process

    def maps(self) -> Maps:
        assert self.subject
        return make_maps(self.subject.image, self.model, self.subject.evidence, self.shared)

    def run(self, maps: Maps | None = None, **sharing: Any) -> Result:
        """A new result. `sharing` is the workers, observers and progress of `search`."""
        if self.subject is None:
            result = self._simulate(**sharing)
        else:
            self.model.require_unary()
            asked: dict[str, Any] = {"seed": self.seed, "confidence": self.confidence}
            result = search(maps or self.maps(), self.model, **asked, **sharing)
        result.run["request"] = self.request
        if self.shared:
            result.run["shared"] = msgspec.to_builtins(self.shared)
        return result

    def answer(self, folder: Folder, stem: str, **sharing: Any) -> Answer:
        """The folder's result if it answers this job and nobody watches, else a new one, saved."""
        origin = self.origin
        if folder.file(stem).exists():
            old = folder.load(stem)
            if self._is_answered_by(old) and not sharing.get("observers"):
                model = old.model | {table: self.model.to_dict()[table] for table in FILES}
                if (old.origin, old.model) != (origin, model):  # A file that it names has moved.
                    old = folder.update(stem, partial(replace, origin=origin, model=model))
                folder.clear_failure(stem)
                return Answer(stem, old, skipped=True)
        folder.refuse_replacing(stem, origin)
        result = folder.measured(stem, self.run(**sharing))
        return Answer(folder.put(stem, result), result, skipped=False)

    def _is_answered_by(self, old: Result) -> bool:
        if (old.run.get("request"), old.seed) != (self.request, self.seed):
            return False
        if self.subject is None:
            return True
        places = {plane and plane.printable for plane in map(Plane.of, (old.origin, self.origin))}
        same_evidence = old.run.get("evidence") == identity(self.subject.evidence)
        return len(places) == 1 and same_evidence and old.origin.matches(self.subject.image)

    def _simulate(self, progress: Progress | None = None, **_: Any) -> Result:
        problem = _problem(self.model)
        observers = [lambda state: progress(state.steps / state.planned)] if progress else []
        run = select(problem, None, self.seed, observers=observers)
        fields = {"shapes": problem.table(run.objects), "model": self.model.to_dict()}
        return result_of_run(run, name=self.name, seed=self.seed, **fields)


def workers_for(jobs: int | None, scheduler: str | None = None) -> Workers:
    """Workers that know the plugins and function models that this process has by now."""
    return Workers(jobs, scheduler, plugins.loader())


def _problem(model: Model) -> Problem:
    diameter = typical_diameter(model, Ruler())
    if model.window is None:
        raise EntryError(
            "window", "a simulation needs one, as [width, height]. `mpp model` lists the presets."
        )
    if diameter is None:
        raise EntryError("diameter", "a simulation has no image to estimate it from. Give one.")
    return Problem(model, None, Window(0.0, 0.0, *model.window), Ruler(), diameter / 2)
