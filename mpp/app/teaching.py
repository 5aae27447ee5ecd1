"""Learning a model from a folder's corrections, and applying it, in the background."""

import io
import itertools
import threading
import zipfile
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mpp.app.gestures import is_large
from mpp.core.errors import InputError
from mpp.core.halt import Halt
from mpp.editing.carrying import carried
from mpp.editing.reopen import images_of
from mpp.maps.preparation import Estimates, estimates_of
from mpp.model.model import Model
from mpp.model.model_file import load_model
from mpp.result.result import Result
from mpp.runs.folder import Folder
from mpp.runs.job import Job, Subject, workers_for

MODELS = "models"  # The subfolder for those that were learned.
ESTIMATED_ON = 3  # Images, whose typical size all share, as in a batch.
WITHOUT_TORCH = (
    "Only a few numbers can be learned. To learn the look of your objects, run "
    "pip install '.[learn]' in mpp's folder, and start mpp review again."
)


class Teaching:
    """Its `phase` goes from idle through learning, learned and applying to applied.

    Each model that helps is saved under a new name, since results will name its weights.
    """

    def __init__(self, folder: Folder, save_edits: Callable[[], None]) -> None:
        self._folder, self._save_edits = folder, save_edits
        self._status: dict[str, Any] = {"phase": "idle"}
        if not all(map(find_spec, ("torch", "onnx"))):
            self._status["advice"] = WITHOUT_TORCH
        self._starting, self._cancelled = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._learned: tuple[Path, Model, Estimates] | None = None
        self._previews: dict[str, tuple[Result, Result, Result]] = {}  # Now, found, and both.

    def status(self) -> dict[str, Any]:
        return self._status

    def learn(self) -> dict[str, Any]:
        return self._start("learning", self._learn)

    def apply(self) -> dict[str, Any]:
        self._model()
        return self._start("applying", self._apply)

    def cancel(self) -> dict[str, Any]:
        self._cancelled.set()
        return self._status

    def stop(self) -> None:
        self.cancel()
        if self._thread:
            self._thread.join()

    def preview(self, stem: str, result: Result) -> Result:
        """The result as `apply` would leave it."""
        if is_large(result):
            raise InputError("This image is too large for a preview. Compare on a smaller one.")
        if (known := self._previews.get(stem)) is None or known[0] is not result:
            found = self._found(result) if known is None else known[1]
            known = result, found, self._folder.measured(stem, carried(result, found))
            self._previews = {stem: known}
        return known[2]

    def archive(self) -> tuple[str, bytes]:
        """The name and bytes of a ZIP file with the model and its weights."""
        path, model, _ = self._model()
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for part in [path, *[Path(str(model.network.weights))] * bool(model.network.sha256)]:
                archive.write(part, part.name)
        return f"{path.stem}.zip", file.getvalue()

    def _model(self) -> tuple[Path, Model, Estimates]:
        if self._learned is None:
            raise InputError("No model has been learned yet.")
        return self._learned

    def _start(self, phase: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        def run(before: dict[str, Any]) -> None:
            try:
                self._save_edits()
                self._status = before | work()
            except CancelledError:
                self._status = before
            except (InputError, MemoryError) as error:
                self._status = before | {"error": str(error) or "There is not enough memory."}
            except Exception:
                self._status = before | {"error": "mpp has failed. The terminal says how."}
                raise

        with self._starting:
            if self._thread and self._thread.is_alive():
                raise InputError(f"mpp is still {self._status['phase']}. Wait, or cancel that.")
            self._cancelled.clear()
            before = self._status | {"error": ""}
            self._status = before | {"phase": phase, "share": 0}
            self._thread = threading.Thread(target=run, args=[before], daemon=True)
            self._thread.start()
        return self._status

    def _progress(self, share: float) -> None:
        if self._cancelled.is_set():
            raise CancelledError
        self._status = self._status | {"share": share}

    def _learn(self) -> dict[str, Any]:
        from mpp.study.fitting.fit import fit

        path = self._folder.path
        fitted = fit(path, truth=path, progress=self._progress)
        status = {"phase": "learned", "improved": fitted.improved, "summary": str(fitted)}
        for name, score in (("before", fitted.before), ("after", fitted.after)):
            status[name] = {"errors": int(score.errors), "f1": float(score.f1)}
        self._learned, self._previews = None, {}
        if fitted.improved:
            names = (path / MODELS / f"learned-{k}.toml" for k in itertools.count(1))
            file = next(name for name in names if not name.exists())
            fitted.save(file)
            model = load_model(file)
            self._learned, status["model"] = (file, model, self._estimates(model)), str(file)
        return status

    def _estimates(self, model: Model) -> Estimates:
        stems, estimates = self._searched(), []
        for stem in stems[:: max(len(stems) // ESTIMATED_ON, 1)][:ESTIMATED_ON]:
            with suppress(InputError):  # The image fails in its own turn.
                image, evidence = images_of(self._folder.load(stem))
                estimates.append(estimates_of(image, model, evidence))
        return Estimates.middle(estimates)

    def _searched(self) -> list[str]:
        entries = self._folder.entries().values()
        return [entry.stem for entry in entries if entry.origin and entry.origin.path]

    def _found(self, old: Result, progress: Callable[[float], None] | None = None) -> Result:
        _, model, shared = self._model()
        job = Job(model, Subject(*images_of(old)), old.seed, old.count_interval is not None, shared)
        with workers_for(None) as workers:
            return job.run(workers=workers, progress=progress)

    def _apply(self) -> dict[str, Any]:
        stems, problems = self._searched(), []
        try:
            for done, stem in enumerate(stems):

                def progress(share: float, done: int = done) -> None:
                    self._progress((done + share) / len(stems))

                progress(0)
                try:
                    new = self._found(self._folder.load(stem), progress)
                    self._save_edits()
                    self._folder.update(stem, partial(carried, new=new))
                except Halt:
                    raise
                except InputError as error:
                    problems.append(str(error))
        finally:
            self._folder.refresh()
        return {"phase": "applied", "applied": len(stems) - len(problems), "problems": problems}
