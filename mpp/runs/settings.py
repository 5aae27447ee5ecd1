"""A folder's own choices, which hold for the results that it has and for those that it will get."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from mpp.analysis.plate import Plate
from mpp.analysis.stacks import Linking
from mpp.io.atomic import atomic
from mpp.result.choices import Choices
from mpp.runs.written import HIDDEN, locked


class Measuring(msgspec.Struct, frozen=True):
    """What the last `mpp measure` asked for. `within` is relative to the folder."""

    choices: Choices
    within: str | None = None
    plate: Plate | None = None
    plots: list[str] = []
    figures: str = "png"


class Settings(msgspec.Struct, omit_defaults=True):
    """`children` are the folders, relative to this, that were measured within it."""

    unit: str | None = None
    measuring: Measuring | None = None
    linking: Linking | None = None
    children: list[str] = []


def read_settings(folder: Path) -> Settings:
    with suppress(OSError, ValueError):
        return msgspec.json.decode((folder / HIDDEN / ".settings").read_bytes(), type=Settings)
    return Settings()


def change_settings(folder: Path, **changes: Any) -> None:
    with locked(folder, ".settings"), atomic(folder / HIDDEN / ".settings") as draft:
        changed = msgspec.structs.replace(read_settings(folder), **changes)
        draft.write_bytes(msgspec.json.encode(changed))
