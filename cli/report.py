"""What `detect` and `simulate` print while they run."""

import json
import logging
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import click

log = logging.getLogger("mpp")


class Report:
    """A progress bar if there is a terminal, and a line for each of `total` results."""

    def __init__(self, total: int, as_json: bool) -> None:
        from tqdm import tqdm

        layout = "{percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
        hidden = not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty())
        self._bar = tqdm(total=total, bar_format=layout, leave=False, disable=hidden, smoothing=0)
        self._as_json = as_json
        self._done: list[dict[str, Any]] = []
        self._failed = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def progress(self, share: float) -> None:
        """`share` of the current result is done."""
        self._bar.update(min(len(self._done) + share, self._bar.total) - self._bar.n)

    def follow(self, outcomes: Iterable[tuple[str, dict[str, Any]]], folder: Path) -> None:
        """Tell of each outcome, and end the command with status 1 if any failed."""
        for stem, facts in outcomes:
            if self._as_json:
                with self._bar.external_write_mode():
                    click.echo(json.dumps(facts))
            if "error" in facts:
                self._failed += 1
                log.error("Error: %s", facts["error"])
            else:
                self._done.append(facts)
                log.info("%s: %s", stem, _described(facts))
            self.progress(0)
        self._conclude(folder)

    def _conclude(self, folder: Path) -> None:
        if len(self._done) > 1 and (options := _fixed_estimates(self._done)):
            log.info("Each image had its own estimates. To compare them, fix these: %s", options)
        if self._done:
            log.info("The outputs are in %s", folder)
        if self._failed and self._failed + len(self._done) > 1:
            log.error("%d of %d failed.", self._failed, self._failed + len(self._done))
        if self._failed:
            click.get_current_context().exit(1)


def _described(facts: dict[str, Any]) -> str:
    count = f"{facts['count']:,} object{'' if facts['count'] == 1 else 's'}"
    if "count_low" in facts:
        count += " (90 % interval {count_low:,} to {count_high:,})".format(**facts)
    notes = ["finished earlier"] if facts["skipped"] else []
    if "estimated" not in facts:  # A simulation.
        return f"{count}, energy {facts['energy']:.6g}"
    if facts["estimated"] and facts["diameter"] is None and not facts["count"]:
        notes.append("nothing stands out from the noise")
    elif facts["estimated"]:
        words = {"diameter": f"diameter {facts['diameter']} px", "polarity": facts["polarity"]}
        notes.append(f"estimated: {', '.join(words[key] for key in sorted(facts['estimated']))}")
    return "; ".join([count, *notes, facts["scale"]])


def _fixed_estimates(done: list[dict[str, Any]]) -> str:
    """The options that give every image the batch's usual estimates."""
    from mpp.io.units import METRES

    sized, sided = (
        [facts for facts in done if key in facts.get("estimated", ()) and facts["count"]]
        for key in ("diameter", "polarity")
    )
    options = []
    if sized:
        unit = sized[0]["unit"] if all(facts["unit"] in METRES for facts in sized) else ""
        sizes = [facts["diameter"] * (facts["pixel_size"] if unit else 1) for facts in sized]
        options.append(f"--diameter {statistics.median(sizes):.4g}{unit}")
    if sided:
        options.append(f"--polarity {statistics.mode(facts['polarity'] for facts in sided)}")
    return " ".join(options)
