"""Users catch this error under the name of the package that they import."""

from energies.errors import InputError

__all__ = ["InputError"]
