"""Label images: 0 is background and any other value an object's id."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile

from mpp.io.atomic import atomic
from mpp.io.raster import Box, blocks
from mpp.io.scale import Scale
from mpp.io.units import METRES

PIXELS_PER_STRIP = 1 << 20
GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)
# Labels shrink more than tenfold, so this many still fit a classic TIFF, which ImageJ opens.
BIGTIFF_FROM_PIXELS = 4_000_000_000


def write_labels(
    path: Path,
    labels: Callable[[Box], np.ndarray],
    shape: tuple[int, int],
    scale: Scale,
) -> None:
    """Write the `labels` of each window as one TIFF, in strips, since ImageJ opens no tiles."""
    _write(path, [labels], shape, metadata=None, **_calibration(scale))


def write_label_stack(
    path: Path,
    planes: Sequence[Callable[[Box], np.ndarray]],
    shape: tuple[int, int],
    scale: Scale,
    z_step: float | None,
) -> None:
    """Likewise for each plane. `z_step` is in pixels. ImageJ's format has no 32-bit integers."""
    across, down = np.linalg.norm(scale.matrix, axis=0).tolist()
    unit = scale.unit if scale.unit in METRES else "pixel"
    spacing = {"spacing": z_step * scale.size} if z_step else {}
    _write(
        path,
        planes,
        (len(planes), *shape),
        imagej=planes[0]((0, 0, 1, 1)).dtype == np.uint16,
        resolution=(1 / across, 1 / down),
        metadata={"axes": "ZYX", **spacing, "unit": unit},
    )


def _write(
    path: Path,
    planes: Sequence[Callable[[Box], np.ndarray]],
    shape: tuple[int, ...],
    **options: Any,
) -> None:
    height, width = shape[-2:]
    rows = min(max(PIXELS_PER_STRIP // width, 1), height)

    def strips() -> Iterator[bytes]:
        for labels, box in product(planes, blocks(height, width, rows, width)):
            yield bytes(imagecodecs.deflate_encode(labels(box).tobytes(), level=1))

    with atomic(path) as draft:
        tifffile.imwrite(
            draft,
            strips(),
            shape=shape,
            dtype=planes[0]((0, 0, 1, 1)).dtype,
            photometric="minisblack",
            compression="zlib",
            rowsperstrip=rows,
            bigtiff=math.prod(shape) > BIGTIFF_FROM_PIXELS,
            software="mpp labels",
            **options,
        )


def _calibration(scale: Scale) -> dict[str, Any]:
    """The arguments that give a TIFF this scale."""
    if scale.transform:
        return {"extratags": _geotiff_tags(scale)}
    if scale.unit not in METRES:
        return {}
    per_cm = METRES["cm"] / METRES[scale.unit] / np.diag(scale.matrix)
    return {"resolution": tuple(per_cm.tolist()), "resolutionunit": "CENTIMETER"}


def _geotiff_tags(scale: Scale) -> list[tuple[Any, ...]]:
    """The tags that GDAL gives a one-pixel image with this georeference."""
    import rasterio

    with rasterio.MemoryFile() as memory:
        place = {"crs": scale.crs, "transform": rasterio.Affine(*scale.transform or ())}
        memory.open(driver="GTiff", height=1, width=1, count=1, dtype="uint8", **place).close()
        with tifffile.TiffFile(io.BytesIO(memory.read())) as tiff:
            tags = [tag for tag in tiff.pages.first.tags if tag.code in GEOTIFF_TAGS]
            return [(tag.code, tag.dtype, tag.count, tag.value, True) for tag in tags]
