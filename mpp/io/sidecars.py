"""Files beside an image that put it on a map."""

from pathlib import Path


def has_georeference_beside(path: Path) -> bool:
    """Whether a world file (.tfw, .pngw, .wld) or GDAL's .aux.xml puts the image on a map."""
    suffix = path.suffix
    endings = (f"{suffix[:2]}{suffix[-1]}w", f"{suffix}w", ".wld") if suffix else (".wld",)
    if any(path.with_suffix(case(e)).exists() for e in endings for case in (str.lower, str.upper)):
        return True
    notes = path.with_name(f"{path.name}.aux.xml")
    return notes.exists() and b"<GeoTransform>" in notes.read_bytes()
