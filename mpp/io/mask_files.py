"""The mask of each plane of an image: from a file, an array, or a folder with one per image."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from mpp.core.errors import InputError
from mpp.io.companions import MASK_MARKS, ByStem, files_by_stem, named_after, stems
from mpp.io.label_images import as_regions, check_palette
from mpp.io.masks import POLYGON_SUFFIXES, Mask, RasterMask, Regions
from mpp.io.planes import Located, lies_on
from mpp.io.raster import Raster, checksum
from mpp.io.readers import IMAGE_SUFFIXES, existing_file, is_folder, open_series


class Plane(Located, Protocol):
    @property
    def raster(self) -> Raster: ...


def open_masks(
    source: str | Path | np.ndarray | Mask, planes: Sequence[Plane], names: Sequence[Path]
) -> list[Mask]:
    """The mask laid over each of the planes of a file. In a folder, it goes by one of `names`."""
    if isinstance(source, Mask):
        return [source] * len(planes)
    if isinstance(source, str | Path):
        if is_folder(Path(source)):
            source = _required_mask(Path(source), names)
        if Path(source).suffix.lower() in POLYGON_SUFFIXES:
            return _drawn(existing_file(source), planes)
    layers = [
        (raster, k) for raster in open_series(source, stored=True) for k in range(raster.planes)
    ]
    if len(layers) not in (1, planes[0].planes):
        raise InputError(
            f"The mask {layers[0][0].name} has {len(layers)} planes. Give one with a single "
            f"plane, or with one for each plane of {planes[0].raster.name}."
        )
    painted = lru_cache(maxsize=1)(_painted)
    return [painted(*layers[p.plane - 1 if len(layers) > 1 else 0], p.raster) for p in planes]


def mask_in(folder: Path, image: Path) -> Path | None:
    """The file named after the image. A subfolder named like the image's own is searched first."""

    def fits(file: Path) -> bool:
        """Beside the image, a picture of the same stem is another image."""
        namesake = file.suffix.lower() in IMAGE_SUFFIXES and stems(file.name) & stems(image.name)
        return not (namesake and file.parent.resolve() == image.parent.resolve())

    for place in filter(Path.is_dir, (folder / image.parent.resolve().name, folder)):
        files = _listing(place.resolve(), place.stat().st_mtime_ns)
        if found := named_after(image.name, files, MASK_MARKS, fits, "mask"):
            return found
    return None


@lru_cache(maxsize=16)
def _listing(folder: Path, modified: int) -> ByStem:
    return files_by_stem(folder, IMAGE_SUFFIXES | POLYGON_SUFFIXES)


def _required_mask(folder: Path, names: Sequence[Path]) -> Path:
    if not names:
        raise InputError(f"An array has no name to find in {folder}. Give the mask itself.")
    for path in names:
        if found := mask_in(folder, path):
            return found
    name, stem = names[0].name, names[0].stem
    raise InputError(
        f"{folder} holds no mask for {name}. Name it {stem}_mask.png or {stem}.geojson."
    )


def _drawn(path: Path, planes: Sequence[Plane]) -> list[Mask]:
    import shapely

    from mpp.io.drawings import GEOJSON
    from mpp.io.vectors import Drawing, read_drawing

    @lru_cache(maxsize=1)
    def regions_on(image: Raster) -> Drawing:
        frame = shapely.box(-0.5, -0.5, image.width - 0.5, image.height - 0.5)
        drawing = read_drawing(path, image.scale, frame.bounds).regions()
        drawing = drawing.where(shapely.area(shapely.intersection(drawing.geometries, frame)) > 0)
        if not len(drawing.names):
            raise InputError(
                f"No polygon of the mask {path.name} lies on {image.name}. "
                "Check that it holds areas, and that both have the right coordinate system."
            )
        # Fiji notes the slice that was in view, which says nothing if all its ROIs share it.
        if path.suffix.lower() not in GEOJSON and (drawing.places == drawing.places[0]).all():
            drawing.places[:] = 0
        return drawing

    masks: list[Mask] = []
    digest = checksum(path)
    for plane in planes:
        drawing = regions_on(plane.raster)
        here = drawing.where(lies_on(drawing.places, plane))
        masks.append(Regions(here.names.tolist(), here.geometries, path, digest))
    return masks


def _painted(raster: Raster, plane: int, image: Raster) -> Mask:
    check_palette(raster)
    same_size = (raster.height, raster.width) == (image.height, image.width)
    ours, its = image.scale, raster.scale
    same_grid = same_size and ours.transform == its.transform
    same_grid &= not (ours.crs and its.crs) or ours.crs == its.crs
    onto = ours if ours.transform and its.transform and not same_grid else None
    if not onto and not same_size:
        raise InputError(
            f"The mask {raster.name} is {raster.height} x {raster.width} pixels and {image.name} "
            f"is {image.height} x {image.width}. Give one of that size, or georeference both."
        )
    return as_regions(RasterMask(raster, onto, plane), image.height, image.width)
