"""GeoPackage, in the image's coordinate system, or in QuPath's pixels if it has none."""

import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from mpp.io.atomic import atomic
from mpp.io.scale import EDGE, Scale
from mpp.io.tables import Columns

SETTINGS = {
    "OGR_CURRENT_DATE": "2000-01-01T00:00:00.000Z",  # The same bytes from run to run.
    "OGR_SQLITE_JOURNAL": "MEMORY",  # A killed run leaves no journal.
    "SQLITE_USE_OGR_VFS": "YES",  # No file locks, which network drives refuse.
}
_ONE_AT_A_TIME = threading.Lock()

warnings.filterwarnings("ignore", message="'crs' was not provided")


def write_gpkg(path: Path, polygons: Iterable[np.ndarray], columns: Columns, scale: Scale) -> None:
    """One layer, `objects`, with a feature for each row of `columns`. Polygons come in batches."""
    wkb, multi = [], False
    for batch in polygons:
        placed = shapely.transform(batch, scale.to_map if scale.crs else lambda xy: xy + EDGE)
        multi |= shapely.GeometryType.MULTIPOLYGON in shapely.get_type_id(batch)
        wkb += shapely.to_wkb(placed).tolist()
    with atomic(path) as draft, _gdal():
        pyogrio.raw.write(
            draft,
            np.array(wkb, object),
            list(columns.values()),
            list(columns),
            layer="objects",
            driver="GPKG",
            geometry_type="MultiPolygon" if multi else "Polygon",
            promote_to_multi=multi,
            crs=scale.crs,
        )
        # GDAL builds the index last, as it closes the file, and keeps quiet if that fails.
        if not pyogrio.read_info(draft)["capabilities"]["fast_spatial_filter"]:
            raise OSError("the database could not be finished")


@contextmanager
def _gdal() -> Iterator[None]:
    """GDAL's settings hold for the whole process, so the caller's are put back afterwards."""
    with _ONE_AT_A_TIME:
        before = {name: pyogrio.get_gdal_config_option(name) for name in SETTINGS}
        pyogrio.set_gdal_config_options(SETTINGS)
        try:
            yield
        except (DataSourceError, DataLayerError) as error:
            raise OSError("the database could not be stored") from error
        finally:
            pyogrio.set_gdal_config_options(before)
