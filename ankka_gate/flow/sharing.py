"""Keeps one copy of a name or a small map that many stored objects repeat.

Most of a flow and its report is text that the other has too, or that other flows have. What is
shared must never be changed. Secrets are not passed here, since their values would linger.
"""

from typing import Any, TypeVar

from msgspec import structs

from ankka_gate.flow.objects import Record

T = TypeVar("T")

# These bound the work for one object, and the memory that values no longer in use can take.
_LONGEST_TEXT = 260
_MOST_MAP_ENTRIES = 8
_MOST_LIST_ENTRIES = 64
_VALUES_IN_A_GENERATION = 4096

# `sys.intern` would do for text, but Python 3.12 never frees what it has interned.
_recent: dict[Any, Any] = {}
_older: dict[Any, Any] = {}


def _remember(key: Any, value: Any) -> None:
    global _recent, _older
    if len(_recent) >= _VALUES_IN_A_GENERATION:
        _recent, _older = {}, _recent
    _recent[key] = value


def _text(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        return text
    if (known := _recent.get(text)) is None:
        known = _older.get(text, text)
        _remember(known, known)
    result: str = known
    return result


def _map(entries: dict[str, Any]) -> dict[str, Any]:
    """Only a map of plain text is shared, since `1`, `1.0` and `True` are equal and read apart."""
    if len(entries) > _MOST_MAP_ENTRIES:
        return entries
    for key, value in entries.items():
        if type(value) is not str or len(key) + len(value) > _LONGEST_TEXT:
            return entries
    if (known := _recent.get(items := tuple(entries.items()))) is None:
        known = _older.get(items) or {_text(key): _text(value) for key, value in items}
        _remember(items, known)
    result: dict[str, Any] = known
    return result


def _shared(value: Any) -> Any:
    kind = type(value)
    if kind is str:
        return value and _text(value)
    if kind is dict:
        return _map(value)
    if kind is tuple and len(value) <= _MOST_LIST_ENTRIES:
        return tuple(map(_shared, value))
    if isinstance(value, Record):
        return kind(*map(_shared, structs.astuple(value)))
    return value


def shared(value: T) -> T:
    """An equal value, made as far as possible of parts that are in memory already."""
    result: T = _shared(value)
    return result
