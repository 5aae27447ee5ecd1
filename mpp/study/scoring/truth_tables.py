"""True objects as rows of a table: points or upright boxes."""

from pathlib import Path

import numpy as np
import shapely

from energies.errors import InputError
from mpp.detector.results.origin import Origin
from mpp.io.scale import EDGE
from mpp.io.tables import Table, read_csv
from mpp.study.scoring.truth_files import check_sharing, stems

BOX = ("xmin", "ymin", "xmax", "ymax")
POINT, MAP_POINT, GLOBE_POINT = ("x", "y"), ("map_x", "map_y"), ("longitude", "latitude")
IMAGE_COLUMNS = ("image", "image_path", "filename")


def read_table(file: Path, origin: Origin, shared: bool) -> tuple[np.ndarray, bool]:
    """The geometries of this image's rows, and whether they are boxes."""
    layouts = (BOX, POINT, MAP_POINT, GLOBE_POINT)
    table = read_csv(file, *layouts)
    names = next(names for names in layouts if all(name in table for name in names))
    numbers = np.column_stack([table.numbers(name) for name in names])
    if column := next((name for name in IMAGE_COLUMNS if name in table), None):
        numbers = numbers[_rows_of(table, column, origin, shared)]
    else:
        check_sharing(file, shared and names in (BOX, POINT))
    if names == BOX:
        return shapely.box(*(numbers - EDGE).T), True
    return shapely.points(numbers if names == POINT else _from_map(numbers, names, origin)), False


def _rows_of(table: Table, column: str, origin: Origin, shared: bool) -> np.ndarray:
    """Which rows name the image, with or without its folder and suffix."""
    ours, cells = stems(origin.name), table[column]
    named = {cell: cell.lower() in ours or bool(stems(cell) & ours) for cell in set(cells)}
    if cells and not shared and not any(named.values()):
        raise InputError(
            f"No row of {table.path.name} is about {origin.name}: the first names {cells[0]!r}. "
            f"Correct or remove the column {column}."
        )
    return np.array([named[cell] for cell in cells], bool)


def _from_map(points: np.ndarray, names: tuple[str, ...], origin: Origin) -> np.ndarray:
    from mpp.io.ground import LONGITUDE_LATITUDE, reproject

    scale = origin.scale
    if not (scale.crs if names == GLOBE_POINT else scale.transform):
        raise InputError(
            f"The truth has {' and '.join(names)}, but {origin.name} is not georeferenced. "
            "Give pixels in the columns x and y."
        )
    if names == GLOBE_POINT:
        points = reproject(points, LONGITUDE_LATITUDE, str(scale.crs))
    return scale.from_map(points)
