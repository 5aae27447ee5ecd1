"""One image in the report: its numbers, pictures that need no script, and the viewer's data."""

import base64
import gzip
import io
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw

from mpp.app import outlines
from mpp.app.standing import standing
from mpp.core.errors import InputError
from mpp.editing.edits import pool_of
from mpp.figures.overlay_file import data_url, name_of, picture_of
from mpp.plot.marks import bar_length, rings
from mpp.plot.picture import Picture
from mpp.result.methods import methods
from mpp.result.result import Result
from mpp.runs.entries import Entry
from mpp.runs.following import is_current

INK_SIDE = 900
EVERYWHERE = (-np.inf, -np.inf, np.inf, np.inf)


@dataclass
class Card:
    """With an `error` it has nothing else to show, and counts for nothing.

    note      why there is no picture behind the outlines
    estimate  the typical diameter in pixels, if the search had to estimate it
    look      what report.html draws
    """

    name: str
    folder: str
    error: str = ""
    note: str = ""
    summary: dict[str, Any] = field(default_factory=dict)
    table: dict[str, np.ndarray] = field(default_factory=dict)
    standing: dict[str, Any] = field(default_factory=dict)
    unsure: int = 0
    estimate: float | None = None
    request: str | None = None
    methods: str = ""
    look: dict[str, Any] = field(default_factory=dict)


def failed(entry: Entry, error: str) -> Card:
    plane = entry.plane
    name = plane.path.name if plane else entry.stem
    name += f", plane {plane.number}" if plane and plane.total > 1 else ""
    earlier = " Its earlier count is left out." if entry.head else ""
    return Card(name, entry.folder, error + earlier)


def card_of(result: Result, entry: Entry, budget: int) -> Card:
    """The card, whose picture takes at most `budget` bytes."""
    card, image, model = Card(name_of(result), entry.folder), None, result.model
    try:
        image = result.open_image()
    except InputError as error:
        if is_current(entry) is False:
            return failed(entry, str(error))
        card.note = str(error)
    polygons, ids, kinds = outlines.rows_of(result, EVERYWHERE)
    card.summary, card.table, card.methods = result.summary, result.measurements, methods(result)
    card.standing = standing(result.origin, pool_of(result).edits)
    card.unsure, card.request = int((kinds == outlines.UNSURE).sum()), result.run.get("request")
    if "diameter" in result.run.get("estimated", ()):
        card.estimate = model.get("sizes", {}).get("typical") or model.get("diameter")
    picture = picture_of(result, image)
    data = {
        "frame": outlines.frame(result),
        "extent": list(map(float, picture.extent)),
        "outlines": outlines.packed(polygons, ids, kinds),
        "facts": outlines.facts_of(result, EVERYWHERE),
    }
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)
    width = picture.window[2] - picture.window[0]
    bar, words = bar_length(picture.scale, width / 4)
    card.look = {
        "data": base64.b64encode(packed).decode(),
        "picture": None if picture.pixels is None else data_url("jpeg", _jpeg(picture, budget)),
        "ink": data_url("png", _ink(picture, kinds, polygons)),
        "aspect": 1 / picture.aspect,
        "bar": (100 * bar / width, words),
    }
    return card


def _jpeg(picture: Picture, budget: int) -> bytes:
    """The largest version of the picture that fits the budget."""
    assert picture.pixels is not None
    pixels = PIL.Image.fromarray(picture.pixels)
    while True:
        pixels.save(file := io.BytesIO(), "jpeg", quality=80, optimize=True)
        if file.tell() <= budget or max(pixels.size) <= 128:
            return file.getvalue()
        side = 0.95 * max(pixels.size) * np.sqrt(budget / file.tell())
        pixels.thumbnail((side, side))


def _ink(picture: Picture, kinds: np.ndarray, polygons: np.ndarray) -> bytes:
    """The outlines on a clear sheet, in few colours, so that it packs well."""
    size = (INK_SIDE * np.array([1, picture.aspect]) / max(1, picture.aspect)).round().clip(1)
    corner = np.array(picture.window[:2])
    zoom = size / (picture.window[2:] - corner)
    sheet = PIL.Image.new("P", size.astype(int).tolist())
    sheet.putpalette(bytes.fromhex("".join(["000000", *outlines.COLOURS]).replace("#", "")))
    pen, (lines, owners) = PIL.ImageDraw.Draw(sheet), rings(polygons)
    width = 3 if len(lines) < 300 else 2 if len(lines) < 3000 else 1
    for line, kind in zip(lines, kinds[owners].tolist(), strict=True):
        pen.line(((line - corner) * zoom).ravel().tolist(), 1 + kind, width)
    sheet.save(file := io.BytesIO(), "png", transparency=0)
    return file.getvalue()
