"""How deep JSON nests, found without building its values."""

import sys

# The API server stores JSON that nests this deep, whatever a review would have said of it.
MAX_STORED_NESTING = 10_000

_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b'[]{}"'))
_AS_SQUARE_BRACKETS = bytes.maketrans(b"{}", b"[]")


def allow_stored_nesting() -> None:
    """Lets this process read every stored object, so that one tenant's flow stops nobody else."""
    # Some walks take two frames for each level.
    sys.setrecursionlimit(2 * MAX_STORED_NESTING + 5000)


def nests_deeper(json_text: bytes, limit: int) -> bool:
    """An empty list or map has one level, and a scalar none."""
    # It cannot nest deeper than it has brackets, and little JSON has that many.
    if json_text.count(b"{") + json_text.count(b"[") <= limit:
        return False
    unescaped = json_text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(_AS_SQUARE_BRACKETS, _ALL_BUT_BRACKETS)
    brackets = b"".join(marks.split(b'"')[::2])
    for _ in range(limit):
        # Each round takes away the innermost level.
        if not (brackets := brackets.replace(b"[]", b"")):
            return False
    return bool(brackets)
