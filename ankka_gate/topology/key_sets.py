"""Sets of keys by name, for indexes in which nearly every name has a single key."""

from collections.abc import Collection, Hashable
from typing import Generic, TypeVar

Name = TypeVar("Name", bound=Hashable)

# Up to this many keys are kept in a tuple, which takes a quarter of the memory of a set.
_FEW = 8


class KeySets(Generic[Name]):
    """A name's keys keep the order in which they were added."""

    def __init__(self) -> None:
        self._keys: dict[Name, tuple[str, ...] | dict[str, None]] = {}

    def __len__(self) -> int:
        return len(self._keys)

    def of(self, name: Name) -> Collection[str]:
        return self._keys.get(name, ())

    def under_any(self, names: Collection[Name]) -> set[str]:
        known = self._keys
        return {key for name in names if name in known for key in known[name]}

    def add(self, name: Name, key: str) -> None:
        keys = self._keys.get(name, ())
        if isinstance(keys, dict):
            keys[key] = None
        elif key not in keys:
            self._keys[name] = (*keys, key) if len(keys) < _FEW else dict.fromkeys((*keys, key))

    def discard(self, name: Name, key: str) -> None:
        keys = self._keys.get(name, ())
        if isinstance(keys, dict):
            keys.pop(key, None)
        else:
            keys = self._keys[name] = tuple(each for each in keys if each != key)
        if not keys:
            del self._keys[name]
