"""The decorators that let your own parts be compiled into the chain (docs/extending.md)."""

from mpp.core.compiling import inlined, part

__all__ = ["inlined", "part"]
