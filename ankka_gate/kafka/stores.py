"""Java's key and trust stores as PEM, the one form that librdkafka reads for both.

A store is recognised by its bytes, since its declared type is often absent or wrong. JKS is read
here because the one library for it needs a C compiler to install.
"""

import hashlib
import io
import re
import textwrap
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import pkcs12

_JKS_MAGIC = b"\xfe\xed\xfe\xed"
_JKS_SALT = b"Mighty Aphrodite"
_SHA1_BYTES = 20
_PEM_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \1-----", re.DOTALL)


class StoreError(ValueError):
    """Its message completes a sentence about the store."""


class Store(NamedTuple):
    # PEM. With a key, its own certificate comes first.
    certificates: str
    key: str | None


def read_store(data: bytes, password: str | None, key_password: str | None = None) -> Store:
    try:
        if data.startswith(_JKS_MAGIC):
            certificates, key = _read_jks(data, password, key_password or password)
        elif b"-----BEGIN " in data:
            certificates, key = _read_pem(data.decode(errors="replace"), key_password)
        elif data.startswith(b"\x30"):
            certificates, key = _read_pkcs12(data, password)
        else:
            raise StoreError("is neither PEM, PKCS#12 nor JKS")
    except StoreError:
        raise
    except (ValueError, TypeError, IndexError, UnsupportedAlgorithm):
        raise StoreError("is damaged, or its password is wrong or missing") from None
    pem = serialization.Encoding.PEM
    plain = (pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Store(
        "".join(certificate.public_bytes(pem).decode() for certificate in certificates),
        key.private_bytes(*plain).decode() if key else None,
    )


_Contents = tuple[list[x509.Certificate], PrivateKeyTypes | None]


def _read_pem(text: str, key_password: str | None) -> _Contents:
    certificates, key = [], None
    for label, body in _PEM_BLOCK.findall(text):
        # Continued lines of a properties file arrive as one. Only an old encrypted key has headers.
        if "Proc-Type" not in body:
            body = "\n" + textwrap.fill("".join(body.split()), 64) + "\n"
        block = f"-----BEGIN {label}-----{body}-----END {label}-----\n".encode()
        if label == "CERTIFICATE":
            certificates.append(x509.load_pem_x509_certificate(block))
        elif label.endswith("PRIVATE KEY"):
            password = key_password.encode() if key_password and b"ENCRYPTED" in block else None
            key = serialization.load_pem_private_key(block, password)
    return certificates, key


def _read_pkcs12(data: bytes, password: str | None) -> _Contents:
    key, own, others = pkcs12.load_key_and_certificates(
        data, password.encode() if password else None
    )
    return ([own] if own else []) + others, key


def _read_jks(data: bytes, password: str | None, key_password: str | None) -> _Contents:
    body, digest = data[:-_SHA1_BYTES], data[-_SHA1_BYTES:]
    # As in Java, a store is only verified when it is given a password.
    if password and _sha1(password.encode("utf-16-be") + _JKS_SALT + body) != digest:
        raise ValueError
    stream = io.BytesIO(body[8:])

    def number(size: int) -> int:
        return int.from_bytes(stream.read(size))

    def sized(size: int) -> bytes:
        return stream.read(number(size))

    def certificate() -> x509.Certificate:
        sized(2)
        return x509.load_der_x509_certificate(sized(4))

    trusted: list[x509.Certificate] = []
    chain: list[x509.Certificate] = []
    key = None
    for _ in range(number(4)):
        is_key = number(4) == 1
        sized(2), number(8)  # The alias and the date.
        if not is_key:
            trusted.append(certificate())
            continue
        protected, its_chain = sized(4), [certificate() for _ in range(number(4))]
        if key is None and key_password:
            key, chain = _unprotect(protected, key_password.encode("utf-16-be")), its_chain
    return chain + trusted, key


def _sha1(data: bytes) -> bytes:
    return hashlib.sha1(data, usedforsecurity=False).digest()


def _der_item(data: bytes) -> tuple[bytes, bytes]:
    """The content of the first DER item, and what follows the item."""
    start, length = 2, data[1]
    if length & 0x80:
        start += length & 0x7F
        length = int.from_bytes(data[2:start])
    return data[start : start + length], data[start + length :]


def _unprotect(info: bytes, password: bytes) -> PrivateKeyTypes:
    """Undoes JKS's key protection: a salt, the key XORed with a SHA-1 chain, and a checksum."""
    _, after_algorithm = _der_item(_der_item(info)[0])
    protected, _ = _der_item(after_algorithm)
    block, hidden = protected[:_SHA1_BYTES], protected[_SHA1_BYTES:-_SHA1_BYTES]
    pad = b""
    while len(pad) < len(hidden):
        block = _sha1(password + block)
        pad += block
    plain = bytes(a ^ b for a, b in zip(hidden, pad, strict=False))
    if _sha1(password + plain) != protected[-_SHA1_BYTES:]:
        raise ValueError
    return serialization.load_der_private_key(plain, None)
