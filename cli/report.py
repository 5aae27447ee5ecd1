"""What `detect` and `simulate` print while they run."""

import json
import logging
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import click

from mpp.core.words import counted

NAMES_SHOWN = 5

log = logging.getLogger("mpp")


class Report:
    """A progress bar if there is a terminal, and a line for each of `total` results."""

    def __init__(self, total: int, as_json: bool) -> None:
        from tqdm import tqdm

        layout = "{percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
        hidden = not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty())
        self._bar = tqdm(total=total, bar_format=layout, leave=False, disable=hidden, smoothing=0)
        self._as_json = as_json
        self.stems: list[str] = []
        self._doubtful: list[str] = []
        self._failed = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def progress(self, share: float) -> None:
        """`share` of the current result is done."""
        self._bar.update(min(len(self.stems) + share, self._bar.total) - self._bar.n)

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
                self.stems.append(stem)
                self._doubtful += [stem] if facts.get("doubtful") else []
                log.info("%s: %s", stem, _described(facts))
            self.progress(0)
        self._conclude(folder)

    def _conclude(self, folder: Path) -> None:
        if doubtful := self._doubtful:
            more = f" and {len(doubtful) - NAMES_SHOWN:,} more" * (len(doubtful) > NAMES_SHOWN)
            log.warning(
                f"Warning: the count is doubtful for {', '.join(doubtful[:NAMES_SHOWN])}{more}. "
                f"Check and correct it with: mpp review {shlex.quote(str(folder))}"
            )
        if self.stems:
            log.info("The outputs are in %s", folder)
        if self._failed and self._failed + len(self.stems) > 1:
            log.error("%d of %d failed.", self._failed, self._failed + len(self.stems))
        if self._failed:
            click.get_current_context().exit(1)


def _described(facts: dict[str, Any]) -> str:
    count = counted(facts["count"])
    if "count_low" in facts:
        count += " (90 % interval {count_low:,} to {count_high:,})".format(**facts)
    if facts.get("excluded"):
        count += f", and {facts['excluded']:,} that mpp measure excludes"
    notes = ["finished earlier"] if facts["skipped"] else []
    if "estimated" not in facts:  # A simulation.
        return f"{count}, energy {facts['energy']:.6g}"
    notes += ["doubtful"] if facts["doubtful"] else []
    if facts["estimated"] and facts["diameter"] is None and not facts["count"]:
        notes.append("nothing stands out from the noise")
    elif facts["count"]:
        words = {"diameter": f"diameter {facts['diameter']} px", "polarity": facts["polarity"]}
        shown = [words[key] for key in sorted(facts["estimated"]) if facts[key]]
        notes += [f"estimated: {', '.join(shown)}"] if shown else []
    return "; ".join([count, *notes, facts["scale"]])
