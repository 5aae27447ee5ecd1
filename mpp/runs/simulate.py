"""`mpp.simulate`: a model with no image."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from mpp.core.workers import Workers
from mpp.io.atomic import prepare_folder
from mpp.model.model import EntryError, Model
from mpp.model.model_file import ModelLike, changed, choose_model
from mpp.model.problem import Problem
from mpp.model.sizes import Ruler, typical_diameter
from mpp.pipeline import Progress, result_of_run
from mpp.result.result import Result
from mpp.runs.batch import Outcome
from mpp.runs.folder import Folder
from mpp.sampler.process import Window
from mpp.selection.selection import select


def simulate(
    model: ModelLike | None = None,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    temperature: float | None = None,
    seed: int = 0,
) -> Result:
    """Anneal a model in its `window`, or sample it at a fixed `temperature`.

    The model and `settings` are as for `detect`. The chain starts with no objects.
    """
    model = at_temperature(choose_model(model, preset, settings or {}), temperature)
    return _draw(model, seed)


def at_temperature(model: Model, temperature: float | None) -> Model:
    """`model` held at `temperature`, if there is one."""
    held = None if temperature is None else f"constant({float(temperature)!r})"
    return changed(model, {"search.schedule": held})


def replicate(
    model: Model, seeds: range, folder: Folder, workers: Workers, progress: Progress | None = None
) -> Iterator[Outcome]:
    """Write a simulation for each seed and tell of it as it ends. Then write the tables."""
    _ = _problem(model).process  # A wrong model is refused before anything is written.
    prepare_folder(folder.path)
    watched = progress if len(seeds) == 1 and not workers.scheduler else None
    task = partial(_write, model, Folder(folder.path.resolve(), folder.formats), watched)
    yield from workers.map(task, seeds)
    folder.write_tables(map(_stem, seeds))


def _stem(seed: int) -> str:
    return f"simulation-{seed:03}"


def _write(model: Model, folder: Folder, progress: Progress | None, seed: int) -> Outcome:
    result = _draw(model, seed, progress)
    folder.write(_stem(seed), result)
    return Outcome.of(_stem(seed), result)


def _problem(model: Model) -> Problem:
    diameter = typical_diameter(model, Ruler())
    if model.window is None:
        raise EntryError(
            "window", "a simulation needs one, as [width, height]. `mpp model` lists the presets."
        )
    if diameter is None:
        raise EntryError("diameter", "a simulation has no image to estimate it from. Give one.")
    return Problem(model, None, Window(0.0, 0.0, *model.window), Ruler(), diameter / 2)


def _draw(model: Model, seed: int, progress: Progress | None = None) -> Result:
    problem = _problem(model)
    observers = [lambda state: progress(state.steps / state.planned)] if progress else []
    run = select(problem, None, seed, observers=observers)
    shapes = problem.table(run.objects)
    return result_of_run(run, name=_stem(seed), shapes=shapes, model=model.to_dict(), seed=seed)
