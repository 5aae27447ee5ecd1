"""A cached property for costly work on threads."""

import threading
from functools import cached_property
from typing import Any, TypeVar

Value = TypeVar("Value")


class once(cached_property[Value]):
    """It has a lock for each instance.

    Python 3.11 has one for all instances, so tiles would wait for each other. Later releases have
    none, so threads would repeat the work.
    """

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        known = vars(instance)
        with known.setdefault("_once", threading.RLock()):
            if self.attrname not in known:
                known[self.attrname] = self.func(instance)
        return known[self.attrname]
