"""One image from a file for each channel, as `--channels 'DAPI=*d0.tif,PH3=*d1.tif'` asks."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mpp.core.errors import InputError
from mpp.io.raster import RGB, Box, Pixels, Raster, decoding
from mpp.io.readers import absolute, existing_file, open_series
from mpp.io.views import View

Channels = str | Mapping[str, str]

EXAMPLE = "'DAPI=*d0.tif,PH3=*d1.tif'"
WILDCARDS = {"*": "([^/]*)", "?": "([^/])"}
# ImageXpress ends the name of each file with an identifier of its own.
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Member(NamedTuple):
    """What a file's name says. The files of one image have the same `root` and `key`.

    root  the folder in which the patterns start
    key   what the wildcards stand for
    """

    channel: str
    root: Path
    key: tuple[str, ...]


class ChannelFiles:
    """A pattern of file names for each channel."""

    def __init__(self, channels: Channels) -> None:
        if isinstance(channels, Mapping):
            pairs = list(channels.items())
        else:
            pairs = [
                entry.partition("=")[::2] for entry in str(channels).split(",") if entry.strip()
            ]
        self.patterns = {name.strip(): text.strip().replace("\\", "/") for name, text in pairs}
        names, texts = (
            {word.casefold() for word in words} for words in (self.patterns, self.patterns.values())
        )
        if not pairs or "" in names | texts or not len(pairs) == len(names) == len(texts):
            raise InputError(
                f"--channels {channels} must give each channel its own name and pattern, "
                f"in quotes, as in {EXAMPLE}."
            )
        if len({"".join(re.findall(r"[*?]", text)) for text in texts}) > 1:
            raise InputError(
                f"The patterns of --channels {channels} must have the same wildcards, which "
                f"stand for what the files of one image share, as in {EXAMPLE}."
            )

    def __str__(self) -> str:
        return ",".join(f"{name}={pattern}" for name, pattern in self.patterns.items())

    def member(self, path: Path) -> Member | None:
        """By the longest pattern that fits, since `*.tif` fits whatever `*_gfp.tif` does."""
        path = absolute(path)
        for name, pattern in sorted(self.patterns.items(), key=lambda entry: -len(entry[1])):
            depth = pattern.count("/") + 1
            if match := _compiled(pattern).fullmatch("/".join(path.parts[-depth:])):
                key = tuple(UUID.sub("", text) for text in match.groups())
                return Member(name, path.parents[depth - 1], key)
        return None

    def candidates(self, member: Member) -> list[Path]:
        """The files that could be this channel of this image."""
        if (spelt := self._spelt(member)).exists() and self.member(spelt) == member:
            return [spelt]
        if not spelt.parent.is_dir():
            return []
        return _members(str(self), spelt.parent, spelt.parent.stat().st_mtime_ns).get(member, [])

    def shared_name(self, path: Path) -> Path:
        """What the image would be called without the marks of its channels: A01 for A01_d0."""
        member = self.member(path)
        return path.with_name("".join(member.key if member else ()).strip("_-. ") + path.suffix)

    def open(self, source: str | Path | np.ndarray, axes: str | None) -> list[Raster]:
        """The series of the image that a file is a channel of."""
        if not isinstance(source, str | Path):
            raise InputError("channels= joins files. For an array, give axes, such as 'CYX'.")
        path = existing_file(source)
        if (member := self.member(path)) is None:
            raise InputError(f"{path.name} fits no pattern of --channels {self}.")
        files = [self._file(member._replace(channel=name), path) for name in self.patterns]
        opened = [open_series(file, axes=axes) for file in files]
        forms = [[(r.height, r.width, r.planes) for r in series] for series in opened]
        for file, form in zip(files, forms, strict=True):
            if form != forms[0]:
                raise InputError(
                    f"{file.name} and {files[0].name} differ in size or in their planes, so they "
                    "cannot be channels of one image. Check the patterns of --channels."
                )
        return [Joined(tuple(self.patterns), parts) for parts in zip(*opened, strict=True)]

    def _file(self, member: Member, beside: Path) -> Path:
        found = self.candidates(member)
        if not found:
            raise InputError(
                f"{beside.name} has no partner for {member.channel}: {self._spelt(member).name} "
                "is missing. Put it back, or correct --channels."
            )
        if len(found) > 1:
            raise InputError(
                f"Both {found[0].name} and {found[1].name} could be {member.channel} of "
                f"{beside.name}. Move one, or correct --channels."
            )
        return found[0]

    def _spelt(self, member: Member) -> Path:
        texts = iter(member.key)
        return member.root / re.sub(r"[*?]", lambda _: next(texts), self.patterns[member.channel])


class Joined(View):
    """A channel from each raster. One that was saved in false colour gives its brightest colour."""

    def __init__(self, names: tuple[str, ...], parts: tuple[Raster, ...]) -> None:
        super().__init__(parts[0])
        for part in parts:
            if len(part.channels) > 1 and part.channels != RGB:
                raise InputError(
                    f"{part.name} has {len(part.channels)} channels of its own. Leave out "
                    "--channels, and choose one with --channel."
                )
        self.parts, self.channels = parts, names
        self.files = tuple(dict.fromkeys(file for part in parts for file in part.files))
        self.scale = next((part.scale for part in parts if part.scale.source), self.scale)

    def read(self, plane: int, box: Box) -> Pixels:
        bands, valid = [], np.ones(box[2:], bool)
        for part in self.parts:
            with decoding(part.name):
                own, known = part.read(plane, box)
            bands.append(own.max(axis=0))
            valid &= known
        return np.stack(bands), valid

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256("".join(part.checksum for part in self.parts).encode()).hexdigest()


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile("".join(WILDCARDS.get(c) or re.escape(c) for c in pattern), re.IGNORECASE)


@lru_cache(maxsize=16)
def _members(channels: str, folder: Path, modified: int) -> dict[Member | None, list[Path]]:
    """The files of a folder, kept until it changes: a plate has thousands."""
    patterns, found = ChannelFiles(channels), defaultdict(list)
    for path in sorted(folder.iterdir()):
        found[patterns.member(path)].append(path)
    return found
