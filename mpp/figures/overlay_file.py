"""A result's picture and outlines, and the overlay that is written beside its table."""

import base64
import logging
from pathlib import Path

import numpy as np
import PIL.Image

from mpp.core.errors import InputError
from mpp.core.words import counted
from mpp.io.atomic import atomic
from mpp.io.image import Image
from mpp.plot.marks import BLUE, GREEN, ORANGE, PURPLE, SKY, VERMILION, YELLOW, Shapes
from mpp.plot.picture import Picture
from mpp.plot.snapshot import snapshot
from mpp.result.result import Result

SMALLEST_SIDE, LARGEST_SIDE = 720, 2000
CLASS_COLOURS = (GREEN, SKY, YELLOW, VERMILION, BLUE)
DOUBT = "Doubtful: the model is unsure of this image. Correct and teach it with mpp review."


def picture_of(result: Result, image: Image | None, max_side: int = LARGEST_SIDE) -> Picture:
    if image is None:
        return Picture(result.origin.window, result.origin.scale)
    return Picture.of(image, result.shapes.objects.rows[:, :2], max_side)


def image_if_any(result: Result) -> Image | None:
    """The image as it was searched. Outlines are worth showing even when it has gone."""
    try:
        return result.open_image()
    except InputError as error:
        logging.getLogger("mpp").warning(f"Showing outlines alone. {error}")
        return None


def shapes_of(result: Result) -> Shapes:
    """What each row of the table outlines."""
    if result.merging is None and not result.shapes.traced.any():
        shapes = result.objects[np.argsort(result.ids)]
        return shapes[result.kept] if result.choices.filters else shapes
    return result.geometries()


def name_of(result: Result) -> str:
    origin = result.origin
    return f"{origin.name}, plane {origin.plane}" if origin.planes > 1 else origin.name


def title_of(result: Result) -> str:
    return f"{name_of(result)}: {counted(len(result))}"


def overlay_of(result: Result, image: Image | None, side: int) -> PIL.Image.Image:
    regions, layers = result.origin.regions(), _layers(result)
    return snapshot(
        picture_of(result, image),
        {colour: shapes for colour, (_, shapes) in layers.items()},
        title_of(result),
        side,
        list(zip(regions.names, regions.polygons, strict=True)) if regions else (),
        DOUBT if result.doubtful else "",
        {c: f"{name} {len(own):,}" for c, (name, own) in layers.items()} if len(layers) > 1 else {},
    )


def _layers(result: Result) -> dict[str, tuple[str, Shapes]]:
    """By colour: what is excluded, what is of no class, and what is first of each class."""
    shapes, rest, classes = shapes_of(result), np.ones(len(result), bool), {}
    for colour, name in zip(CLASS_COLOURS, result.choices.classes, strict=False):
        classes[colour] = name, shapes[rest & result.measurements[name]]
        rest &= ~result.measurements[name]
    excluded = (
        {PURPLE: ("excluded", shapes_of(result.excluded()))} if result.choices.filters else {}
    )
    return excluded | {ORANGE: ("other" if classes else "kept", shapes[rest])} | classes


def write_overlay(result: Result, path: Path) -> None:
    side = int(np.clip(max(result.origin.height, result.origin.width), SMALLEST_SIDE, LARGEST_SIDE))
    overlay = overlay_of(result, result.open_image(), side)
    with atomic(path) as draft:
        overlay.save(draft, "png", compress_level=1)  # Noise hardly packs, however long one tries.


def data_url(form: str, data: bytes) -> str:
    return f"data:image/{form};base64,{base64.b64encode(data).decode()}"
