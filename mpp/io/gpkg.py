"""GeoPackage, in the image's coordinate system, or in QuPath's pixels if it has none."""

import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyogrio
import shapely

from mpp.io.atomic import atomic
from mpp.io.scale import EDGE, Scale
from mpp.io.tables import Columns

warnings.filterwarnings("ignore", message="'crs' was not provided")


def write_gpkg(path: Path, polygons: Iterable[np.ndarray], columns: Columns, scale: Scale) -> None:
    """One layer, `objects`, with a feature for each row of `columns`. Polygons come in batches."""
    wkb, multi = [], False
    for batch in polygons:
        placed = shapely.transform(batch, scale.to_map if scale.crs else lambda xy: xy + EDGE)
        multi |= shapely.GeometryType.MULTIPOLYGON in shapely.get_type_id(batch)
        wkb += shapely.to_wkb(placed).tolist()
    # The format demands a date. A fixed one keeps the bytes the same from run to run.
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": "2000-01-01T00:00:00.000Z"})
    # Built in memory: SQLite's locks fail on network drives, and GDAL can miss a full disk.
    package = io.BytesIO()
    pyogrio.raw.write(
        package,
        np.array(wkb, object),
        list(columns.values()),
        list(columns),
        layer="objects",
        driver="GPKG",
        geometry_type="MultiPolygon" if multi else "Polygon",
        promote_to_multi=multi,
        crs=scale.crs,
    )
    with atomic(path) as draft:
        draft.write_bytes(package.getbuffer())
