"""Unquoted YAML values as kubectl reads them: `no` is false, `010` is 8 and `1e6` is 1000000."""

import base64
import binascii
import math
import re
import struct
from decimal import Decimal
from typing import Any

_WORDS: dict[str, Any] = {
    spelling: value
    for words, value in (("y yes true on", True), ("n no false off", False), ("~ null", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_INTEGER = re.compile(r"([-+]?)(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(?:_[0-9]+)*(?:[eE][-+]?[0-9]+)?")
_TAG = "tag:yaml.org,2002:"


class ScalarError(ValueError):
    pass


def as_json_number(number: int | float) -> int | float:
    """What is left of a number once it has passed through Go's int64 or float64, and JSON."""
    if isinstance(number, int) and -(1 << 63) <= number < 1 << 63:
        return number
    try:
        number = float(number)
    except OverflowError:
        number = math.inf
    if not math.isfinite(number):
        raise ScalarError("a number is infinite or not a number, which JSON cannot hold")
    return int(Decimal(repr(number))) if number.is_integer() and abs(number) < 1e21 else number


def _number(text: str) -> int | float | None:
    if _NOT_FINITE.fullmatch(text):
        return math.inf
    digits = text.replace("_", "")
    if text[0] == "." and not _FRACTION.fullmatch(text):
        return None
    if match := _INTEGER.fullmatch(digits):
        sign, body = match.groups()
        value = int(sign + body, 8 if body[0] == "0" and body[1:].isdigit() else 0)
        if -(1 << 63) <= value < 1 << (63 if sign else 64):
            return value
    return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else None


def plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "0123456789+-." and (number := _number(text)) is not None:
        return as_json_number(number)
    return text


def plain_key(text: str) -> str:
    """JSON's keys are text, so `on` becomes "true" and `010` becomes "8"."""
    value = plain(text)
    if value is None:
        raise ScalarError("a key is null or empty; put it in quotes")
    if isinstance(value, bool):
        return str(value).lower()
    number = None if isinstance(value, str) else _number(text)
    return _float_key(number) if isinstance(number, float) else str(value)


def _float_key(number: float) -> str:
    """Go's shortest `%g` of a float32."""

    def single(value: float) -> bytes:
        return struct.pack("f", max(-3e38, min(value, 3e38)))

    digits = next((n for n in range(1, 9) if single(float(f"{number:.{n}g}")) == single(number)), 9)
    shortest = f"{number:.{digits - 1}e}"
    return f"{Decimal(shortest):f}" if -4 <= int(shortest.partition("e")[2]) < 6 else shortest


def tagged(tag: str, text: str) -> Any:
    kind = tag.removeprefix(_TAG)
    if kind == "binary":
        try:
            return base64.b64decode("".join(text.split()), validate=True).decode(errors="replace")
        except binascii.Error:
            raise ScalarError("a !!binary value is not Base64") from None
    types = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}
    if kind not in types:
        return text
    value = plain(text)
    if type(value) not in types[kind]:
        raise ScalarError(f"a value is not the !!{kind} that its tag says")
    return value
