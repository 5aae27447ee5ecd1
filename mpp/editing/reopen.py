"""The way back from a result to the maps in which it was found."""

from mpp.core.errors import InputError
from mpp.maps.evidence import identity, open_evidence
from mpp.maps.maps import Maps
from mpp.maps.preparation import make_maps
from mpp.model.model_file import load_model
from mpp.result.result import Result


def maps_of(result: Result) -> Maps:
    """With it, the energies of `result` can be evaluated again."""
    image, path, known = result.open_image(), result.origin.evidence, result.run.get("evidence")
    if image is None or (known and not path):
        source = "an array" if result.origin.checksum else "a simulation"
        raise InputError(f"This result came from {source}, so there is no image to read again.")
    evidence = open_evidence(path, image, known["channel"]) if path and known else None
    if identity(evidence) != known:
        raise InputError(f"{path} has changed since it was searched. Put it back, or detect again.")
    return make_maps(image, load_model(result.model), evidence)
