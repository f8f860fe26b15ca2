"""What the certificate Secret should hold now.

Its keys:
  tls.crt, tls.key        the serving pair
  ca.crt                  every CA to trust; this is what is published
  signer.crt, signer.key  the CA that signs
  next.crt, next.key      during a rotation, the CA that is trusted and does not sign yet

Each certificate is renewed at two thirds of its lifetime. A new CA signs only once it has been
published for a while, and an old one stays trusted until it expires.
"""

from collections.abc import Mapping
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from certs.issuing import (
    BACKDATING,
    Pair,
    issue_ca,
    issue_serving,
    names_of,
    pem,
    read_certificates,
    read_pair,
)

_LONGEST_SETTLING = 60
_OUR_KEYS = ("tls.crt", "tls.key", "ca.crt", "signer.crt", "signer.key", "next.crt", "next.key")


class Wanted(NamedTuple):
    names: frozenset[str]
    lifetime: float
    ca_lifetime: float


def _is_valid(certificate: x509.Certificate, now: float) -> bool:
    return now < certificate.not_valid_after_utc.timestamp()


def _is_due(certificate: x509.Certificate, now: float) -> bool:
    start = (certificate.not_valid_before_utc + BACKDATING).timestamp()
    return now >= start + (certificate.not_valid_after_utc.timestamp() - start) * 2 / 3


def _is_signed_by(pair: Pair, ca: Pair) -> bool:
    try:
        pair.certificate.verify_directly_issued_by(ca.certificate)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def advance(
    data: Mapping[str, bytes], wanted: Wanted, now: float, published_for: float
) -> dict[str, bytes]:
    """`published_for` is how long the webhook configurations have held all of `ca.crt`."""

    def stored(name: str) -> Pair | None:
        pair = read_pair(data.get(f"{name}.crt", b""), data.get(f"{name}.key", b""))
        return pair if pair and _is_valid(pair.certificate, now) else None

    signer, successor, serving = stored("signer"), stored("next"), stored("tls")
    trusted = [c for c in read_certificates(data.get("ca.crt", b"")) if _is_valid(c, now)]

    settled = published_for >= min(_LONGEST_SETTLING, wanted.ca_lifetime / 12)
    if successor and (signer is None or (settled and successor.certificate in trusted)):
        signer, successor = successor, None
    elif signer is None:
        signer = issue_ca(now, wanted.ca_lifetime)
    elif successor is None and _is_due(signer.certificate, now):
        successor = issue_ca(now, wanted.ca_lifetime)

    # Replicas that want different names during an upgrade must not undo each other.
    names = set(wanted.names) | (names_of(serving.certificate) if serving else set())
    if (
        serving is None
        or not _is_signed_by(serving, signer)
        or names != names_of(serving.certificate)
        # One that ends with its CA gains nothing from renewal.
        or (
            _is_due(serving.certificate, now)
            and serving.certificate.not_valid_after_utc < signer.certificate.not_valid_after_utc
        )
    ):
        serving = issue_serving(signer, names, now, wanted.lifetime)

    result = {key: value for key, value in data.items() if key not in _OUR_KEYS}
    for name, pair in (("tls", serving), ("signer", signer), ("next", successor)):
        if pair:
            result |= {f"{name}.crt": pair.certificate_pem, f"{name}.key": pair.key_pem}
    trusted += [
        ca.certificate for ca in (signer, successor) if ca and ca.certificate not in trusted
    ]
    return result | {"ca.crt": b"".join(map(pem, trusted))}
