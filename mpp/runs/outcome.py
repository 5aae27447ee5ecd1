"""How one image or seed of a batch ended."""

from typing import Any, NamedTuple

from mpp.core.errors import InputError
from mpp.result.result import Result
from mpp.runs.naming import Plane


class Outcome(NamedTuple):
    """`facts` is its line of `--json`; a failure's has the key "error"."""

    stem: str
    facts: dict[str, Any]

    @classmethod
    def of(cls, stem: str, result: Result, skipped: bool) -> "Outcome":
        origin, run, model = result.origin, result.run, result.model
        facts = {"image": origin.path or origin.name, "plane": origin.plane, "result": stem}
        facts |= {"count": len(result), "energy": run["energy"], "steps": run["steps"]}
        facts |= {"seconds": round(result.seconds, 4), "seed": result.seed, "skipped": skipped}
        if origin.checksum:  # A simulation has none of these.
            facts["diameter"] = model.get("sizes", {}).get("typical") or model.get("diameter")
            facts |= {"polarity": model.get("polarity"), "estimated": run.get("estimated", [])}
            facts |= {"scale": _scale_note(result), "pixel_size": origin.scale.size}
            facts |= {"unit": origin.scale.unit, "doubtful": result.doubtful}
        if result.choices.filters:
            facts["excluded"] = result.excluded_count
        if result.count_interval:
            facts["count_low"], facts["count_high"] = result.count_interval
        return cls(stem, facts)

    @classmethod
    def failure(cls, plane: Plane, error: Exception) -> "Outcome":
        name = plane.path.name
        cause = str(error) if isinstance(error, InputError) else "Not enough memory. Use --jobs 1."
        named = cause if name in cause else f"{name}: {cause}"
        return cls(name, {"image": str(plane.path), "error": named})


def _scale_note(result: Result) -> str:
    scale, assumed = result.origin.scale, result.model.get("image", {}).get("assumed_pixel_size")
    if assumed and scale.metres is None:
        return f"{scale.describe()}; the model assumed pixels of {assumed} (see --pixel-size)"
    return scale.describe()
