"""An overlay drawn by Pillow. Matplotlib would take longer to load than the search takes."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont

from mpp.core.words import shortened
from mpp.plot.marks import SKY, VERMILION, Shapes, bar_length, rings
from mpp.plot.picture import Picture

TITLE, FOOT = 28, 24  # Heights, in pixels.
PIXELS_PER_LETTER = 8
FINER = 3  # Lines are drawn so much larger, and shrunk, for smooth edges.
MOST_NAMES = 200
AT_ONCE = 10_000  # Shapes whose rings are made together.


def snapshot(
    picture: Picture,
    layers: Mapping[str, Shapes],
    title: str,
    side: int,
    regions: Sequence[tuple[str, shapely.Geometry]] = (),
    warning: str = "",
    keys: Mapping[str, str] = {},
) -> Image.Image:
    """The picture, about `side` pixels long, with the outlines of each colour in `layers`.

    keys  what some of the colours stand for
    """
    size = (side * np.array([1, picture.aspect]) / max(1, picture.aspect)).round().clip(1)
    (width, height), corner = size.astype(int).tolist(), np.array(picture.window[:2])
    zoom = size / (picture.window[2:] - corner)
    view = Image.new("RGB", (width, height), "white")
    if picture.pixels is not None:
        across, down = (size / zoom / picture.cell).clip(0, picture.pixels.shape[1::-1])
        seen = 0, 0, across, down
        view = Image.fromarray(picture.pixels).resize(view.size, Image.Resampling.BILINEAR, seen)
    borders = np.array([region for _, region in regions], object)
    for colour, shapes in [(SKY, borders), *layers.items()]:
        parts = (rings(shapes[k : k + AT_ONCE])[0] for k in range(0, len(shapes), AT_ONCE))
        lines = [((ring - corner) * zoom).astype(np.float32) for part in parts for ring in part]
        _outline(view, lines, colour, cased=picture.colour)
    for name, region in regions if len(regions) <= MOST_NAMES else ():
        inside = shapely.get_coordinates(shapely.point_on_surface(region))[0]
        place, words = ((inside - corner) * zoom).tolist(), shortened(name, 24)
        ImageDraw.Draw(view).text(
            place, words, SKY, _font(13), "mm", stroke_width=2, stroke_fill="black"
        )

    wide = max(width, side // 2)  # A sliver of an image still needs room for its title.
    below = FOOT + FOOT * bool(keys) + TITLE * bool(warning)
    page = Image.new("RGB", (wide, TITLE + height + below), "white")
    page.paste(view, ((wide - width) // 2, TITLE))
    pen, letters = ImageDraw.Draw(page), wide // PIXELS_PER_LETTER
    pen.text((wide / 2, TITLE / 2), shortened(title, letters), "black", _font(14), "mm")
    pixels, words = bar_length(picture.scale, width / zoom[0] / 4)
    right, middle = wide - 6, TITLE + height + FOOT // 2
    pen.line([right - pixels * zoom[0], middle, right, middle], "black", 3)
    pen.text((right - pixels * zoom[0] - 6, middle), words, "black", _font(12), "rm")
    left = 6.0
    for colour, key in keys.items():
        words = shortened(key, max(letters // len(keys), 8))
        pen.line([left, middle + FOOT, left + 14, middle + FOOT], colour, 4)
        pen.text((left + 18, middle + FOOT), words, "black", _font(12), "lm")
        left += 32 + pen.textlength(words, _font(12))
    if warning:
        pen.rectangle([0, page.height - TITLE, wide, page.height], VERMILION)
        place = wide / 2, page.height - TITLE / 2
        pen.text(place, shortened(warning, wide // 6), "white", _font(12), "mm")
    return page


def _outline(view: Image.Image, lines: list[np.ndarray], colour: str, cased: bool) -> None:
    """Thinner lines for smaller objects. If `cased`, dark edges let them show on any colour."""
    if not lines:
        return
    typical = np.median([np.ptp(line[:, 0]) for line in lines[:: len(lines) // 100 + 1]])
    width = round(FINER * np.clip(typical / 10, 0.6, 1.7))
    for paint, thickness in [("black", width + FINER + 1)] * bool(cased and typical > 6) + [
        (colour, width)
    ]:
        mask = Image.new("L", (FINER * view.width, FINER * view.height))
        pen = ImageDraw.Draw(mask)
        for line in lines:
            corners = (FINER * line).ravel().tolist()
            pen.line(corners + corners[:2], 255, thickness)
        view.paste(paint, mask=mask.reduce(FINER))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, which has more letters than Pillow's own."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
