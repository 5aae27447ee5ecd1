"""What instruments and their software record in a TIFF: pixel size, channel names, data bar.

`page` is tifffile's first page of a series, and `pixels` its element of the OME metadata.
"""

from typing import Any
from xml.etree.ElementTree import Element, fromstring

from tifffile import RESUNIT

from mpp.io.scale import Scale
from mpp.io.spacing import Spacing, stated
from mpp.io.units import METRES, unit_named

# Coarser than this, dots per inch tell how to print a picture and not what it shows.
FINEST_PRINT_DPI = 2500
SCREEN_DPI = (72, 96)
FEI_TAGS, ZEISS_TAG, OLYMPUS_TAG = (34680, 34682), 34118, 33560
GATAN_UNITS, GATAN_SIZES = (65003, 65004), (65009, 65010)


def scale(page: Any, pixels: Element | None) -> Scale:
    """The first pixel size that the file states, looking in the most specific place first."""
    found = _fei(page) or _zeiss(page) or _ome(pixels) or _imagej(page)
    for look in (_lsm, _aperio, _gatan, _metamorph, _olympus, _resolution):
        found = found or look(page)
    return found or Scale()


def spacing(page: Any, pixels: Element | None) -> Spacing:
    """From OME, ImageJ or Zeiss's LSM."""
    lsm, imagej = page.parent.lsm_metadata or {}, page.parent.imagej_metadata or {}
    ome = {} if pixels is None else pixels.attrib
    return {
        **stated((lsm.get("VoxelSizeZ"), "m"), (lsm.get("TimeIntervall"), "s")),
        **stated(
            (imagej.get("spacing"), imagej.get("zunit", imagej.get("unit"))),
            (imagej.get("finterval"), imagej.get("tunit", "s")),
        ),
        **stated(
            (ome.get("PhysicalSizeZ"), ome.get("PhysicalSizeZUnit", "um")),
            (ome.get("TimeIncrement"), ome.get("TimeIncrementUnit", "s")),
        ),
    }


def data_bar(page: Any) -> int | None:
    """The first row of the caption that an FEI microscope puts under its picture."""
    tags = _fei_tags(page)
    bar = tags.get("PrivateFei", {}).get("DatabarHeight", 0)
    return tags.get("Image", {}).get("ResolutionY") or (page.imagelength - bar or None)


def channel_names(series: Any, pixels: Element | None) -> list[str | None]:
    """From OME, Zeiss's LSM, Akoya's QPTIFF or ImageJ's slice labels."""
    tiff = series.parent
    if pixels is not None:
        return [channel.get("Name") for channel in pixels.iterfind("{*}Channel")]
    if tiff.is_lsm:
        return (tiff.lsm_metadata.get("ChannelColors") or {}).get("ColorNames", [])
    if series.kind == "qpi":
        return [fromstring(page.description).findtext("Name") for page in series]
    tags = tiff.imagej_metadata or {}
    labels = tags.get("Labels")
    return labels[: tags.get("channels", 0)] if isinstance(labels, list) else []


def holds_measurements(page: Any) -> bool:
    """Whether a palette, or "0 is white", is only how the program displayed the values."""
    tiff = page.parent
    if tiff.is_imagej:
        return not tiff.imagej_metadata.get("8bitcolor")
    return tiff.is_ome or tiff.is_lsm or tiff.is_stk or page.is_sem or page.is_fei


def calibration(page: Any) -> tuple[float, float] | None:
    """The offset and factor of ImageJ's straight line, by which it also stores signed values."""
    tags = page.parent.imagej_metadata or {}
    if tags.get("cf") == 0 and {"c0", "c1", "vunit"} <= tags.keys() and page.dtype.kind == "u":
        return float(tags["c0"]), float(tags["c1"])
    return None


def _fei_tags(page: Any) -> dict[str, Any]:
    return {k: v for code in FEI_TAGS for k, v in page.tags.valueof(code, {}).items()}


def _fei(page: Any) -> Scale | None:
    scan = _fei_tags(page).get("Scan", {})
    width = scan.get("PixelWidth")
    return _metric(width, scan.get("PixelHeight", width), "nm", "the FEI tag")


def _zeiss(page: Any) -> Scale | None:
    tags = page.tags.valueof(ZEISS_TAG, {})
    # Entries are (label, value, unit). The second is stated for a picture 1024 pixels wide.
    for name, width in {"ap_image_pixel_size": page.imagewidth, "ap_pixel_size": 1024}.items():
        if len(entry := tags.get(name, ())) == 3:
            side = entry[1] * width / page.imagewidth, entry[2]
            found = Scale.stated(side, side, "the Zeiss tag")
            return found and found.in_unit("nm")
    return None


def _ome(pixels: Element | None) -> Scale | None:
    if pixels is None:
        return None
    x, y = (
        (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "um"))
        for axis in "XY"
    )
    return Scale.stated(x, y if y[0] else x, "the OME metadata")


def _imagej(page: Any) -> Scale | None:
    tags = page.parent.imagej_metadata or {}
    unit, (across, down) = str(tags.get("unit", "")), _pixels_per_unit(page)
    if not across or not down or (unit_named(unit) == "inch" and round(across) in SCREEN_DPI):
        return None
    # ImageJ takes the resolution to be per centimetre in this one case.
    length = 1e4 if unit == "um" and page.resolutionunit == RESUNIT.CENTIMETER else 1
    x, y = (length / across, unit), (length / down, tags.get("yunit", unit))
    return Scale.stated(x, y, "the ImageJ metadata")


def _lsm(page: Any) -> Scale | None:
    tags = page.parent.lsm_metadata or {}
    return _metric(tags.get("VoxelSizeX"), tags.get("VoxelSizeY"), "um", "the LSM metadata")


def _aperio(page: Any) -> Scale | None:
    entries = page.description.split("|") if page.is_svs else []
    tags = {key.strip(): value for key, _, value in (entry.partition("=") for entry in entries)}
    side = tags.get("MPP", "").replace(",", "."), "um"
    return Scale.stated(side, side, "the Aperio description")


def _gatan(page: Any) -> Scale | None:
    sizes, units = (map(page.tags.valueof, codes) for codes in (GATAN_SIZES, GATAN_UNITS))
    x, y = zip(sizes, units, strict=True)
    return Scale.stated(x, y, "the DigitalMicrograph tags")


def _metamorph(page: Any) -> Scale | None:
    stack = page.parent.stk_metadata or {}
    plane = (page.parent.metaseries_metadata or {}).get("PlaneInfo", {})
    if stack.get("SpatialCalibration"):
        x, y = ((stack.get(f"{a}Calibration"), stack.get("CalibrationUnits")) for a in "XY")
    elif plane.get("spatial-calibration-state"):
        unit = plane.get("spatial-calibration-units")
        x, y = ((plane.get(f"spatial-calibration-{axis}"), unit) for axis in "xy")
    else:
        return None
    return Scale.stated(x, y, "the MetaMorph metadata")


def _olympus(page: Any) -> Scale | None:
    tags = page.tags.valueof(OLYMPUS_TAG)
    # An image that was not calibrated has pixels of one metre.
    if not isinstance(tags, dict) or tags.get("pixelsizex") == 1:
        return None
    return _metric(tags.get("pixelsizex"), tags.get("pixelsizey"), "um", "the Olympus tag")


def _resolution(page: Any) -> Scale | None:
    units: dict[int, str] = {RESUNIT.INCH: "inch", RESUNIT.CENTIMETER: "cm"}
    unit, (across, down) = units.get(page.resolutionunit), _pixels_per_unit(page)
    if not unit or min(across, down) * METRES["inch"] / METRES[unit] <= FINEST_PRINT_DPI:
        return None
    found = Scale.stated((1 / across, unit), (1 / down, unit), "the TIFF resolution")
    return found and found.in_unit("um")


def _pixels_per_unit(page: Any) -> list[float]:
    fractions = (page.tags.valueof(f"{axis}Resolution", (0, 1)) for axis in "XY")
    return [above / below if below else 0 for above, below in fractions]


def _metric(width: Any, height: Any, unit: str, source: str) -> Scale | None:
    """Sides in metres, as a scale in `unit`."""
    found = Scale.stated((width, "m"), (height, "m"), source)
    return found and found.in_unit(unit)
