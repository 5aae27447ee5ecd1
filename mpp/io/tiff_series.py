"""Which images a TIFF holds: its series, less previews, each with what is said about it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, fromstring

from tifffile import FILETYPE, TiffFile, TiffPageSeries

from mpp.io import microscopes
from mpp.io.raster import warn_once
from mpp.io.scale import Scale

SLIDE_KINDS = {"svs", "ndpi", "qpi", "bif", "scn", "philips", "indica", "avs"}
SLIDE_PARTS = {"thumbnail", "label", "macro", "map", "probability"}
OME_SLIDE_PARTS = {"label image", "macro image", "thumbnail image"}
PLAIN_KINDS = {"generic", "shaped"}
THUMBNAIL_SIDE = 256


class Series(NamedTuple):
    """One image. `alike` has tifffile's series: several if it was written page by page."""

    alike: list[Any]
    scale: Scale
    pixels: Element | None


def open_tiff(path: Path) -> TiffFile:
    """With its OME metadata, even if another file holds them for the whole data set."""
    tiff = TiffFile(path)
    if "BinaryOnly" not in (tiff.ome_metadata or ""):
        return tiff
    with tiff:
        [link] = fromstring(tiff.ome_metadata or "").iterfind("{*}BinaryOnly")
    master = path.parent / link.attrib["MetadataFile"]
    if not master.is_file():
        warn_once(path, f"its axes and scale are in {master.name}, which is not beside it.")
        return TiffFile(path)
    if master.suffix.lower() == ".ome":
        return TiffFile(path, omexml=master.read_text("utf-8-sig"))
    with TiffFile(master) as other:
        return TiffFile(path, omexml=other.ome_metadata)


def series_of(tiff: TiffFile) -> list[Series]:
    """In the file's order. Like pages that follow each other are the planes of one series."""
    found: list[Series] = []
    images = [one for one in _described(tiff) if not _is_preview(one[0])] or [*_described(tiff)]
    largest = max((series.keyframe for series, _ in images), key=lambda page: page.size)
    for series, pixels in images:
        key = series.keyframe
        if series.kind in PLAIN_KINDS and len(series) == 1 and _is_thumbnail(key, largest):
            size = f"{key.imagewidth} x {key.imagelength}"
            warn_once(Path(tiff.filehandle.path), f"a thumbnail of {size} px is not searched.")
            continue
        scale = microscopes.scale(key, pixels)
        if found and _continues(found[-1], series, scale):
            found[-1].alike.append(series)
        else:
            found.append(Series([series], scale, pixels))
    return found


def _described(tiff: TiffFile) -> Iterator[tuple[Any, Element | None]]:
    """tifffile's series, each with its `Pixels` if it has OME metadata."""
    root = fromstring(tiff.ome_metadata or "<OME/>")
    every = root.findall("{*}Image/{*}Pixels")
    if tiff.series[0].kind == "ome":
        described = [pixels for pixels in every if _is_at_hand(pixels, root, tiff)]
        if len(described) != len(tiff.series):
            raise ValueError("some of its series are missing")
        yield from zip(tiff.series, described, strict=True)
        return
    first = next(iter(every), None)
    for series in tiff.series:
        if series.kind != "generic":
            yield series, first
            continue
        # tifffile takes any image of half the size for a level of a pyramid.
        levels = [series, *(level for level in series.levels[1:] if not level.keyframe.is_tiled)]
        for level in levels:
            for page in level:
                yield TiffPageSeries([page], kind="generic"), first


def _is_at_hand(pixels: Element, root: Element, tiff: TiffFile) -> bool:
    """tifffile leaves out a series whose files are all elsewhere."""
    folder = Path(tiff.filehandle.dirname)
    return any(
        link is None
        or link.text == root.get("UUID")
        or (folder / link.get("FileName", "")).is_file()
        for link in (data.find("{*}UUID") for data in pixels.iterfind("{*}TiffData"))
    )


def _is_preview(series: Any) -> bool:
    key, name = series.keyframe, series.name.casefold()
    flagged = key.subfiletype & (FILETYPE.REDUCEDIMAGE | FILETYPE.MASK) or key.is_subifd
    return bool(flagged) or name in (SLIDE_PARTS if series.kind in SLIDE_KINDS else OME_SLIDE_PARTS)


def _is_thumbnail(page: Any, largest: Any) -> bool:
    """Small, and of the same proportions to within a pixel and a half."""
    shrink = page.imagewidth / largest.imagewidth
    small = shrink <= 1 / 4 and max(page.imagewidth, page.imagelength) <= THUMBNAIL_SIDE
    return small and abs(page.imagelength - shrink * largest.imagelength) <= 1.5


def _continues(last: Series, series: Any, scale: Scale) -> bool:
    """Writers often state the scale on the first page only."""
    if series.kind not in PLAIN_KINDS or scale not in (last.scale, Scale()):
        return False
    before = last.alike[0]
    return all(getattr(before, key) == getattr(series, key) for key in ("shape", "axes", "dtype"))
