"""Pictures as the frames of a GIF."""

from pathlib import Path

import PIL.Image

from mpp.io.atomic import atomic

FRAME_MS, LAST_FRAME_MS = 120, 2500


def write_gif(path: str | Path, frames: list[PIL.Image.Image]) -> None:
    """A film that loops, and rests on its last frame."""
    # With one palette and no dither, what does not move costs nothing after the first frame.
    palette = frames[-1].quantize(128)
    first, *rest = (
        frame.quantize(palette=palette, dither=PIL.Image.Dither.NONE) for frame in frames
    )
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    with atomic(path) as draft:
        first.save(draft, "gif", save_all=True, append_images=rest, duration=durations, loop=0)
