"""One HTML page for a batch, which needs no other file and no network."""

import base64
import gzip
import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import msgspec
import numpy as np
import PIL.Image
from matplotlib.figure import Figure

from mpp.core.words import number
from mpp.plot.marks import Shapes, bar_length, rings
from mpp.plot.picture import Picture
from mpp.shapes.objects import Objects


def page(
    title: str, rows: Sequence[Mapping[str, Any]], charts: Iterable[Figure], cards: Iterable[str]
) -> str:
    """The page. `rows` has a summary for each of the `cards`, with its name first."""
    folder = files("mpp.plot")
    return Template((folder / "report.html").read_text(encoding="utf-8")).substitute(
        title=escape(title),
        charts="".join(image_tag(chart, "svg") for chart in charts),
        summary=_summary(rows),
        cards="".join(cards),
        script=(folder / "report.js").read_text(encoding="utf-8"),
    )


def card(
    title: str, picture: Picture, shapes: Shapes, facts: Mapping[str, np.ndarray], budget: int
) -> str:
    """A zoomable overlay that shows `facts` on hover. Its picture takes at most `budget` bytes."""
    view = {
        "window": list(map(float, picture.window)),
        "extent": list(map(float, picture.extent)),
        "pixelAspect": float(picture.pixel_aspect),
        "cased": picture.colour,
        "ruler": _ruler(picture),
        "facts": {name: list(map(number, values.tolist())) for name, values in facts.items()},
        **_geometry(shapes),
    }
    packed = base64.b64encode(gzip.compress(msgspec.json.encode(view), 6, mtime=0)).decode()
    source = "" if picture.pixels is None else _data_url("jpeg", _jpeg(picture.pixels, budget))
    return (
        f'<figure data-view="{packed}" data-picture="{source}">'
        f"<figcaption>{escape(title)}</figcaption><canvas tabindex=0></canvas></figure>\n"
    )


def image_tag(figure: Figure, form: str) -> str:
    """A figure as an <img> that holds its own data, "png" or "svg"."""
    file = io.BytesIO()
    figure.savefig(file, format=form)
    source = _data_url(form.replace("svg", "svg+xml"), file.getvalue())
    return f'<img alt="{escape(str(figure.get_label()))}" src="{source}">'


def _summary(rows: Sequence[Mapping[str, Any]]) -> str:
    header = list(dict.fromkeys(name for row in rows for name in row))
    lines = ["<thead><tr>", *(f"<th>{escape(name)}" for name in header), "<tbody>"]
    for row in rows:
        lines += ["<tr>", *(f"<td>{escape(number(row.get(name, '')))}" for name in header)]
    return "".join(lines)


def _geometry(shapes: Shapes) -> dict[str, list[Any]]:
    """Each shape as one of some SVG paths and the affine map that places it, to save room."""
    if isinstance(shapes, Objects):
        paths = [_path(form.polygon(64)) for form in shapes.forms]
        maps = np.hstack([shapes.axes.swapaxes(1, 2).reshape(-1, 4), shapes.rows[:, :2]])
        decimals = 2 - int(np.floor(np.log10(np.median(shapes.radius)))) if len(shapes) else 0
        return {
            "paths": paths,
            "kinds": shapes.kind.tolist(),
            "maps": maps.round(decimals).tolist(),
        }
    paths = [""] * len(shapes)
    for ring, owner in zip(*rings(shapes), strict=True):
        paths[owner] += _path(ring.round(1))
    return {
        "paths": paths,
        "kinds": list(range(len(paths))),
        "maps": [[1, 0, 0, 1, 0, 0]] * len(paths),
    }


def _path(ring: np.ndarray) -> str:
    return f"M{' '.join(map(str, ring.round(3).ravel().tolist()))}Z"


def _ruler(picture: Picture) -> list[tuple[float, str]]:
    """Scale bars for ever closer zooms: their lengths in pixels, and their labels."""
    left, _, right, _ = picture.window
    return list(
        dict.fromkeys(bar_length(picture.scale, (right - left) / 1.9**k) for k in range(24))
    )


def _jpeg(pixels: np.ndarray, budget: int) -> bytes:
    """The largest version of the picture that fits the budget."""
    picture = PIL.Image.fromarray(pixels)
    while True:
        file = io.BytesIO()
        picture.save(file, "jpeg", quality=80, optimize=True)
        if file.tell() <= budget or max(picture.size) <= 128:
            return file.getvalue()
        side = 0.95 * max(picture.size) * np.sqrt(budget / file.tell())
        picture.thumbnail((side, side))


def _data_url(form: str, data: bytes) -> str:
    return f"data:image/{form};base64,{base64.b64encode(data).decode()}"
