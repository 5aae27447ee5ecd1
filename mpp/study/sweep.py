"""`mpp.sweep`: run a model over many settings, images and seeds."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from tqdm import tqdm

from energies.errors import InputError
from mpp.detector.evidence import open_evidence
from mpp.detector.model import Model
from mpp.detector.model_file import ModelLike, choose_model, full_key
from mpp.detector.naming import Plane, absolute, assign_stems, find_inputs
from mpp.detector.origin import Origin
from mpp.detector.result import Result
from mpp.detector.workers import Workers
from mpp.io.atomic import prepare_folder
from mpp.io.image import Image, Source, open_image, open_planes
from mpp.shapes.objects import ELLIPSE, Objects
from mpp.study.sweep_runs import RUNS, SCORES, SUMMARY, Run, Subject, forget_workspaces
from mpp.study.sweep_settings import Setting, settings_of
from mpp.study.truth import read_truth
from mpp.study.truth_files import missing_truth, truth_files

OUTCOME = ("count", "energy", "steps", "seconds", *SUMMARY)
WORKSPACE_KEYS = ("diameter", "polarity", "image", "sizes")

log = logging.getLogger("mpp")


def sweep(
    images: Source | Sequence[Source],
    vary: Mapping[str, str | Iterable[Any]],
    model: ModelLike | None = None,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    points: int | None = None,
    seeds: int = 1,
    seed: int = 0,
    truth: str | Path | None = None,
    evidence: Source | None = None,
    output: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> pandas.DataFrame:
    """Detect at every setting, and return a row for each image, setting and seed.

    images    arrays, files or folders
    vary      for each entry of the model, a list of values or text as for --vary: "100:300:5"
    settings  entries that are the same in every run: {"diameter": 24}
    points    spread so many settings over the ranges, instead of a grid
    seeds     how many runs each setting gets, with seeds from `seed` up
    truth     scores each run, as for `evaluate`
    output    a folder for the table, figures, results and best.toml; finished runs there are reused

    The other arguments are those of `detect`. A run that fails has its reason under "error".
    """
    base = choose_model(model, preset, settings or {}, evidence=evidence is not None)
    sources = _sources(images, reading)
    tried = settings_of(vary, base, points, len(sources) * seeds)
    if truth:
        _require_truth(truth, [origin for _, origin in sources.values()])
    folder = Path(output).resolve() if output else None
    if folder:
        prepare_folder(folder / RUNS)
    order = sorted(range(len(tried)), key=lambda k: _workspace_values(tried[k], base))
    plan = [(k, s) for k in order for s in range(seed, seed + seeds)]
    runs = (
        Run(subject, base, tried[k], s, folder)
        for subject in _subjects(sources, reading, evidence, truth)
        for k, s in plan
    )
    rows = _carry_out(runs, len(sources) * len(plan), Workers(jobs, scheduler))
    table = _table(list(sources), plan, tried, rows, base, scored=bool(truth))
    if folder:
        from mpp.study.sweep_outputs import write_sweep

        write_sweep(folder, table, base, tried)
    return table


def _sources(
    images: Source | Sequence[Source], reading: dict[str, Any]
) -> dict[str, tuple[Source, Origin]]:
    """Each plane under its stem. Every file is opened now, so that a bad one costs no work."""
    given = [images] if isinstance(images, str | Path | np.ndarray) else list(images)
    arrays = [image for image in given if isinstance(image, np.ndarray)]
    paths = [image for image in given if not isinstance(image, np.ndarray)]
    named = [(Path(f"array{k}"), array) for k, array in enumerate(arrays, 1)]
    files = find_inputs(paths, filter(None, [_path(reading.get("mask"))])) if paths else []
    planes = {
        Plane(absolute(name), image.plane, image.planes): (source, Origin.of(image))
        for name, source in [*named, *zip(files, files, strict=True)]
        for image in open_planes(source, **reading)
    }
    return {stem: planes[plane] for plane, stem in assign_stems(list(planes), {}).items()}


def _path(source: Any) -> Path | None:
    return Path(source) if isinstance(source, str | Path) else None


def _require_truth(truth: str | Path, origins: list[Origin]) -> None:
    for origin, file in zip(origins, truth_files(truth, origins), strict=True):
        if file is None:
            raise InputError(missing_truth(truth, origin))


def _subjects(
    sources: dict[str, tuple[Source, Origin]],
    reading: dict[str, Any],
    evidence: Source | None,
    truth: str | Path | None,
) -> Iterator[Subject]:
    """One by one, since an open image may hold its pixels."""
    files = {(origin.folder, origin.name, origin.checksum) for _, origin in sources.values()}
    shared = len(files) > 1 and not Path(truth or "").is_dir()
    for stem, (source, origin) in sources.items():
        image = open_image(source, plane=origin.plane, **reading)
        subject = Subject(stem, image, None if evidence is None else open_evidence(evidence, image))
        if truth:
            subject = replace(subject, truth=read_truth(truth, _empty(image), shared=shared))
        yield subject


def _empty(image: Image) -> Result:
    return Result.found(image, Objects(np.empty((0, 6)), (ELLIPSE,)), np.empty(0))


def _workspace_values(setting: Setting, model: Model) -> str:
    """Sorted by this, the runs that can share their maps come one after another."""
    tables = {key: full_key(model, key).partition(".")[0] for key in setting}
    return repr([value for key, value in setting.items() if tables[key] in WORKSPACE_KEYS])


def _carry_out(runs: Iterable[Run], total: int, workers: Workers) -> list[dict[str, Any]]:
    hidden = not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty())
    try:
        with workers:
            rows = workers.map(Run.row, runs)
            done = list(tqdm(rows, total=total, unit="run", leave=False, disable=hidden))
    finally:
        forget_workspaces()
    for error, times in Counter(row["error"] for row in done if "error" in row).most_common(5):
        log.error(f"{times:,} of {total:,} runs failed. {error}")
    return done


def _table(
    stems: list[str],
    plan: list[tuple[int, int]],
    tried: list[Setting],
    rows: list[dict[str, Any]],
    model: Model,
    scored: bool,
) -> pandas.DataFrame:
    """The keys that were varied stand between "setting" and "seed", in full if a name is taken."""
    outcome = [*OUTCOME, *(SCORES if scored else ()), "result", "error"]
    taken = {"image", "setting", "seed", *outcome}
    names = [full_key(model, key) if key in taken else key for key in tried[0]]
    places = [(stem, k + 1, *tried[k].values(), seed) for stem in stems for k, seed in plan]
    table = pandas.DataFrame(places, columns=["image", "setting", *names, "seed"])
    table = table.join(pandas.DataFrame(rows, columns=outcome))
    order = np.lexsort((table["seed"], table["setting"], np.repeat(range(len(stems)), len(plan))))
    return table.iloc[order].reset_index(drop=True)
