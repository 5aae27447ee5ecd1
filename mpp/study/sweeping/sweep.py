"""`mpp.sweep`: run a model over many settings, images and seeds."""

import logging
import operator
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from tqdm import tqdm

from mpp.core.errors import InputError
from mpp.core.workers import Workers
from mpp.io.image import Source
from mpp.model.model import Model
from mpp.model.model_file import ModelLike, choose_model, full_key
from mpp.runs.folder import Folder
from mpp.runs.job import workers_for
from mpp.study.sweeping.images import Subjects
from mpp.study.sweeping.runs import RUNS, SCORES, SIMULATION, SUMMARY, Trial, forget_maps
from mpp.study.sweeping.settings import Setting, settings_of

OUTCOME = ("count", "energy", "steps", "seconds", *SUMMARY)
MAPS_KEYS = ("diameter", "polarity", "image", "sizes")
MOST_ERRORS = 5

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
    evidence_channel: str | None = None,
    output: str | Path | None = None,
    formats: str | Iterable[str] = "png",
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> pandas.DataFrame:
    """Detect at every setting, and return a row for each image, setting and seed.

    images    arrays, files or folders; with [], the model is simulated in its own window
    vary      for each entry of the model, a list of values or text as for --vary: "100:300:5"
    settings  entries that are the same in every run: {"diameter": 24}
    points    spread so many settings over the ranges, instead of a grid
    seeds     how many runs each setting gets, with seeds from `seed` up
    truth     scores each run, as for `evaluate`
    output    a folder for the table, figures, results and best.toml; finished runs there are reused
    formats   of its figures: any of png, svg and pdf

    The other arguments are those of `detect`. A run that fails has its reason under "error".
    """
    base = choose_model(model, preset, settings or {}, evidence=evidence is not None)
    files, subjects = None, None
    if output:
        from mpp.study.sweeping.outputs import SweepFiles

        files = SweepFiles(Path(output), formats)
    if isinstance(images, Source) or len(images):
        own = files.paths if files else ()
        subjects = Subjects(images, reading, evidence, evidence_channel, truth, own)
    elif base.window is None or reading or truth or evidence is not None:
        raise InputError("There is no image to sweep. Only a simulation's model does without one.")
    stems = subjects.stems if subjects else [SIMULATION]
    tried = settings_of(vary, base, points, len(stems) * seeds)
    if files:
        files.prepare(stems, scored=bool(truth))
    folder = Folder(Path(output, RUNS).resolve()) if output else None
    order = sorted(range(len(tried)), key=lambda k: _maps_values(tried[k], base))
    plan = [(k, s) for k in order for s in range(seed, seed + seeds)]
    runs = (
        partial(Trial(base, subject, s).row, tried[k], folder)
        for subject in subjects or [None]
        for k, s in plan
    )
    rows = _carry_out(runs, len(stems) * len(plan), workers_for(jobs, scheduler))
    table = _table(stems, plan, tried, rows, base, scored=bool(truth))
    if files:
        files.write(table, base, tried)
    return table


def _maps_values(setting: Setting, model: Model) -> str:
    """Sorted by this, the runs that can share their maps come one after another."""
    tables = {key: full_key(model, key).partition(".")[0] for key in setting}
    return repr([value for key, value in setting.items() if tables[key] in MAPS_KEYS])


def _carry_out(runs: Iterable[Any], total: int, workers: Workers) -> list[dict[str, Any]]:
    hidden = not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty())
    try:
        with workers:
            rows = workers.map(operator.call, runs)
            done = list(tqdm(rows, total=total, unit="run", leave=False, disable=hidden))
    finally:
        forget_maps()
    errors = Counter(row["error"] for row in done if "error" in row)
    for error, times in errors.most_common(MOST_ERRORS):
        log.error(f"{times:,} of {total:,} runs failed. {error}")
    if len(errors) > MOST_ERRORS:
        log.error(f"{errors.total():,} runs failed in all. The table has each one's error.")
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
