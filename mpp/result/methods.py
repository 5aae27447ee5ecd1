"""A sentence for a paper, about the algorithm that made a result."""

from pathlib import Path
from typing import Any

from mpp.result.result import Result


def methods(result: Result) -> str:
    origin, model, run = result.origin, result.model, result.run
    program = f"with mpp {result.versions.get('mpp-detect')}"
    settings = [f'model "{model["description"]}"'] if model.get("description") else []
    settings += _given(model, pixels=bool(origin.checksum))
    settings += [f"channel {origin.channel}"] if origin.channel else []
    settings += [f"{origin.project} projection"] if origin.project else []
    settings += [f"plugin {name}" for name in result.versions if name.endswith(".py")]
    settings += [f"seed {result.seed}"]
    if not origin.checksum:
        return (
            f"Objects were drawn from a marked point process by {run.get('steps', 0):,} steps of a "
            f"reversible-jump chain {program} ({', '.join(settings + _analysis(result))})."
        )
    stages = _stages(model, run, merged=result.merging is not None)
    if edits := sum(not edit.follows for edit in result.pool.edits) if result.pool else 0:
        stages.append(f"{edits} manual edit{' was' if edits == 1 else 's were'} made")
    stages += _analysis(result)
    return (
        f"Objects were detected as a marked point process {program} "
        f"({', '.join(settings)}; {origin.scale.describe()}): {'; '.join(stages)}."
    )


def _analysis(result: Result) -> list[str]:
    choices, columns, stages = result.choices, result.measured.columns, []
    unit = f" (sizes in {choices.unit})" if choices.unit else ""
    if choices.ring:
        width = choices.ring + " px" * choices.ring[-1].isdigit()
        stages.append(f"a ring of {width} was measured around each, less its neighbours")
    if "parent" in columns:
        stages.append("each was assigned to the parent object that holds its centre")
    if choices.exclude_border:
        stages.append(
            "objects that touch the border were excluded, and sizes weighted to make up for it "
            "(Miles-Lantuéjoul)"
        )
    if choices.keep:
        joined = " and ".join(f"({c})" if len(choices.keep) > 1 else c for c in choices.keep)
        stages.append(f"only objects with {joined} were kept{unit}")
    stages += [f"those with {c} were classed as {name}" for name, c in choices.classes.items()]
    if "track" in columns:
        stages.append("objects were linked from plane to plane by a matching of least cost")
    return stages + ["these are the objects that were left out"] * choices.inverted


def _given(model: dict[str, Any], pixels: bool) -> list[str]:
    given = {key: str(model[key]) for key in ("shape", "diameter", "polarity") if model.get(key)}
    if model.get("process"):
        given = {}
    if pixels and given.get("diameter", " ")[-1].isdigit():
        given["diameter"] = f"{given['diameter'].removesuffix('.0')} px"
    if typical := model.get("sizes", {}).get("typical"):
        given["typical diameter"] = f"{typical:g} px"
    return [f"{key} {value}" for key, value in given.items()]


def _stages(model: dict[str, Any], run: dict[str, Any], merged: bool) -> list[str]:
    weights, descent = (
        model.get("network", {}).get("weights"),
        model.get("search", {}).get("descent"),
    )
    stages, start = [], "from no objects"
    if weights:
        stages.append(f"a neural network ({Path(weights).name}) voted for them at several scales")
    if run.get("candidates") or (descent and model.get("births")):
        refined = f" and refined by up to {descent} steps of descent each" if descent else ""
        stages.append(f"candidate shapes were proposed{refined}")
        start = "from a greedy choice among the candidates"
    stages.append(
        f"{run.get('steps', 0):,} steps of simulated annealing, {start}, selected the objects"
    )
    if model.get("trace"):
        fit = model.get("outline") == "shape"
        stages.append(f"their outlines were traced{', and the shapes fitted to these' * fit}")
    return stages + ["touching shapes were merged into footprints"] * merged
