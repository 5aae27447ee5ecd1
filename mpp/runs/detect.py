"""`mpp.detect` and `mpp.simulate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mpp.io.image import Image, Source, open_image
from mpp.model.model import Model
from mpp.model.model_file import ModelLike, changed, choose_model
from mpp.pipeline import Observer
from mpp.result.result import Result
from mpp.runs.job import Job, Subject, workers_for


def detect(
    image: Source | Image,
    model: ModelLike | None = None,
    *,
    preset: str | None = None,
    shape: str | None = None,
    diameter: float | str | tuple[float | str, float | str] | None = None,
    polarity: str | None = None,
    outline: str | None = None,
    split_by: str | Path | None = None,
    steps: int | None = None,
    settings: Mapping[str, Any] | None = None,
    evidence: Source | Image | None = None,
    confidence: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    observers: Sequence[Observer] = (),
    **reading: Any,
) -> Result:
    """Find and measure the objects in an image: an array or a path.

    model       a model file, its entries as a dict, a `Model`, or a function from the maps of an
                image to a `Process`; or else name a `preset`
    shape       "ellipse", "circle" or "rectangle", or several with commas between them
    diameter    typical (24, "8um") or a range ((10, 40), "10:40"); estimated if absent
    polarity    "bright" or "dark" objects; by default either
    outline     "traced", or the fitted "shape"; the shape if `shape` is given
    split_by    a file of parcels, whose lines cut the footprints of buildings
    steps       of annealing; by default they follow from the image and the model
    settings    any other entries of the model, as for `--set`: {"cost": 200}
    evidence    a map of probabilities to search instead; the image is still what is measured
    confidence  also give each object a probability, and the count an interval
    jobs        threads for the tiles of a large image, or a Dask `scheduler` to send them to
    observers   functions called with a `Snapshot` as the annealing goes on
    reading     channel, channels, axes, plane, project, mask and pixel_size, as for `open_image`
    """
    entries: dict[str, Any] = {"shape": shape, "diameter": diameter, "polarity": polarity}
    entries |= {"outline": outline, "search.steps": steps}
    entries["footprints.split_by"] = split_by and str(split_by)
    given = {**(settings or {}), **{key: v for key, v in entries.items() if v is not None}}
    chosen = choose_model(model, preset, given, evidence=evidence is not None)
    job = Job(chosen, Subject(open_image(image, **reading), evidence), seed, confidence)
    with workers_for(jobs, scheduler) as workers:
        return job.run(workers=workers, observers=observers)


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
    return Job(model, seed=seed).run()


def at_temperature(model: Model, temperature: float | None) -> Model:
    """`model` held at `temperature`, if there is one."""
    held = None if temperature is None else f"constant({float(temperature)!r})"
    return changed(model, {"search.schedule": held})
