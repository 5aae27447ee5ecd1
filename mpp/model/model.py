"""What to look for and how: the entries of a model file (docs/model-files.md)."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field
from msgspec.structs import force_setattr

from energies.scene import BEST_RADIUS
from mpp.core.errors import InputError
from mpp.io.raster import checksum

FORMAT = 2

Positive = Annotated[float, Meta(gt=0, le=1e15)]
NonNegative = Annotated[float, Meta(ge=0, le=1e15)]
Ratio = Annotated[float, Meta(ge=1, le=1000)]
Whole = Annotated[int, Meta(ge=0, le=10**15)]
Steps = Annotated[int, Meta(ge=1, le=10**15)]
# msgspec 0.23 crashes on a bounded number in a union with a tuple: `check` bounds those.
Span = float | str  # 24, "10:40", "8um" or "2m:30m"; a bare number is in image pixels.


class EntryError(InputError):
    """An entry of a model is wrong. `key` is its dotted path."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of a model file."""


class Sizes(Section, frozen=True):
    """The allowed shapes. `spread` is in multiples of a typical diameter.

    With `estimate`, the typical diameter within a range is the image's, and not the range's middle.
    A result keeps that estimate as `typical`, in pixels.
    """

    spread: tuple[Positive, Positive] = (0.35, 2.7)
    aspect: float | tuple[Ratio, Ratio] = 3.0
    length: Span | None = None
    width: Span | None = None
    estimate: bool = False
    typical: Positive | None = None


class Count(Section, frozen=True):
    """The reference law of the count. `density` is the mean per area of a typical object."""

    law: Literal["poisson", "uniform"] = "poisson"
    density: Positive = 0.1
    mean: float | tuple[Positive, ...] | None = None
    range: tuple[Whole, Whole] | None = None


class Imaging(Section, frozen=True):
    """How the image is shown to the energies. `context` is in typical radii."""

    working_radius: float | tuple[Ratio, Ratio] | None = None
    assumed_pixel_size: str | None = None
    raw: bool = False
    context: Annotated[float, Meta(ge=0, le=1000)] = 6.0
    merge: bool = False


class Footprint(Section, frozen=True):
    """How merged shapes are drawn and cut (docs/maps.md).

    detail       outlines get straight walls and square corners, and lose what is smaller than this
    party_walls  an expression for a function from polygons to the lines that cut them
    split_by     a file of parcels, whose lines cut too
    checksum     of that file as it is now, so that other parcels make another model
    """

    detail: Span | None = None
    party_walls: str | None = None
    split_by: str | None = None
    checksum: str | None = None

    def __post_init__(self) -> None:
        if self.split_by and (path := Path(self.split_by)).is_file():
            # A shapefile keeps its CRS apart, as does a GeoPackage its latest edits while open.
            parts = path, path.with_suffix(".prj"), Path(f"{path}-wal")
            force_setattr(self, "checksum", checksum(*filter(Path.is_file, parts)))
            force_setattr(self, "split_by", str(path.absolute()))


class Network(Section, frozen=True):
    """The weights that `votes()` reads: the name of shipped ones, or a file with its checksum.

    They see objects best at this `radius`, so each is judged at the octave nearest to that.
    """

    weights: str | None = None
    sha256: str | None = None
    radius: Annotated[float, Meta(ge=2, le=30)] = BEST_RADIUS


class Search(Section, frozen=True):
    """The annealing. `effort` is in steps per expected object; `steps` overrides it.

    With `descent`, it starts from suggested shapes that have each taken so many steps downhill.
    """

    effort: Positive = 2000.0
    descent: Annotated[int, Meta(ge=0, le=10**5)] = 0
    steps: Steps | None = None
    acceptance: str = "metropolis"
    schedule: str = "geometric"
    start: Positive | None = None
    end: Positive | None = None
    plateau: Steps | None = None
    seconds: Positive | None = None
    cached: bool = True
    moves: dict[str, NonNegative] = field(default_factory=dict)


class Confidence(Section, frozen=True):
    """How energies become probabilities (docs/confidence.md). Without `spread`, uncalibrated."""

    temperature: Positive | None = None
    offset: Annotated[float, Meta(ge=-1e15, le=1e15)] = 0.0
    drift: Annotated[float, Meta(ge=-1e15, le=1e15)] = 0.0
    spread: NonNegative | None = None
    doubt: Positive | None = None


class Model(Section, frozen=True):
    """A marked point process, with the way to search it."""

    format: Annotated[int, Meta(ge=1)] = FORMAT
    description: str = ""
    shape: str = "ellipse"
    diameter: Span | None = None
    polarity: Literal["bright", "dark"] | None = None
    unary: str | float = "0"
    binary: str | float = "0"
    births: str | None = None
    process: str | None = None
    outline: Literal["traced", "shape"] = "shape"
    trace: str | None = None
    window: tuple[Positive, Positive] | None = None
    parameters: dict[str, float | str] = field(default_factory=dict)
    measures: dict[str, str] = field(default_factory=dict)
    sizes: Sizes = Sizes()
    count: Count = Count()
    image: Imaging = Imaging()
    footprints: Footprint = Footprint()
    network: Network = Network()
    search: Search = field(default_factory=Search)
    confidence: Confidence = Confidence()

    @property
    def shapes(self) -> list[str]:
        """The names in `shape`, each once."""
        return list(dict.fromkeys(name.strip() for name in self.shape.split(",")))

    def require_unary(self) -> None:
        """Without it a search would ignore the image, and report objects drawn at random."""
        if self.unary in ("0", 0) and not self.process:
            raise EntryError(
                "unary", "the model has none, so it cannot see the image. Start from a preset, "
                "as in `mpp model blobs > mine.toml`, and edit that."
            )  # fmt: skip

    def parcels(self) -> Path | None:
        """The file of parcels, if one is named. It must be there, and have footprints to cut."""
        if not (name := self.footprints.split_by):
            return None
        if not self.image.merge:
            raise InputError("--split-by cuts footprints. Use it with --preset buildings.")
        if not Path(name).is_file():
            raise InputError(f"There is no file of parcels {name}. Check the path.")
        return Path(name)

    def to_dict(self) -> dict[str, Any]:
        """Plain data with the defaults spelt out, so that a later release reads the same model."""
        return _without_nones(msgspec.json.decode(msgspec.json.encode(self)))


def _without_nones(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_nones(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }
