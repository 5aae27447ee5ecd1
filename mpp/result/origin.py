"""What a result remembers of its image: enough to measure without it, and to find it again."""

import dataclasses
import math
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from mpp.core.errors import InputError
from mpp.io.image import Image, open_planes, plane_of
from mpp.io.masks import Regions
from mpp.io.paths import located, relative
from mpp.io.scale import EDGE, Scale


class MaskOrigin(msgspec.Struct, frozen=True):
    """A mask. Polygons are kept whole, as names and WKT in pixels."""

    path: str | None
    checksum: str
    regions: list[tuple[str, str]] = []


class Origin(msgspec.Struct, frozen=True):
    """The image and how it was read. A simulation has a window and no checksum.

    window    left, top, right and bottom of where objects may lie, in pixels
    folder    the name of the folder that held the image
    path      absolute in memory, like all paths here; in a result file, relative to that file
    evidence  the path of the map that was searched in the image's stead
    parts     the image's other files, relative to the folder of `path`
    channels  the patterns of its channels' files, if each has its own
    title     what the file calls the series, if it has several
    spacing   the steps between planes that the file states: "Z" in metres, "T" in seconds
    turned    whether an orientation tag was honoured, which in format 1 none was
    """

    name: str
    height: int
    width: int
    window: tuple[float, ...]
    folder: str = ""
    path: str | None = None
    checksum: str | None = None
    plane: int = 1
    planes: int = 1
    position: dict[str, int] = {}
    channel: str | None = None
    project: str | None = None
    scale: Scale = Scale()
    mask: MaskOrigin | None = None
    evidence: str | None = None
    parts: list[str] = []
    channels: str | None = None
    axes: str | None = None
    title: str = ""
    spacing: dict[str, Annotated[float, msgspec.Meta(gt=0)]] = {}
    turned: bool = False

    @classmethod
    def of(cls, image: Image) -> "Origin":
        first, *parts = image.raster.files or [Path()]
        return cls(
            _printable(image.name),
            image.height,
            image.width,
            (-EDGE, -EDGE, image.width - EDGE, image.height - EDGE),
            _printable(image.path.parent.name) if image.path else "",
            str(image.path) if image.path else None,
            image.checksum,
            image.plane,
            image.planes,
            image.position,
            image.channel,
            image.project,
            image.scale,
            _mask_origin(image),
            parts=[_printable(relative(part, first.parent)) for part in parts],
            channels=image.patterns,
            axes=image.axes,
            title=_printable(image.raster.title) if image.series else "",
            spacing=dict(image.raster.spacing) if image.planes > 1 else {},
            turned=image.raster.turned,
        )

    @classmethod
    def simulated(cls, name: str, window: tuple[float, ...]) -> "Origin":
        return cls(name, math.ceil(window[3]), math.ceil(window[2]), tuple(map(float, window)))

    @property
    def files(self) -> list[Path]:
        """The inputs that are files."""
        parts = [os.path.normpath(Path(str(self.path)).parent / part) for part in self.parts]
        paths = self.path, *parts, self.mask and self.mask.path, self.evidence
        return [Path(path) for path in paths if path]

    def matches(self, image: Image) -> bool:
        """Whether `image` has the same pixels, read in the same way, wherever it now lies."""
        return self._moved(lambda _: None) == replace(
            Origin.of(image)._moved(lambda _: None), folder=self.folder, parts=self.parts
        )

    def relative_to(self, folder: Path) -> "Origin":
        return self._moved(lambda path: _printable(relative(path, folder)))

    def seen_from(self, folder: Path) -> "Origin":
        """The inverse of `relative_to`. A file that has gone may have been put in `folder`."""

        return self._moved(lambda path: located(path, folder))

    def _moved(self, move: Callable[[str], str | None]) -> "Origin":
        mask = self.mask and replace(self.mask, path=self.mask.path and move(self.mask.path))
        evidence = self.evidence and move(self.evidence)
        return replace(self, path=self.path and move(self.path), mask=mask, evidence=evidence)

    def regions(self) -> Regions | None:
        if not (self.mask and self.mask.regions):
            return None
        import shapely

        names, polygons = zip(*self.mask.regions, strict=True)
        path = Path(self.mask.path) if self.mask.path else None
        return Regions(list(names), shapely.from_wkt(polygons), path, self.mask.checksum)

    def open(self) -> Image | None:
        """The image as it was searched, or None if it never was a file."""
        if self.path is None:
            return None
        if not Path(self.path).exists():
            raise InputError(
                f"The image {self.path} is no longer there. Put it back, or beside the result."
            )
        regions = self.regions()
        mask = self.mask.path if self.mask and not regions else None
        reading = {key: getattr(self, key) for key in ("channel", "channels", "axes", "project")}
        states = [file.exists() and file.stat().st_ctime_ns for file in self.files]
        planes = (_latest_stack if self.planes > 1 else _planes)(
            self.path, mask, *states, **reading
        )
        image = plane_of(planes, self.plane)
        image = dataclasses.replace(image, mask=regions) if regions else image
        if image.raster.turned and not self.turned and image.checksum == self.checksum:
            raise InputError(f"{self.name} was searched without its orientation tag. Detect again.")
        same_mask = not (image.mask and self.mask) or image.mask.checksum == self.mask.checksum
        same_plane = (image.height, image.width) == (self.height, self.width)
        same_plane &= self.position.items() <= image.position.items()
        if image.checksum != self.checksum or not (same_mask and same_plane):
            raise InputError(
                f"{self.name} or its mask has changed since it was searched. "
                "Put the original back, or detect again."
            )
        return image.with_scale(self.scale)


def _planes(path: str, mask: str | None, *_states: int, **reading: Any) -> list[Image]:
    return open_planes(path, mask=mask, **reading)


_latest_stack = lru_cache(maxsize=1)(_planes)  # Or each plane would read the whole file.


def _mask_origin(image: Image) -> MaskOrigin | None:
    if (mask := image.mask) is None:
        return None
    origin = MaskOrigin(str(mask.path) if mask.path else None, mask.checksum)
    if not isinstance(mask, Regions):
        return origin
    import shapely

    outlines = shapely.to_wkt(mask.polygons, rounding_precision=-1)
    return replace(origin, regions=list(zip(mask.names, outlines.tolist(), strict=True)))


def _printable(name: str) -> str:
    """A file name may hold bytes that are no text, which JSON cannot."""
    return name.encode(errors="replace").decode()
