"""The small entries of a result file: enough to list it, and checked since people edit them."""

import codecs
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import msgspec

from mpp.core.errors import InputError
from mpp.io.readers import existing_file
from mpp.maps.preparation import Estimates
from mpp.result.choices import Choices
from mpp.result.origin import Origin
from mpp.result.pool import Edit

FORMAT = 2

Numbers = list[float | None]


class Header(msgspec.Struct):
    format: int


class Evidence(msgspec.Struct):
    checksum: str
    channel: str | None


class RunHead(msgspec.Struct):
    request: str | None = None
    shared: Estimates | None = None
    doubtful: bool = False
    energy: float | msgspec.UnsetType | None = msgspec.UNSET
    steps: int | None = None
    tiles: int = 1
    estimated: list[Literal["diameter", "polarity"]] = []
    evidence: Evidence | None = None

    def __post_init__(self) -> None:
        if self.request and (self.energy is msgspec.UNSET or self.steps is None):
            raise ValueError("its run lacks the energy or the steps")


class Sizes(msgspec.Struct):
    typical: float | None = None


class ModelHead(msgspec.Struct):
    """What is read of a model without loading it."""

    sizes: Sizes | msgspec.UnsetType = msgspec.UNSET
    network: dict[str, Any] = {}
    footprints: dict[str, Any] = {}
    image: dict[str, Any] = {}
    search: dict[str, Any] = {}


class PoolHead(msgspec.Struct):
    edits: tuple[Edit, ...]


class Head(Header):
    """The paths of `image` are relative to the file."""

    count: int
    image: Origin
    model: ModelHead
    seed: int
    run: RunHead
    pool: PoolHead | None
    choices: Choices = Choices()

    def __post_init__(self) -> None:
        if not len(self.image.window) == len(self.image.scale.pixel) == 4:
            raise ValueError("its window and its pixel do not have four numbers each")
        if self.image.scale.transform is not None and len(self.image.scale.transform) != 6:
            raise ValueError("its transform does not have six numbers")


class Trace(msgspec.Struct):
    step: list[int]
    energy: Numbers
    count: Numbers
    temperature: Numbers
    acceptance: dict[str, Numbers]

    def __post_init__(self) -> None:
        lines = self.energy, self.count, self.temperature, *self.acceptance.values()
        if {len(line) for line in lines} != {len(self.step)}:
            raise ValueError("its trace does not have one value for each step")


def read_head(path: Path) -> tuple[Head, str]:
    """The head of a result file and the file's checksum, far more quickly than by `load`."""
    with reading(path) as (_, head, checksum):
        return head, checksum


@contextmanager
def reading(path: Path) -> Iterator[tuple[bytes, Head, str]]:
    """A result file's text, head and checksum. A ValueError in the block is blamed on the file."""
    try:
        text = existing_file(path).read_bytes().removeprefix(codecs.BOM_UTF8)
        if (found := msgspec.json.decode(text, type=Header).format) > FORMAT:
            raise InputError(
                f"{path.name} has result format {found}, and this mpp reads up to format "
                f"{FORMAT}. Upgrade mpp."
            )
        yield text, msgspec.json.decode(text, type=Head), hashlib.sha256(text).hexdigest()
    except InputError:
        raise
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path.name} cannot be read as a result ({error}). "
            "Put it back as mpp wrote it, or delete it."
        ) from error
