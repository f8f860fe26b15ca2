"""What makes a port's name and contract well formed, and when two contracts agree."""

import binascii
import hashlib
import re
from typing import NamedTuple

from ankka_gate.flow.descriptor import Contract, DeclaredPort, Descriptor, Misshapen
from ankka_gate.flow.model import Streamlet
from ankka_gate.flow.resolve import Port, ResolvedFlow
from ankka_gate.text.wording import quote

_PORT_NAME = re.compile(r"[a-z][a-z0-9-]{0,62}")
_CONTRACT_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,98}[a-z0-9]")
_FINGERPRINT = re.compile(r"sha256:[0-9a-f]{64}")


def is_port_name(name: str) -> bool:
    return _PORT_NAME.fullmatch(name) is not None


def generation_is_clear(streamlet: Streamlet, descriptor: Descriptor) -> bool:
    """Otherwise `engine-mismatch` speaks, and there is no telling which form contracts take."""
    return descriptor.engine is not None or streamlet.engine is None


def contract_fault(contract: Contract, engine: bool) -> tuple[str, str, str] | None:
    """The key that is wrong, what the contract has there, and the remedy."""
    if engine:
        if not _CONTRACT_NAME.fullmatch(contract.name or ""):
            remedy = 'use 2 to 100 lower-case letters, digits and inner ".", "_" and "-"'
            return "name", f"the contract name {quote(contract.name or '')}", remedy
        if contract.fingerprint and not _FINGERPRINT.fullmatch(contract.fingerprint):
            remedy = "write sha256: and 64 lower-case hex digits, or leave it out"
            return "fingerprint", "a malformed fingerprint", remedy
        return None
    if contract.format != "json":
        return "format", f"the format {quote(contract.format or '')}", "write format: json"
    if not contract.schema_name:
        return "schema_name", "a contract without a schema_name", "name the schema"
    digest = hashlib.sha256(contract.schema_name.encode()).digest()
    expected = binascii.b2a_base64(digest, newline=False).decode()
    if contract.fingerprint != expected:
        has = f"a fingerprint that is not that of {quote(contract.schema_name)}"
        return "fingerprint", has, f"write {expected}"
    return None


class PortContract(NamedTuple):
    """A well-formed contract of either generation."""

    name: str
    # Empty for a sidecar contract, whose fingerprint follows from its name.
    fingerprint: str

    def agrees_with(self, other: "PortContract") -> bool:
        """The names are equal, and so are the fingerprints where both have one."""
        prints = self.fingerprint, other.fingerprint
        return self.name == other.name and (not all(prints) or prints[0] == prints[1])

    def described(self, against: "PortContract") -> str:
        """How it differs from another, to follow the word "with"."""
        if self.name == against.name:
            return f"another fingerprint for the contract {quote(self.name)}"
        return f"the contract {quote(self.name)} and not {quote(against.name)}"


class ContractReader:
    """Checks each distinct contract once, since many ports have the same."""

    def __init__(self) -> None:
        self._known: dict[tuple[Contract, bool], PortContract | None] = {}

    def of(
        self, streamlet: Streamlet, descriptor: Descriptor | Misshapen, port: DeclaredPort | None
    ) -> PortContract | None:
        if not (port and port.contract and isinstance(descriptor, Descriptor)):
            return None
        if not generation_is_clear(streamlet, descriptor):
            return None
        contract, engine = key = port.contract, descriptor.engine is not None
        if key not in self._known:
            name = (contract.name if engine else contract.schema_name) or ""
            sound = PortContract(name, (contract.fingerprint or "") if engine else "")
            self._known[key] = None if contract_fault(contract, engine) else sound
        return self._known[key]

    def of_port(self, flow: ResolvedFlow, port: Port) -> PortContract | None:
        streamlet = flow.streamlets[port.streamlet_index]
        return self.of(streamlet.spec, streamlet.descriptor, port.declared)
