"""One run of a sweep: an image, a setting and a seed."""

import threading
from collections.abc import Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from mpp.core.errors import InputError
from mpp.maps.maps import Maps, maps_key
from mpp.maps.preparation import make_maps
from mpp.model.model import Model
from mpp.model.model_file import changed
from mpp.pipeline import search
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX, load, write_result
from mpp.result.summary import summarise
from mpp.runs.folder import fingerprint
from mpp.runs.simulate import simulate
from mpp.study.scoring.evaluate import pool
from mpp.study.scoring.matching import compare
from mpp.study.sweeping.images import Subject

RUNS = "sweep-runs"
SIMULATION = "simulation"  # The stem of runs that have no image.
SUMMARY = ("unit", "diameter_mean", "d50")
SCORES = ("true", "predicted", "matched", "precision", "recall", "f1", "mean_f1")


@dataclass(frozen=True)
class Run:
    """With a `folder`, the result is kept there, and one that is there already is used."""

    subject: Subject | None
    model: Model
    setting: Mapping[str, Any]
    seed: int
    folder: Path | None

    def row(self) -> dict[str, Any]:
        """The outcome. Whatever goes wrong with one setting is recorded, and spares the rest."""
        fresh = False
        try:
            model = changed(self.model, self.setting)
            name = f"{RUNS}/{self._name(model)}"
            if (result := self._finished(name)) is None:
                result = self._search(model)
                result.run["seconds"] = result.seconds
                fresh = True
        except CancelledError:
            raise
        except InputError as error:
            return {"error": str(error)}
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"}
        if self.folder and fresh:
            write_result(result, self.folder / name)
        return self._figures(result) | ({"result": name} if self.folder else {})

    def _name(self, model: Model) -> str:
        stem, identity = self.subject[:2] if self.subject else (SIMULATION, "")
        return f"{stem}.{fingerprint(identity, model.to_dict(), self.seed)}{SUFFIX}"

    def _finished(self, name: str) -> Result | None:
        with suppress(InputError):
            return load(self.folder / name) if self.folder else None
        return None

    def _search(self, model: Model) -> Result:
        if self.subject is None:
            return simulate(model, seed=self.seed)
        model.require_unary()
        maps = _shared(self.subject.identity, maps_key(model)).get(self.subject, model)
        return search(maps, model, seed=self.seed)

    def _figures(self, result: Result) -> dict[str, Any]:
        row = {"count": len(result)} | {k: result.run[k] for k in ("energy", "steps", "seconds")}
        row |= {name: value for name, value in summarise(result).items() if name in SUMMARY}
        if self.subject and self.subject.truth is not None:
            score = pool([compare(result, self.subject.truth)])
            row |= {name: getattr(score, name) for name in SCORES}
        return row


class _Shared:
    """A maps, with its maps, that the first of several threads prepares for all."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._workspace: Maps | None = None

    def get(self, subject: Subject, model: Model) -> Maps:
        with self._lock:
            self._workspace = self._workspace or make_maps(subject.image, model, subject.evidence)
            return self._workspace


@lru_cache(maxsize=4)
def _shared(*key: str) -> _Shared:
    """One for each process, so that the workers of a cluster share maps between runs too."""
    return _Shared()


forget_maps = _shared.cache_clear
