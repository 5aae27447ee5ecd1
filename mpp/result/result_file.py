"""STEM.mpp.json: a result as versioned JSON. Every later release must read what this writes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import shapely

from mpp.core.errors import InputError
from mpp.io.atomic import atomic
from mpp.io.paths import located, relative
from mpp.io.raster import MAX_PIXELS, MAX_SIDE
from mpp.io.readers import existing_file
from mpp.result.choices import Choices
from mpp.result.footprints import Merging
from mpp.result.head import FORMAT, Header, Trace, reading
from mpp.result.methods import methods
from mpp.result.model_paths import with_paths
from mpp.result.origin import Origin
from mpp.result.outlines import StoredOutlines
from mpp.result.pixels import Measured, Searched
from mpp.result.pool_file import StoredPool
from mpp.result.probes import Probes
from mpp.result.result import Result
from mpp.shapes.objects import COLUMNS, Form, Objects
from mpp.shapes.table import ObjectTable

SUFFIX = ".mpp.json"

Id = Annotated[int, msgspec.Meta(ge=1, lt=1 << 32)]
HalfAxis = Annotated[float, msgspec.Meta(gt=0)]


class FormatOne(msgspec.Struct):
    merge_gap: float | None


class Column(msgspec.Struct):
    """A missing number is null. The type is stated for the sake of empty lists."""

    type: Literal["bool", "int", "float"]
    values: list[bool | int | float | None]


class StoredForm(msgspec.Struct):
    name: str
    corners: list[tuple[float, float]]


class StoredObjects(msgspec.Struct):
    """A list for each parameter. `kind` indexes `forms`."""

    forms: list[StoredForm]
    stretch: tuple[tuple[float, float], tuple[float, float]]
    id: list[Id]
    x: list[float]
    y: list[float]
    a: list[HalfAxis]
    b: list[HalfAxis]
    angle: list[float]
    kind: list[int]
    score: list[float | None]
    columns: dict[str, Column]
    outlines: StoredOutlines | None = None


class StoredResult(Header):
    versions: dict[str, str]
    methods: str
    count: int
    image: Origin
    model: dict[str, Any]
    seed: int
    run: dict[str, Any]
    searched: Searched
    objects: StoredObjects
    measured_ids: list[Id]
    measured: dict[str, Column]
    pool: StoredPool | None
    merging: Merging | None = None
    choices: Choices = Choices()
    probes: Probes = Probes()


def write_result(result: Result, path: Path) -> None:
    measured = result.measured
    stored = StoredResult(
        FORMAT,
        result.versions,
        methods(result),
        len(result),
        result.origin.relative_to(path.parent),
        with_paths(result.model, lambda file: relative(file, path.parent)),
        result.seed,
        result.run,
        measured.searched,
        _stored_objects(result),
        measured.rows.tolist(),
        _stored(measured.columns),
        StoredPool.of(result.pool) if result.pool else None,
        result.merging,
        result.choices,
        measured.probes,
    )
    encode = msgspec.json.Encoder(enc_hook=lambda value: value.tolist()).encode
    # A line for each entry, so that the head of a large file can be read by eye.
    lines = [
        b'"%b": %b' % (k.encode(), encode(v)) for k, v in msgspec.structs.asdict(stored).items()
    ]
    with atomic(path) as draft:
        draft.write_bytes(b"{\n%b\n}\n" % b",\n".join(lines))


def load(path: str | Path) -> Result:
    """Read a result file. The image is not opened until its pixels are needed."""
    return load_with_checksum(Path(path))[0]


def load_with_checksum(path: Path) -> tuple[Result, str]:
    with reading(path) as (text, head, checksum):
        stored = msgspec.json.decode(text, type=StoredResult)
        if head.format == 1 and (gap := msgspec.json.decode(text, type=FormatOne).merge_gap):
            stored.merging = Merging(gap)
        return _restored(stored, existing_file(path).parent), checksum


def find_results(paths: Iterable[str | Path]) -> list[Path]:
    """Result files, from files and from folders of them."""
    found = []
    for path in map(Path, paths):
        inside = sorted(path.glob(f"[!.]*{SUFFIX}")) if path.is_dir() else [path]
        if not inside:
            raise InputError(
                f"{path} holds no {SUFFIX} file. Give the folder that mpp detect wrote."
            )
        found += inside
    return list(dict.fromkeys(found))


def stem_of(path: Path) -> str:
    """What the names of a result file's outputs start with."""
    return path.name.removesuffix(".json").removesuffix(".mpp")


def _stored_objects(result: Result) -> StoredObjects:
    objects = result.shapes.objects
    return StoredObjects(
        forms=[StoredForm(form.name, form.corners.tolist()) for form in objects.forms],
        stretch=objects.stretch.tolist(),
        id=result.ids.tolist(),
        score=result.scores.tolist(),
        columns=_stored(result.columns),
        outlines=StoredOutlines.of(result.shapes.outlines),
        **{name: getattr(objects, name).tolist() for name in COLUMNS},
    )


def _restored(stored: StoredResult, folder: Path) -> Result:
    _check(stored)
    shapes = stored.objects
    rows = np.column_stack([getattr(shapes, name) for name in COLUMNS])
    forms = tuple(Form(form.name, np.reshape(form.corners, (-1, 2))) for form in shapes.forms)
    objects = Objects(rows.astype(float), forms, np.array(shapes.stretch))
    ids, measured_ids = np.array(shapes.id, np.int64), np.array(stored.measured_ids, np.int64)
    outlines = shapes.outlines and shapes.outlines.restored()
    table = ObjectTable(objects, np.array(shapes.score, float), _arrays(shapes.columns), outlines)
    return Result(
        table,
        ids,
        stored.image.seen_from(folder),
        Measured(
            table,
            ids,
            measured_ids,
            _with_sums(_arrays(stored.measured)),
            stored.searched,
            stored.probes,
        ),
        stored.merging,
        with_paths(stored.model, lambda file: located(file, folder)),
        stored.seed,
        stored.run,
        stored.pool.restored(objects, ids) if stored.pool else None,
        stored.versions,
        choices=stored.choices,
    )


def _check(stored: StoredResult) -> None:
    shapes, height, width = stored.objects, stored.image.height, stored.image.width
    lists: list[list[Any]] = [
        shapes.id,
        shapes.x,
        shapes.score,
        *([shapes.outlines.corners] if shapes.outlines else []),
        *(c.values for c in shapes.columns.values()),
    ]
    if len({len(set(shapes.id)), *map(len, lists)}) > 1:
        raise ValueError("its objects do not have one id and one value each")
    counts = {len(stored.measured_ids), *(len(c.values) for c in stored.measured.values())}
    if len(counts) > 1 or not (stored.choices.filters or stored.count in counts):
        raise ValueError("its measurements do not match its count")
    if stored.image.checksum and not _has_every_measure(stored.measured):
        raise ValueError("it lacks a measured column")
    if len(stored.searched.regions) != len(stored.image.mask.regions if stored.image.mask else ()):
        raise ValueError("its regions do not have one area each")
    if stored.run.get("trace"):
        msgspec.convert(stored.run["trace"], Trace)
    if not set(shapes.kind) <= set(range(len(shapes.forms))):
        raise ValueError("an object has no form")
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise ValueError(f"it claims an image of {height:,} x {width:,} pixels")
    _check_places(stored.image)


def _check_places(origin: Origin) -> None:
    if origin.scale.crs is not None:
        import rasterio

        with rasterio.Env():  # Or GDAL prints its own complaint.
            rasterio.CRS.from_wkt(origin.scale.crs)  # Its error is a ValueError.
    outlines = [outline for _, outline in origin.mask.regions] if origin.mask else []
    if None in shapely.from_wkt(outlines, on_invalid="ignore"):
        raise ValueError("a region of its mask is damaged")


def _has_every_measure(columns: dict[str, Column]) -> bool:
    kinds = [sum(n.startswith(f"intensity_{k}") for n in columns) for k in ("mean", "min", "max")]
    return {"pixels", "touches_border"} <= columns.keys() and 0 < min(kinds) == max(kinds)


def _with_sums(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Format 1 has none."""
    means = (name for name in columns if name.startswith("intensity_mean"))
    return columns | {
        name: columns[mean] * columns["pixels"]
        for mean in means
        if (name := mean.replace("mean", "sum", 1)) not in columns
    }


def _stored(columns: dict[str, np.ndarray]) -> dict[str, Column]:
    types: dict[str, Any] = {"b": "bool", "i": "int", "u": "int", "f": "float"}
    return {name: Column(types[v.dtype.kind], v.tolist()) for name, v in columns.items()}


def _arrays(columns: dict[str, Column]) -> dict[str, np.ndarray]:
    return {name: np.array(column.values, column.type) for name, column in columns.items()}
