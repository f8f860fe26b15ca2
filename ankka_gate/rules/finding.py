"""What a rule reports, and what a review makes of it."""

import re
from collections.abc import Callable, Hashable, Iterable
from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import Struct, ValidationError

from ankka_gate.flow.policy import Policy
from ankka_gate.flow.text import printable

# A denial lists this many findings and counts the rest.
LISTED_FINDINGS = 50

_TOPIC_FIELD = re.compile(r"spec\.topics\[(\d+)]")
_AT_FIELD = re.compile(r"(.*?)(?: - at `\$\.?(.*)`)?", re.DOTALL)


class Severity(StrEnum):
    DENY = "deny"
    WARN = "warn"


class Basis(NamedTuple):
    """A cached object that a finding rests on, and that may have changed a moment ago."""

    kind: Literal["cluster", "flow", "namespace"]
    key: str


class Near(NamedTuple):
    """A name that may be a slip. If it is, the right one is suggested in place of the remedy."""

    noun: str
    word: str
    # Called for listed findings only, so a flow with many faults costs no more than linear time.
    candidates: Callable[[], Iterable[str]]


class Problem(Struct, frozen=True):
    field: str
    # Names things by name and never by position, since it identifies the problem across an update.
    cause: str
    remedy: str
    near: Near | None = None
    basis: tuple[Basis, ...] = ()
    policy: Policy | None = None
    # Identifies the problem instead, where the cause holds an amount or hides a value.
    identity: Hashable = None
    # How far from what is allowed. An update may lower it and may not raise it.
    excess: float = 0
    # The rule itself knows that the stored object has this problem too.
    stands: bool = False


class Finding(Struct, frozen=True):
    rule: str
    severity: Severity
    field: str
    message: str
    # The policies that it breaks.
    policies: tuple[str, ...] = ()
    basis: tuple[Basis, ...] = ()

    @property
    def denies(self) -> bool:
        return self.severity is Severity.DENY

    @property
    def topic_index(self) -> int | None:
        match = _TOPIC_FIELD.match(self.field)
        return int(match[1]) if match else None

    def __str__(self) -> str:
        return f"{self.field}: {self.message} [{self.rule}]"


def misshapen(error: ValidationError) -> Finding:
    """For an object that a looser CRD than ours let through."""
    match = _AT_FIELD.fullmatch(str(error))
    assert match
    message = f"the resource has the wrong shape ({printable(match[1])}); write it as its CRD says"
    return Finding("schema", Severity.DENY, printable(match[2] or "spec"), message)
