"""STEM.mpp.json: a result as versioned JSON. Every later release must read what this writes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from mpp.core.errors import InputError
from mpp.io.atomic import atomic
from mpp.io.raster import MAX_PIXELS, MAX_SIDE
from mpp.io.readers import existing_file
from mpp.result.origin import Origin
from mpp.result.pool_file import StoredPool
from mpp.result.result import Result
from mpp.result.survey import Searched, Survey
from mpp.shapes.objects import COLUMNS, Form, Objects

FORMAT = 1
SUFFIX = ".mpp.json"

Id = Annotated[int, msgspec.Meta(ge=1, lt=1 << 32)]
HalfAxis = Annotated[float, msgspec.Meta(gt=0)]


class NewerFormatError(InputError):
    """The file is sound, but from a later release."""


class Header(msgspec.Struct):
    format: int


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


class StoredResult(Header):
    versions: dict[str, str]
    methods: str
    count: int
    image: Origin
    model: dict[str, Any]
    seed: int
    merge_gap: float | None
    run: dict[str, Any]
    searched: Searched
    objects: StoredObjects
    measured_ids: list[Id]
    measured: dict[str, Column]
    pool: StoredPool | None


def write_result(result: Result, path: Path) -> None:
    survey = result.survey
    stored = StoredResult(
        FORMAT,
        result.versions,
        _methods(result),
        len(result),
        result.origin.relative_to(path.parent),
        result.model,
        result.seed,
        result.merge_gap,
        result.run,
        survey.searched,
        _stored_objects(result),
        survey.rows.tolist(),
        _stored(survey.columns),
        StoredPool.of(result.pool) if result.pool else None,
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
    path = existing_file(path)
    try:
        text = path.read_bytes()
        if (found := msgspec.json.decode(text, type=Header).format) > FORMAT:
            raise NewerFormatError(
                f"{path.name} has result format {found}, and this mpp reads up to format "
                f"{FORMAT}. Upgrade mpp."
            )
        return _restored(msgspec.json.decode(text, type=StoredResult), path.parent)
    except InputError:
        raise
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path.name} cannot be read as a result ({error}). "
            f"Give a {SUFFIX} file as mpp wrote it."
        ) from error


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
    objects = result.objects
    return StoredObjects(
        forms=[StoredForm(form.name, form.corners.tolist()) for form in objects.forms],
        stretch=objects.stretch.tolist(),
        id=result.ids.tolist(),
        score=result.scores.tolist(),
        columns=_stored(result.columns),
        **{name: getattr(objects, name).tolist() for name in COLUMNS},
    )


def _restored(stored: StoredResult, folder: Path) -> Result:
    _check(stored)
    shapes = stored.objects
    rows = np.column_stack([getattr(shapes, name) for name in COLUMNS])
    forms = tuple(Form(form.name, np.reshape(form.corners, (-1, 2))) for form in shapes.forms)
    objects = Objects(rows.astype(float), forms, np.array(shapes.stretch))
    ids, measured_ids = np.array(shapes.id, np.int64), np.array(stored.measured_ids, np.int64)
    return Result(
        objects,
        ids,
        np.array(shapes.score, float),
        stored.image.seen_from(folder),
        Survey(objects, ids, measured_ids, _arrays(stored.measured), stored.searched),
        _arrays(shapes.columns),
        stored.merge_gap,
        stored.model,
        stored.seed,
        stored.run,
        stored.pool.restored(objects, ids) if stored.pool else None,
        stored.versions,
    )


def _check(stored: StoredResult) -> None:
    shapes, height, width = stored.objects, stored.image.height, stored.image.width
    lists: list[list[Any]] = [
        shapes.id,
        shapes.x,
        shapes.score,
        *(c.values for c in shapes.columns.values()),
    ]
    if len({len(set(shapes.id)), *map(len, lists)}) > 1:
        raise ValueError("its objects do not have one id and one value each")
    if {len(stored.measured_ids), *(len(c.values) for c in stored.measured.values())} != {
        stored.count
    }:
        raise ValueError("its measurements do not match its count")
    if not set(shapes.kind) <= set(range(len(shapes.forms))):
        raise ValueError("an object has no form")
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise ValueError(f"it claims an image of {height:,} x {width:,} pixels")


def _stored(columns: dict[str, np.ndarray]) -> dict[str, Column]:
    types: dict[str, Any] = {"b": "bool", "i": "int", "u": "int", "f": "float"}
    return {name: Column(types[v.dtype.kind], v.tolist()) for name, v in columns.items()}


def _arrays(columns: dict[str, Column]) -> dict[str, np.ndarray]:
    return {name: np.array(column.values, column.type) for name, column in columns.items()}


def _methods(result: Result) -> str:
    """A sentence for a paper."""
    origin, model = result.origin, result.model
    given = {key: model[key] for key in ("shape", "diameter", "polarity") if model.get(key)}
    if origin.checksum and str(given.get("diameter"))[-1].isdigit():
        given["diameter"] = f"{given['diameter']} px".replace(".0 px", " px")
    settings = [f'model "{model["description"]}"'] if model.get("description") else []
    settings += [f"{key} {value}" for key, value in given.items()]
    settings += [f"channel {origin.channel}"] if origin.channel else []
    settings += [f"{origin.project} projection"] if origin.project else []
    settings += [f"{result.run['steps']} steps"] if "steps" in result.run else []
    if edits := len(result.pool.edits) if result.pool else 0:
        settings.append(f"{edits} manual edit{'' if edits == 1 else 's'}")
    scale = f"; {origin.scale.describe()}" if origin.checksum else ""
    done = "detected by simulated annealing of" if origin.checksum else "drawn from"
    return (
        f"Objects were {done} a marked point process with mpp {result.versions.get('mpp-detect')} "
        f"({', '.join([*settings, f'seed {result.seed}'])}{scale})."
    )
