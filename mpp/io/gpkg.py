"""GeoPackage, in the image's map coordinates, or in QuPath's pixels if it lies on no map."""

import shutil
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from mpp.io.atomic import atomic
from mpp.io.scale import Scale
from mpp.io.tables import Columns

DATE_OPTION, FIXED_DATE = "OGR_CURRENT_DATE", "2000-01-01T00:00:00.000Z"
_ONE_AT_A_TIME = threading.Lock()

warnings.filterwarnings("ignore", message="'crs' was not provided")


def write_gpkg(path: Path, polygons: Iterable[np.ndarray], columns: Columns, scale: Scale) -> None:
    """One layer, `objects`, with a feature for each row of `columns`. Polygons come in batches."""
    wkb, multi = [], False
    for batch in polygons:
        placed = shapely.transform(batch, scale.to_map)
        multi |= shapely.GeometryType.MULTIPOLYGON in shapely.get_type_id(batch)
        wkb += shapely.to_wkb(placed).tolist()
    # Built elsewhere: pyogrio takes a "!" in a path for an archive, and network drives refuse
    # SQLite's locks.
    with atomic(path) as draft, TemporaryDirectory() as scratch, _gdal():
        package = Path(scratch, "objects.gpkg")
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
        # GDAL builds the index last, as it closes the file, and keeps quiet if that fails.
        if not pyogrio.read_info(package)["capabilities"]["fast_spatial_filter"]:
            raise OSError(f"it could not be finished in {gettempdir()}")
        shutil.copyfile(package, draft)


@contextmanager
def _gdal() -> Iterator[None]:
    """Fix the date for equal bytes. It holds for the whole process, so it is put back after."""
    with _ONE_AT_A_TIME:
        before = pyogrio.get_gdal_config_option(DATE_OPTION)
        pyogrio.set_gdal_config_options({DATE_OPTION: FIXED_DATE})
        try:
            yield
        except (DataSourceError, DataLayerError) as error:
            raise OSError(f"it could not be built in {gettempdir()}") from error
        finally:
            pyogrio.set_gdal_config_options({DATE_OPTION: before})
