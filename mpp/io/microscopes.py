"""What instruments and their software record in a TIFF: pixel size, channel names, data bar."""

from collections import Counter
from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT, TiffFile

from mpp.io.scale import Scale
from mpp.io.units import METRES, unit_named

# Coarser than this, dots per inch tell how to print a picture and not what it shows.
FINEST_PRINT_DPI = 2500
SCREEN_DPI = (72, 96)


def scale(tiff: TiffFile) -> Scale:
    """The first pixel size that the file states, looking in the most specific place first."""
    for stated in (_fei, _zeiss, _ome, _imagej, _resolution):
        if found := stated(tiff):
            return found
    return Scale()


def data_bar(tiff: TiffFile) -> int | None:
    """The first row of the caption that an FEI microscope puts under its picture."""
    tags = tiff.fei_metadata or {}
    bar = tags.get("PrivateFei", {}).get("DatabarHeight", 0)
    return tags.get("Image", {}).get("ResolutionY") or (tiff.pages.first.imagelength - bar or None)


def channel_names(tiff: TiffFile) -> tuple[str, ...]:
    """Names from OME, or from ImageJ's slice labels. One that is missing or shared is a number."""
    if (pixels := _ome_pixels(tiff)) is not None:
        names = [channel.get("Name") for channel in pixels.iterfind("{*}Channel")]
        if not any(names):
            return ()
    else:
        tags = tiff.imagej_metadata or {}
        labels = tags.get("Labels")
        names = labels[: tags.get("channels", 0)] if isinstance(labels, list) else []
    uses = Counter(names)
    return tuple(name if name and uses[name] == 1 else str(n) for n, name in enumerate(names, 1))


def _fei(tiff: TiffFile) -> Scale | None:
    scan = (tiff.fei_metadata or {}).get("Scan", {})
    width = scan.get("PixelWidth")
    found = _stated((width, "m"), (scan.get("PixelHeight", width), "m"), "the FEI tag")
    return found and found.in_unit("nm")


def _zeiss(tiff: TiffFile) -> Scale | None:
    tags = tiff.sem_metadata or {}
    # Entries are (label, value, unit). The second is stated for a picture 1024 pixels wide.
    widths = {"ap_image_pixel_size": tiff.pages.first.imagewidth, "ap_pixel_size": 1024}
    for name, width in widths.items():
        if len(entry := tags.get(name, ())) == 3:
            side = entry[1] * width / tiff.pages.first.imagewidth, entry[2]
            found = _stated(side, side, "the Zeiss tag")
            return found and found.in_unit("nm")
    return None


def _ome(tiff: TiffFile) -> Scale | None:
    if (pixels := _ome_pixels(tiff)) is None:
        return None
    x, y = (
        (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "um"))
        for axis in "XY"
    )
    return _stated(x, y if y[0] else x, "the OME metadata")


def _imagej(tiff: TiffFile) -> Scale | None:
    tags = tiff.imagej_metadata or {}
    unit, (across, down) = str(tags.get("unit", "")), _pixels_per_unit(tiff)
    if not across or not down or (unit_named(unit) == "inch" and round(across) in SCREEN_DPI):
        return None
    return _stated((1 / across, unit), (1 / down, tags.get("yunit", unit)), "the ImageJ metadata")


def _resolution(tiff: TiffFile) -> Scale | None:
    units: dict[int, str] = {RESUNIT.INCH: "inch", RESUNIT.CENTIMETER: "cm"}
    unit, (across, down) = units.get(tiff.pages.first.resolutionunit), _pixels_per_unit(tiff)
    if not unit or min(across, down) * METRES["inch"] / METRES[unit] <= FINEST_PRINT_DPI:
        return None
    found = _stated((1 / across, unit), (1 / down, unit), "the TIFF resolution")
    return found and found.in_unit("um")


def _pixels_per_unit(tiff: TiffFile) -> list[float]:
    tags = tiff.pages.first.tags
    fractions = (tags.valueof(f"{axis}Resolution", (0, 1)) for axis in "XY")
    return [above / below if below else 0 for above, below in fractions]


def _ome_pixels(tiff: TiffFile) -> ElementTree.Element | None:
    xml = tiff.ome_metadata
    return ElementTree.fromstring(xml).find(".//{*}Pixels") if xml else None


def _stated(x: tuple[Any, str], y: tuple[Any, str], source: str) -> Scale | None:
    """The scale of pixels whose sides are (size, unit), unless these are no lengths."""
    width, height = float(x[0] or 0), float(y[0] or 0)
    unit, other = unit_named(x[1]), unit_named(y[1])
    if unit not in METRES or other not in METRES or not (width > 0 and height > 0):
        return None
    return Scale.of(width, height * METRES[other] / METRES[unit], unit, source)
