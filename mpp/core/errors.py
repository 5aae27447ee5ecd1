"""The one error that users are meant to read."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A file, option or model cannot be used. The message names the cause and the remedy."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The nearest right spelling of `word` as a sentence, or else the choices."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."
