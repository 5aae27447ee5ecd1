"""Running the voting network."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from importlib.resources import files
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

from mpp.core.errors import InputError, suggest
from mpp.core.workers import side_by_side, stop_if_abandoned

DEFAULT = "general-1"
INSIDE, TRUST, DX, DY, SIZE, EVEN, ODD = range(CHANNELS := 7)  # As `mpp.learning.network` has them.
UNIT = 10.0  # Pixels, of the way to the centre and of the radius.
MULTIPLE = 16  # Of the sides of its input.
BLOCK, MARGIN = 768, 48
MAX_BYTES = 100_000_000


def weights_file(weights: str | None, sha256: str | None = None) -> Path:
    """The file that a model's `[network]` names: shipped weights, or a path with its checksum."""
    if sha256 is None:
        shipped = {path.stem: path for path in Path(str(files("mpp.data"))).glob("*.onnx")}
        if (name := weights or DEFAULT) not in shipped:
            raise InputError(
                f"mpp ships no weights {name!r}. {suggest(name, shipped)} A file needs its sha256."
            )
        return shipped[name]
    path = Path(str(weights))
    if not path.is_file():
        raise InputError(f"The weights {path} are missing. Keep them beside their model file.")
    if path.stat().st_size > MAX_BYTES or hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
        raise InputError(
            f"{path} are not the weights that the model was saved with. Copy both again."
        )
    return path


def vote(weights: Path, images: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
    """Fill each output (rows, columns, CHANNELS) from an image of one or three bands."""
    session = _session(weights.read_bytes())

    def run(block: tuple[Any, ...]) -> None:
        stop_if_abandoned()
        image, output, (top, bottom), (left, right) = block
        up, back = min(top, MARGIN), min(left, MARGIN)
        seen = image[:, top - up : bottom + MARGIN, left - back : right + MARGIN]
        padded = np.zeros((1, 3, *(n + -n % MULTIPLE for n in seen.shape[1:])), np.float32)
        padded[0, :, : seen.shape[1], : seen.shape[2]] = np.arcsinh(seen)
        [votes] = session.run(None, {"image": padded})
        votes = votes[up : up + bottom - top, back : back + right - left]
        output[top:bottom, left:right] = votes
        output[top:bottom, left:right, TRUST] = 1 / (1 + np.exp(-votes[..., TRUST].clip(-50)))

    pairs = zip(images, outputs, strict=True)
    side_by_side(
        run, ((*p, *spans) for p in pairs for spans in product(*map(_spans, p[1].shape[:2])))
    )


def _spans(size: int) -> list[tuple[int, int]]:
    cuts = np.linspace(0, size, -(-size // BLOCK) + 1)[:-1] // MULTIPLE * MULTIPLE
    return list(pairwise([*cuts.astype(int).tolist(), size]))


@lru_cache(maxsize=2)
def _session(file: bytes) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Images, tiles and blocks run side by side instead.
    options.enable_cpu_mem_arena = False  # It would hold its memory while outputs are written.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
