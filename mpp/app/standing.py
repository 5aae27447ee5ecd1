"""How far a user has gone over a result."""

from typing import Any

from mpp.result.origin import Origin
from mpp.result.pool import Edit, checked_regions, is_all_checked


def standing(origin: Origin, edits: tuple[Edit, ...]) -> dict[str, Any]:
    """How many corrections a result has had, and whether all or part of it is checked."""
    whole = is_all_checked(edits, origin.window)
    return {
        "corrections": sum(not edit.follows and edit.action != "check" for edit in edits),
        "checked": whole,
        "partly": not (whole or checked_regions(edits).is_empty),
    }
