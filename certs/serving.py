"""The webhook's TLS context. It reloads in place and keeps the last good pair."""

import asyncio
import logging
import ssl
import tempfile
from pathlib import Path

from prometheus_client import Gauge

from certs.issuing import read_certificates

log = logging.getLogger(__name__)

EXPIRY = Gauge(
    "ankka_gate_certificate_expiry_timestamp_seconds",
    "When the certificate in use expires.",
    ["certificate"],
)


class ServingContext:
    def __init__(self, client_ca: str | None = None) -> None:
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.minimum_version = ssl.TLSVersion.TLSv1_2
        if client_ca:
            self.context.load_verify_locations(client_ca)
            self.context.verify_mode = ssl.CERT_REQUIRED
        self.loaded = asyncio.Event()
        self._offered = (b"-", b"-")

    def offer(self, certificate: bytes, key: bytes) -> None:
        """Serves this pair from the next connection on, if it is sound."""
        if (certificate, key) == self._offered:
            return
        self._offered = certificate, key
        with tempfile.NamedTemporaryFile() as file:
            file.write(certificate + b"\n" + key)
            file.flush()
            try:
                expiry = read_certificates(certificate)[0].not_valid_after_utc
                # A failed load would leave the live context with half a pair.
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(file.name, password=b"")
            except (ssl.SSLError, IndexError):
                log.warning(
                    "tls.crt and tls.key are missing, damaged or not a pair; not using them"
                )
                return
            self.context.load_cert_chain(file.name)
        EXPIRY.labels("serving").set(expiry.timestamp())
        log.info("serving a certificate that expires at %s", expiry.isoformat())
        self.loaded.set()

    async def follow_directory(self, directory: Path) -> None:
        def read(name: str) -> bytes:
            try:
                return (directory / name).read_bytes()
            except OSError:
                return b""

        while True:
            self.offer(read("tls.crt"), read("tls.key"))
            await asyncio.sleep(1)
