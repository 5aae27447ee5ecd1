"""Which files are images, and which reader takes each."""

from pathlib import Path

import numpy as np

from mpp.core.errors import InputError
from mpp.io.arrays import ArrayRaster, NpyRaster
from mpp.io.raster import Raster, decoding

TIFF = {".tif", ".tiff", ".btf", ".tf8", ".lsm"}
PICTURES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", ".ppm"}
MAPS = {".vrt", ".img", ".jp2", ".asc", ".bil", ".dem", ".hgt", ".dt1", ".dt2"}
PROPRIETARY = {".czi", ".nd2", ".lif", ".oib", ".oif", ".oir", ".vsi", ".ims", ".dm3", ".dm4"}
IMAGE_SUFFIXES = TIFF | PICTURES | MAPS | PROPRIETARY | {".npy"}
OUR_OUTPUTS = (".labels", ".overlay")


def list_images(folder: str | Path) -> list[Path]:
    """The images in a folder, by name, less hidden files and our own outputs."""
    return sorted(
        path
        for path in Path(folder).iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not path.name.startswith(".")
        and not path.stem.lower().endswith(OUR_OUTPUTS)
        and not path.is_dir()
    )


def open_raster(source: str | Path | np.ndarray) -> Raster:
    """Read the header of a file, or wrap an array."""
    raster: Raster
    if isinstance(source, str | Path):
        with decoding(source):
            raster = _open_file(existing_file(source))
    else:
        raster = ArrayRaster(np.asanyarray(source))
    raster.check_size()
    return raster


def existing_file(name: str | Path) -> Path:
    """The absolute path of a file that is there and holds something."""
    path = Path(name)
    if not path.is_file():
        state = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{name} {state}. Check the path.")
    if not path.stat().st_size:
        raise InputError(f"{name} is empty. Copy or export it again.")
    return path.parent.resolve() / path.name


def _open_file(path: Path) -> Raster:
    # Readers are imported on demand: each takes a good part of a short run to load.
    suffix = path.suffix.lower()
    if suffix in PROPRIETARY:
        raise InputError(
            f"{path.name} is in an instrument's own format. Convert it to OME-TIFF, with Fiji's "
            f"Bio-Formats Exporter or with: bfconvert {path.name} {path.stem}.ome.tif"
        )
    if suffix == ".npy":
        return NpyRaster(path)
    if suffix in TIFF:
        from mpp.io.tiff import TiffRaster

        tiff = TiffRaster(path)
        if not tiff.needs_gdal and not _has_georeference_beside(path):
            return tiff
    elif suffix in PICTURES and not _has_georeference_beside(path):
        from mpp.io.pictures import PictureRaster

        return PictureRaster(path)
    from mpp.io.gdal import GdalRaster

    return GdalRaster(path)


def _has_georeference_beside(path: Path) -> bool:
    """Whether a world file (.tfw, .pngw, .wld) or GDAL's .aux.xml puts the image on a map."""
    suffix = path.suffix
    endings = (f"{suffix[:2]}{suffix[-1]}w", f"{suffix}w", ".wld")
    if any(path.with_suffix(case(e)).exists() for e in endings for case in (str.lower, str.upper)):
        return True
    notes = path.with_name(f"{path.name}.aux.xml")
    return notes.exists() and b"<GeoTransform>" in notes.read_bytes()
