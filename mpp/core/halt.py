"""The error that ends a whole batch."""

from mpp.core.errors import InputError


class Halt(InputError):
    """A fault of the disk or the cluster, and not of an image: the next one would meet it too."""
