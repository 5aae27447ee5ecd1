"""The outcome of a fit, in words and as a commented model file."""

import textwrap
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomlkit
from msgspec.structs import replace

from energies.learned.network import weights_file
from mpp.core.errors import InputError
from mpp.io.atomic import atomic, prepare_folder
from mpp.model.model import Model
from mpp.model.model_file import model_toml, preset_names, preset_path
from mpp.study.fitting.examples import Tally
from mpp.study.fitting.weights import is_scalable

SIGNATURE = "# Written by mpp fit"


@dataclass
class Fit:
    """A calibrated `model`, and the evidence for it.

    improved  whether it has learnt anything; if not, it finds what `start` finds
    before    the starting model on the labels that were held back
    after     each part of those, under a model that was fitted without it
    """

    model: Model
    start: Model
    improved: bool
    before: Tally
    after: Tally
    images: tuple[str, ...]
    seed: int

    def __str__(self) -> str:
        rows = {"starting model": self.before, "fitted, cross-validated": self.after}
        table = [f"{'':23}  true  found missed  false     F1"] + [
            f"{name:23} {t.true:5} {t.found:6} {t.true - t.matched:6} {t.found - t.matched:6} "
            f"{t.f1:6.3f}"
            for name, t in rows.items()
        ]
        return "\n".join([*table, *textwrap.wrap(self._verdict, 96)])

    def save(self, path: str | Path) -> None:
        """Write the model file, and beside it any weights of its own, which `model` then names."""
        check_destination(path := Path(path))
        portable = self.model
        if checksum := portable.network.sha256:
            weights = weights_file(portable.network.weights, checksum).read_bytes()
            beside = path.resolve().with_name(f"{path.stem}-{checksum[:12]}.onnx")
            with atomic(beside) as draft:
                draft.write_bytes(weights)
            self.model, portable = (
                replace(portable, network=replace(portable.network, weights=name))
                for name in (str(beside), beside.name)
            )
        names = ", ".join(map(repr, self.images))
        origin = f"{SIGNATURE} {version('mpp-detect')} with seed {self.seed}, from {names}."
        header = textwrap.wrap(origin, 98, subsequent_indent="# ", break_on_hyphens=False)
        header += ["#", *(f"# {line}" for line in str(self).splitlines())]
        document: Any = tomlkit.parse(model_toml(portable, path.resolve().parent))
        start = replace(self.start, network=portable.network)
        _note_changes(document, tomlkit.parse(model_toml(start, path.resolve().parent)))
        for name, meaning in _meanings(self.start).items():
            item = document["parameters"].item(name)
            item.comment("; ".join(filter(None, [item.trivia.comment, meaning])))
        with atomic(path) as draft:
            text = "\n".join([*header, "", tomlkit.dumps(document)])
            draft.write_text(text, encoding="utf-8")

    @property
    def _verdict(self) -> str:
        if not self.improved:
            calibrated = self.model.confidence != self.start.confidence
            verdict = "That is no clear gain, so the model finds what it found before."
            return verdict + " Only its [confidence] is fitted." * calibrated
        if self.model.network.sha256 != self.start.network.sha256:
            return "The network has learnt the look of these objects."
        verdict = "The model is fitted on all the labels."
        if is_scalable(self.model) and self.model.parameters != self.start.parameters:
            verdict += " An object's score is its log-odds."
        return verdict


def check_destination(path: Path) -> None:
    """Only an earlier fit is replaced: never an image, labels or a model written by hand."""
    prepare_folder(path.parent)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'model.toml'}.")
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(SIGNATURE)) != SIGNATURE.encode():
                raise InputError(f"{path} exists and is not from mpp fit. Choose another name.")


def _meanings(model: Model) -> dict[str, str]:
    """The comments on the parameters in the preset that has this energy, if one has."""
    for name in preset_names():
        preset: Any = tomlkit.parse(preset_path(name).read_bytes())
        if preset["unary"] == model.unary:
            table = preset["parameters"]
            comments = {
                key: table.item(key).trivia.comment for key in table if key in model.parameters
            }
            return {key: comment.lstrip("# ") for key, comment in comments.items() if comment}
    return {}


def _note_changes(table: Any, before: dict[str, Any]) -> None:
    for key, item in table.items():
        if isinstance(item, dict):
            _note_changes(item, before[key])
        elif item != before.get(key):
            was = key in before and tomlkit.item(before[key]).as_string()
            item.comment(f"was {was}" if was else "fitted")
