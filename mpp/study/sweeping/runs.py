"""One run of a sweep: an image, a setting and a seed."""

import threading
from collections.abc import Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from mpp.core.errors import InputError
from mpp.core.halt import Halt
from mpp.maps.evidence import identity
from mpp.maps.maps import Maps, maps_key
from mpp.model.model_file import changed
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX
from mpp.result.summary import summarise
from mpp.runs.entries import fingerprint
from mpp.runs.folder import Folder
from mpp.runs.job import Job
from mpp.study.scoring.evaluate import pool
from mpp.study.scoring.matching import compare
from mpp.study.sweeping.images import Subject

RUNS = "sweep-runs"
SIMULATION = "simulation"  # The stem of runs that have no image.
SUMMARY = ("unit", "diameter_mean", "d50")
SCORES = ("true", "predicted", "matched", "precision", "recall", "f1", "mean_f1")


@dataclass(frozen=True)
class Trial(Job):
    """A job that shares its maps with the next few, and whose result keeps its time."""

    subject: Subject | None = None

    def row(self, setting: Mapping[str, Any], folder: Folder | None) -> dict[str, Any]:
        """The outcome. Whatever goes wrong with one setting is recorded, and spares the rest."""
        try:
            trial, row = replace(self, model=changed(self.model, setting)), dict[str, Any]()
            if folder:
                name = self.subject.stem if self.subject else SIMULATION
                code = fingerprint(self._identity(), trial.request, self.seed)
                stem, result, _ = trial.answer(folder, f"{name}.{code}")
                row["result"] = f"{RUNS}/{stem}{SUFFIX}"
            else:
                result = trial.run()
        except (CancelledError, Halt):
            raise
        except InputError as error:
            return {"error": str(error)}
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"}
        row |= {name: result.run.get(name) for name in ("energy", "steps", "seconds")}
        row |= {k: value for k, value in summarise(result).items() if k in ("count", *SUMMARY)}
        if self.subject and self.subject.truth is not None:
            score = pool([compare(result, self.subject.truth)])
            row |= {name: getattr(score, name) for name in SCORES}
        return row

    def run(self, maps: Maps | None = None, **sharing: Any) -> Result:
        result = super().run(maps, **sharing)
        result.run["seconds"] = result.seconds
        return result

    def maps(self) -> Maps:
        lock, made = _shared(self._identity(), maps_key(self.model))
        with lock:  # The first of several threads prepares them for all.
            made[:] = made or [super().maps()]
        return made[0]

    def _identity(self) -> str:
        """Changes with the image's pixels and their reading."""
        return fingerprint(self.subject and (self.subject.origin, identity(self.subject.evidence)))


@lru_cache(maxsize=4)
def _shared(*key: str) -> tuple[Any, list[Maps]]:
    """One for each process, so that the workers of a cluster share maps between runs too."""
    return threading.Lock(), []


forget_maps = _shared.cache_clear
