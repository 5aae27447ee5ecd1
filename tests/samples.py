"""Files and ready-made results for the tests of reading, measuring and writing."""

import numpy as np
import rasterio
import tifffile

from mpp import Result
from mpp.io.image import open_image
from mpp.result.footprints import Merging
from mpp.shapes.objects import CIRCLE, ELLIPSE, RECTANGLE, Objects
from mpp.shapes.table import ObjectTable

FORMS = (ELLIPSE, RECTANGLE, CIRCLE)
UTM = {"crs": "EPSG:32632", "transform": rasterio.Affine(2, 0, 500_000, 0, -2, 5_400_000)}
FEI_TAG = (
    "[Scan]\r\nPixelWidth=5e-9\r\nPixelHeight=5e-9\r\n\r\n[Image]\r\nResolutionY=200\r\n\r\n"
    "[PrivateFei]\r\nDatabarHeight=40\r\n"
)


def geotiff(path, bands, *, tags=None, **profile):
    """Write (height, width) or (bands, height, width); in UTM with 2 m pixels unless told."""
    bands = bands[None] if bands.ndim == 2 else bands
    count, height, width = bands.shape
    size = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(path, "w", **{"driver": "GTiff"} | size | UTM | profile) as file:
        file.update_tags(**tags or {})
        file.write(bands)
    return path


def tiff(path, pixels, **options):
    tifffile.imwrite(path, pixels, **options)
    return path


def result_of(rows, image=None, *, form=ELLIPSE, reading=None, merge_gap=None, **fields):
    """A result with the shapes (x, y, a, b, angle), as if they had been found in `image`."""
    rows = np.reshape(rows, (-1, 5))
    objects = Objects(np.column_stack([rows, np.full(len(rows), FORMS.index(form))]), FORMS)
    image = np.zeros((200, 300), np.uint8) if image is None else image
    shapes = ObjectTable(objects, np.ones(len(rows)), fields.pop("columns", {}))
    return Result.found(
        open_image(image, **reading or {}),
        shapes,
        merging=merge_gap and Merging(merge_gap),
        **fields,
    )


def discs_at(centres, radius=10):
    return [(x, y, radius, radius, 0) for x, y in centres]
