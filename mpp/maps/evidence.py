"""Maps of probabilities, from ilastik or a network, that are searched instead of their image."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mpp.core.errors import InputError
from mpp.io.image import Image, Source, open_image
from mpp.io.raster import blocks
from mpp.io.readers import list_images
from mpp.maps.resample import Levels

ROUNDING = 0.01


def open_evidence(source: Source | Image, image: Image, channel: str | None = None) -> Image:
    """The map for `image`: an array, a file, or the file named after it in a folder."""
    if isinstance(source, str | Path) and Path(source).is_dir():
        source = _named_after(image, Path(source))
    evidence = open_image(source, plane=image.plane if image.planes > 1 else None, channel=channel)
    if (evidence.height, evidence.width) != (image.height, image.width):
        raise InputError(
            f"The evidence {evidence.name} is {evidence.width} x {evidence.height} px and "
            f"{image.name} is {image.width} x {image.height}. Give a map of the same size."
        )
    if len(evidence.channels) > 1:
        raise InputError(
            f"The evidence {evidence.name} has {len(evidence.channels)} channels, one for each "
            "class. Say which holds the objects with --evidence-channel, counting from 1."
        )
    return evidence


def refuse_sharing(source: Path, images: Sequence[Path]) -> None:
    """A map belongs to one image."""
    owners: dict[str, Path] = {}
    for image in images:
        other = owners.setdefault(image.stem.casefold() if source.is_dir() else "", image)
        if other != image:
            raise InputError(
                f"{other} and {image} would get the same evidence. Give a folder with a map "
                "named after each image, and search images of equal names one folder at a time."
            )


def identity(evidence: Image | None) -> dict[str, str | None] | None:
    """What a result keeps of its map, to know it again."""
    return {"checksum": evidence.checksum, "channel": evidence.channel} if evidence else None


def evidence_levels(evidence: Image) -> Levels:
    """Probabilities come as floats from 0 to 1, as a mask of 0 and 1, or in 8 or 16 bits."""
    low = high = 0.0
    ramps = steps = 0
    values: set[int] = set()
    for box in blocks(evidence.height, evidence.width, 2048, 2048):
        bands, _ = evidence.read(box)
        low, high = min(low, float(bands.min())), max(high, float(bands.max()))
        if bands.dtype.kind in "iu":
            changes = bands[0, :, 1:] != bands[0, :, :-1]
            ramps, steps = ramps + (changes[:, 1:] & changes[:, :-1]).sum(), steps + changes.sum()
            values |= {int(bands.max()), *np.unique(bands[0, :, 1:][changes]).tolist()}
    if 1 < high <= 2 * len(values) and ramps <= steps / 5:  # Flat regions, numbered one by one.
        raise InputError(
            f"The evidence {evidence.name} is a map of classes, from {low:g} to {high:g}. "
            "Export probabilities, or a mask with 1 on the objects and 0 elsewhere."
        )
    for certain in (1,) if bands.dtype.kind == "f" else (1, 255, 65535):
        if low >= -ROUNDING and high <= certain + ROUNDING:
            return Levels(0.0, certain)
    raise InputError(
        f"The evidence {evidence.name} runs from {low:g} to {high:g}. "
        "Give probabilities from 0 to 1; logits need a sigmoid first."
    )


def _named_after(image: Image, folder: Path) -> Path:
    """The map with the image's stem, or failing that with an ending as in STEM_Probabilities."""
    stem = Path(image.name).stem
    others = [path for path in list_images(folder) if path.resolve() != image.path]
    pattern = re.compile(rf"{re.escape(stem)}[_. -]\D*", re.IGNORECASE)
    maps = [path for path in others if path.stem == stem]
    maps = maps or [path for path in others if pattern.fullmatch(path.stem)]
    if len(maps) != 1:
        raise InputError(
            f"{folder} holds {len(maps)} maps for {image.name}. "
            f"Keep one, named like {stem}.tif or {stem}_Probabilities.tif."
        )
    return maps[0]
