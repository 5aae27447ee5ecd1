"""The files that a model's plain data name. Each has a checksum, so its place does not matter."""

from collections.abc import Callable
from typing import Any

FILES = {"network": ("weights", "sha256"), "footprints": ("split_by", "checksum")}


def with_paths(model: dict[str, Any], move: Callable[[str], str]) -> dict[str, Any]:
    """The model with `move(path)` for each of its paths. Shipped weights have only a name."""
    return model | {
        table: model[table] | {path: move(model[table][path])}
        for table, (path, checksum) in FILES.items()
        if model.get(table, {}).keys() >= {path, checksum}
    }
