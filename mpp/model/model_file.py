"""Read, change and write models as TOML. Presets are such files, kept in `mpp.data`."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from mpp.core.errors import InputError, suggest
from mpp.io.paths import beside, relative
from mpp.model.model import FORMAT, EntryError, Model, Section

MAX_BYTES = 100_000
CASELESS = ("shape", "acceptance", "schedule")
SEPARATORS = {"shape": ",", "diameter": ":", "length": ":", "width": ":"}  # These may be lists.
PRESETS = Path(str(files("mpp.data")))

ModelLike = Model | Mapping[str, Any] | str | PathLike[str] | Callable[..., Any]


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("[!_]*.toml"))


def preset_path(name: str) -> Path:
    if name.lower() not in preset_names():
        raise InputError(f"There is no preset {name!r}. {suggest(name, preset_names())}")
    return PRESETS / f"{name.lower()}.toml"


def preset_descriptions() -> dict[str, str]:
    return {name: _packaged(name)["description"] for name in preset_names()}


def choose_model(
    model: ModelLike | None, preset: str | None, settings: Mapping[str, Any], evidence: bool = False
) -> Model:
    """The model that a user's options ask for. An `evidence` map has a default of its own."""
    if evidence and model is None and preset is None:
        preset = _packaged("_defaults")["evidence"]
    implied = {"outline": "shape"} if settings.get("shape") else {}
    return changed(load_model(model, preset), {**implied, **settings})


def load_model(model: ModelLike | None = None, preset: str | None = None) -> Model:
    """A model from its file, its plain dict or a preset's name; the default preset if neither.

    `model` may also be a function from the maps of an image to a `Process`.
    """
    if model is not None and preset is not None:
        raise InputError("Both a model file and a preset were given. Choose one.")
    if model is None:
        return _read(preset_path(preset or _packaged("_defaults")["image"]))
    if isinstance(model, Model):
        return model
    if callable(model):
        from mpp.model.plugins import entries_for

        return _convert(entries_for(model))
    return _convert(_plain(model)) if isinstance(model, Mapping) else _read(Path(model))


def changed(model: Model, settings: Mapping[str, Any]) -> Model:
    """`model` with other entries, as `--set` gives them. A value of None changes nothing.

    A key is a dotted path, or a bare name: a top-level entry, else a parameter, else an entry of
    a table. Text is read as a TOML value where it is one. The text "auto" removes the entry.
    """
    table = model.to_dict()
    for key, value in settings.items():
        if value is None:
            continue
        *parents, leaf = full_key(model, key).split(".")
        inner = table
        for parent in parents:
            inner = inner[parent]
        inner[leaf] = _typed(value)
        if inner[leaf] == "auto":
            del inner[leaf]
    return _convert(table)


def model_toml(model: Model, folder: Path | None = None) -> str:
    """The text of a model file that `load_model` reads back as `model`, if it is in `folder`."""
    import tomlkit

    table = {key: value for key, value in model.to_dict().items() if value != {}}
    if folder and (parcels := model.footprints.split_by):
        table["footprints"]["split_by"] = relative(parcels, folder)
    for key, value in table.items():
        if isinstance(value, str) and "\n" in value:
            table[key] = tomlkit.string(value, multiline=True)
    return tomlkit.dumps(table)


def _packaged(name: str) -> dict[str, Any]:
    return tomllib.loads((PRESETS / f"{name}.toml").read_text(encoding="utf-8"))


def _read(path: Path) -> Model:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise InputError(f"it is over the limit of {MAX_BYTES:,} characters")
        if not (table := tomllib.loads(text)):
            raise InputError("it is empty")
    except OSError as error:
        raise InputError(f"Cannot read the model file {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a model file (TOML in UTF-8): {error}.") from error
    with _located(path, text):
        model = _convert(table)
    named = {  # As written, for `Footprint` has looked for the parcels in the working folder.
        "footprints.split_by": _tidy(table, Model, "").get("footprints", {}).get("split_by"),
        "network.weights": model.network.sha256 and str(model.network.weights),
    }
    paths = {key: str(beside(path.resolve().parent, name)) for key, name in named.items() if name}
    return changed(model, paths) if paths else model


@contextmanager
def _located(path: Path, text: str) -> Iterator[None]:
    """Put the file and line in front of an error about an entry."""
    try:
        yield
    except EntryError as error:
        start = 0
        for part in error.key.split("."):  # Each part is sought after the one before.
            pattern = rf"^[ \t]*\[?(\w+\.)*{re.escape(part)}[ \t]*[]=.]"
            found = re.compile(pattern, re.MULTILINE | re.IGNORECASE).search(text, start)
            start = found.start() if found else start
        line = text.count("\n", 0, start) + 1
        raise InputError(f"{path}, line {line}: {error}") from error


def _convert(table: Mapping[str, Any]) -> Model:
    from mpp.model.vocabulary import check

    version = table.get("format", FORMAT)
    if isinstance(version, int) and version > FORMAT:
        raise EntryError("format", f"{version} is newer than this release's {FORMAT}. Update mpp.")
    try:
        model = msgspec.convert(_tidy(table, Model, prefix=""), Model, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).replace("`", "").partition(" - at $.")
        key = re.sub(r"\[.*", "", place)
        raise EntryError(key, f"{cause.replace(' | null', '')}.") from error
    check(model)
    return model


def _tidy(table: Mapping[str, Any], section: type[Section], prefix: str) -> dict[str, Any]:
    """`table` with its keys and choices in lower case; an unknown one is reported."""
    fields = {field.name: field.type for field in msgspec.structs.fields(section)}
    tidy = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in fields:
            raise EntryError(prefix + written, f"unknown key. {_key_hint(key, prefix)}")
        if key in tidy:
            raise EntryError(prefix + written, "the key is given twice. Remove one.")
        if _is_section(fields[key]) and isinstance(value, Mapping):
            value = _tidy(value, fields[key], f"{prefix}{key}.")
        elif key in SEPARATORS and isinstance(value, list | tuple):
            value = SEPARATORS[key].join(map(str, value))
        elif key == "parameters" and isinstance(value, Mapping):
            value = {name: _number(given) for name, given in value.items()}
        elif isinstance(value, str) and (choices := _choices(fields[key])):
            value = value.strip().lower()
            if value not in choices:
                raise EntryError(prefix + key, f"unknown {value!r}. {suggest(value, choices)}")
        tidy[key] = _lower_names(value) if key in CASELESS and isinstance(value, str) else value
    return tidy


def _lower_names(text: str) -> str:
    """Arguments are left as they are: they may name the user's parameters."""
    name, bracket, arguments = text.partition("(")
    return name.lower() + bracket + arguments


def _is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Section)


def _choices(kind: Any) -> list[str]:
    """The words that a `Literal`, optional or not, allows."""
    parts = getattr(kind, "__args__", ())
    return [
        word for part in parts for word in ([part] if isinstance(part, str) else _choices(part))
    ]


def _keys(section: type[Section] = Model, prefix: str = "") -> Iterator[str]:
    for field in msgspec.structs.fields(section):
        yield prefix + field.name
        if _is_section(field.type):
            yield from _keys(field.type, f"{prefix}{field.name}.")


def _key_hint(key: str, prefix: str) -> str:
    for known in _keys():
        table, _, name = known.rpartition(".")
        if name == key:
            return f"It belongs under [{table}]." if table else "It belongs above the first table."
    pairs = (known.rpartition(".") for known in _keys())
    return suggest(key, [name for table, _, name in pairs if table == prefix.rstrip(".")])


def full_key(model: Model, key: str) -> str:
    table, _, name = key.strip().rpartition(".")
    if table in ("moves", "search.moves", "measures"):  # Their keys are checked with their values.
        return f"{'measures' if table == 'measures' else 'search.moves'}.{name}"
    paths = [*(f"parameters.{name}" for name in model.parameters), *_keys()]
    known = {path.rpartition(".")[2]: path for path in reversed(paths)} | {p: p for p in paths}
    path = known.get(key.strip()) or known.get(key.strip().lower().replace("-", "_"))
    if path is None:
        owners = [name for name in preset_names() if key in _packaged(name).get("parameters", ())]
        hint = f"It is a parameter of --preset {owners[0]}." if owners else suggest(key, known)
        raise InputError(f"The model has no entry {key!r}. {hint}")
    return path


def _typed(value: Any) -> Any:
    if not isinstance(value, str):
        return _plain(value)
    try:
        return tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return _number(value.strip())


def _plain(value: Any) -> Any:
    """`value` with Python's numbers in place of NumPy's."""
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _number(value: Any) -> Any:
    """Text that is a bare number means that number: ".5" is not TOML, and "0.5" no length."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value
