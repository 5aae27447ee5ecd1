"""The way back from a result to the workspace in which it was found."""

from energies.errors import InputError
from mpp.detector.models.model_file import load_model
from mpp.detector.preparing.evidence import identity, open_evidence
from mpp.detector.preparing.workspace import Workspace, prepare
from mpp.detector.results.detections import Detections


def workspace_of(result: Detections) -> Workspace:
    """With it, the energies of `result` can be evaluated again."""
    image, path, known = result.open_image(), result.origin.evidence, result.run.get("evidence")
    if image is None or (known and not path):
        source = "an array" if result.origin.checksum else "a simulation"
        raise InputError(f"This result came from {source}, so there is no image to read again.")
    evidence = open_evidence(path, image, known["channel"]) if path and known else None
    if identity(evidence) != known:
        raise InputError(f"{path} has changed since it was searched. Put it back, or detect again.")
    return prepare(image, load_model(result.model), evidence)
