"""Which files are images, and which reader takes each."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from mpp.core.errors import InputError
from mpp.io.arrays import ArrayRaster, NpyRaster
from mpp.io.raster import Raster, check_size, decoding
from mpp.io.views import in_true_colours, upright


class Reader(NamedTuple):
    """A module whose `read(path)` returns a `Raster` for each series of a file.

    If one image can be spread over files that are images too, `parts(path)` names them.
    It is imported when a file needs it, and its libraries may come with an `extra` of ours.
    """

    module: str
    suffixes: str
    extra: str = ""


TIFF = Reader("tiff", ".tif .tiff .btf .tf2 .tf8 .ptif .lsm .stk .svs .ndpi .qptiff .scn .bif")
GDAL = Reader("gdal", ".vrt .img .jp2 .asc .bil .dem .hgt .dt1 .dt2")
PICTURE = Reader("pictures", ".png .jpg .jpeg .bmp .gif .webp .pgm .ppm .pnm")
ZARR = Reader("instruments.ome_zarr", ".zarr", "instruments")
READERS = (
    TIFF,
    GDAL,
    ZARR,
    Reader("arrays", ".npy"),
    Reader("points", ".las .laz", "lidar"),
    PICTURE,
    Reader("instruments.leica", ".lif"),
    Reader("instruments.zeiss", ".czi", "instruments"),
    Reader("instruments.nikon", ".nd2", "instruments"),
    Reader("instruments.gatan", ".dm3 .dm4", "instruments"),
)
BY_SUFFIX = {suffix: reader for reader in READERS for suffix in reader.suffixes.split()}
NOT_READ = {".oib", ".oif", ".oir", ".vsi", ".ims", ".zvi", ".mrxs", ".dv", ".mrc", ".emd", ".ser"}
CAMERA_RAW = {".arw", ".cr2", ".dng", ".nef"}  # TIFFs whose first page is only a preview.
IMAGE_SUFFIXES = {*BY_SUFFIX, *NOT_READ}
# These go by their first bytes, whatever their suffix.
BY_START = {TIFF: (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), PICTURE: (b"\x89PNG", b"\xff\xd8\xff")}
DERIVED_MARKS = (".labels", ".overlay", ".plot")


def list_images(folder: str | Path) -> list[Path]:
    """The images in a folder, less those named like labels and overlays."""
    return [path for path in every_image(folder) if not is_derived(path)]


def every_image(folder: str | Path) -> list[Path]:
    """The images in a folder, by name, less hidden files."""
    try:
        return sorted(
            path
            for path in Path(folder).iterdir()
            if path.suffix.lower() in IMAGE_SUFFIXES
            and not path.name.startswith(".")
            and not is_folder(path)
        )
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from error


def is_derived(path: Path) -> bool:
    return path.stem.lower().endswith(DERIVED_MARKS)


def is_folder(path: Path) -> bool:
    """Whether `path` is a folder of files, and not the one image that a Zarr folder is."""
    marks = (path / name for name in (".zattrs", "zarr.json"))
    return path.is_dir() and path.suffix.lower() != ".zarr" and not any(map(Path.exists, marks))


def open_series(
    source: str | Path | np.ndarray, *, axes: str | None = None, stored: bool = False
) -> list[Raster]:
    """Each series of a file, from its header, or the one of an array.

    axes    what an array holds, such as "CYX"
    stored  whether to leave even a picture's own palette unapplied, as masks and labels need
    """
    series: list[Raster]
    if isinstance(source, str | Path):
        with decoding(source):
            series = _read(source, axes)
    else:
        series = [ArrayRaster(np.asanyarray(source), axes)]
    checksums: dict[tuple[Path, ...], str] = {}
    planes = sum(raster.planes for raster in series)
    for raster in series:
        check_size(raster.name, raster.height, raster.width, planes, len(raster.channels))
        raster.checksums = checksums
    return [upright(raster if stored else in_true_colours(raster)) for raster in series]


def parts_of(path: Path) -> set[Path]:
    """The images whose pixels come with those of `path`. A fault is left for `open_series`."""
    try:
        with decoding(path):
            path = existing_file(path)
            reader = _reader_of(path)
            if path.suffix.lower() == ".vrt" or reader is TIFF:
                return _module(reader, path).parts(path)
    except InputError:
        pass
    return set()


def existing_file(name: str | Path) -> Path:
    """The absolute path of a file that is there and holds something."""
    path = Path(name)
    if not path.is_file():
        state = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{name} {state}. Check the path.")
    if not path.stat().st_size:
        raise InputError(f"{name} is empty. Copy or export it again.")
    return absolute(path)


def absolute(path: Path) -> Path:
    """With the file's own name even if it is a link, as readers record it."""
    return path.parent.resolve() / path.name


def _read(name: str | Path, axes: str | None) -> list[Raster]:
    is_zarr = Path(name).is_dir() and not is_folder(Path(name))
    path = absolute(Path(name)) if is_zarr else existing_file(name)
    if axes is not None:
        if path.suffix.lower() != ".npy":
            raise InputError(f"{path.name} names its own axes. Give axes only for an array.")
        return [NpyRaster(path, axes)]
    if series := _module(ZARR if is_zarr else _reader_of(path), path).read(path):
        return series
    raise InputError(f"{path.name} holds no image. Spectra and line scans cannot be searched.")


def _reader_of(path: Path) -> Reader:
    suffix = path.suffix.lower()
    if suffix in NOT_READ | CAMERA_RAW:
        raise InputError(
            f"{path.name} is in a format that mpp does not read. Export it as TIFF or OME-TIFF "
            "from the program that wrote it, or with Fiji's Bio-Formats Exporter."
        )
    with path.open("rb") as file:
        start = file.read(4)
    known = (reader for reader, starts in BY_START.items() if start.startswith(starts))
    return next(known, BY_SUFFIX.get(suffix, GDAL))


def _module(reader: Reader, path: Path) -> ModuleType:
    try:
        return import_module(f"mpp.io.{reader.module}")
    except ModuleNotFoundError as error:
        target = f".[{reader.extra}]" if reader.extra else "."
        raise InputError(
            f"{path.name} needs a reader that is not installed ({error.name}). "
            f"In the folder of mpp's source, run: pip install '{target}'"
        ) from error
