"""True objects as rows of a table: points or upright boxes."""

from pathlib import Path, PureWindowsPath

import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.io.companions import stems
from mpp.io.planes import lies_on
from mpp.io.scale import EDGE
from mpp.io.tables import Table, read_csv
from mpp.io.vectors import from_map
from mpp.result.origin import Origin
from mpp.study.scoring.truth_fiji import fiji_pixels, fiji_places, is_from_fiji
from mpp.study.scoring.truth_files import check_sharing

BOX = ("xmin", "ymin", "xmax", "ymax")
POINT, MAP_POINT, GLOBE_POINT = ("x", "y"), ("map_x", "map_y"), ("longitude", "latitude")
MASS_CENTRE = ("xm", "ym")
IMAGE_COLUMNS = ("image", "image_path", "filename", "file")
EXTENTS = (("width", "height"), ("w", "h"), ("x2", "y2"))
CENTRED = ("shape", "bx")  # In our tables and in Fiji's, x and y are known to be centres.


def read_table(file: Path, origin: Origin, shared: bool) -> tuple[np.ndarray, bool]:
    """The geometries of this image's rows, and whether they are boxes."""
    layouts = (BOX, POINT, MAP_POINT, GLOBE_POINT, MASS_CENTRE)
    table = read_csv(file, *layouts)
    names = next(names for names in layouts if all(name in table for name in names))
    if names == POINT:
        _refuse_unclear_boxes(table)
    numbers = np.column_stack([table.numbers(name) for name in names])
    rows = table.numbers("plane") == origin.plane if "plane" in table else np.ones(len(table), bool)
    if names in (POINT, MASS_CENTRE) and is_from_fiji(table) and not origin.scale.transform:
        numbers = fiji_pixels(table, numbers, origin)
        rows &= lies_on(fiji_places(table), origin)
    if column := next((name for name in IMAGE_COLUMNS if name in table), None):
        rows &= _rows_of(table, column, origin, shared)
    drawn = shapely.box(*numbers[rows].T) if names == BOX else shapely.points(numbers[rows])
    if names in (MAP_POINT, GLOBE_POINT) or _only_fits_the_map(drawn, origin):
        return _from_map(drawn, names, origin), names == BOX
    check_sharing(file, shared and not column)
    return shapely.transform(drawn, lambda xy: xy - EDGE * (names == BOX)), names == BOX


def _refuse_unclear_boxes(table: Table) -> None:
    for first, second in EXTENTS:
        if first in table and second in table and not any(name in table for name in CENTRED):
            raise InputError(
                f"{table.path.name} has the columns x,y,{first},{second}, so x,y may be corners or "
                f"centres. Give boxes as {','.join(BOX)}, or remove {first} to give points."
            )


def _only_fits_the_map(drawn: np.ndarray, origin: Origin) -> bool:
    """A GIS calls its map coordinates x and y too."""
    frame = shapely.box(*origin.window)
    return bool(origin.scale.transform) and not shapely.intersects(drawn, frame).any()


def _rows_of(table: Table, column: str, origin: Origin, shared: bool) -> np.ndarray:
    """Which rows name the image, with or without its folder and suffix."""
    ours, cells = stems(origin.name), table[column]
    named = {cell: cell.lower() in ours or bool(stems(cell) & ours) for cell in set(cells)}
    if cells and not shared and not any(named.values()):
        raise InputError(
            f"No row of {table.path.name} is about {origin.name}: the first names {cells[0]!r}. "
            f"Correct or remove the column {column}."
        )
    rows = np.array([named[cell] for cell in cells], bool)
    folders = table["folder"] if "folder" in table else map(_folder_of, cells)
    return rows & _in_folder(np.array([name.lower() for name in folders], str), rows, origin, table)


def _folder_of(cell: str) -> str:
    return PureWindowsPath(cell).parent.name  # It splits at either kind of slash.


def _in_folder(folders: np.ndarray, rows: np.ndarray, origin: Origin, table: Table) -> np.ndarray:
    """Folders tell namesakes apart, unless the images have been moved since they were labelled."""
    ours = origin.folder.lower()
    if ours and ours in folders:
        return np.isin(folders, (ours, ""))
    if len(others := sorted(set(folders[rows]) - {""})) > 1:
        raise InputError(
            f"{table.path.name} has rows for {origin.name} in {' and in '.join(others)}, but the "
            f"image lay in {origin.folder}. Correct the folders, or remove the other rows."
        )
    return rows


def _from_map(drawn: np.ndarray, names: tuple[str, ...], origin: Origin) -> np.ndarray:
    scale = origin.scale
    if not (scale.crs if names == GLOBE_POINT else scale.transform):
        raise InputError(
            f"The truth has {' and '.join(names)}, but {origin.name} is not georeferenced. "
            "Give pixels in the columns x and y."
        )
    crs = "EPSG:4326" if names == GLOBE_POINT else None
    return from_map(drawn, crs, scale, shapely.box(*origin.window))
