"""Keeps the certificate Secret that all replicas share, and publishes its CA."""

import asyncio
import contextlib
import logging
import time
from typing import Any

from ankka_gate.flow.names import PRODUCT
from ankka_gate.flow.objects import Object, Record, Secret
from ankka_gate.kube.api import STRATEGIC_PATCH, Api, ApiError
from ankka_gate.kube.cache import Cache, keeper
from ankka_gate.kube.resources import MUTATING_WEBHOOKS, SECRETS, VALIDATING_WEBHOOKS
from certs.issuing import read_certificates
from certs.rotation import Wanted, advance
from certs.serving import EXPIRY, ServingContext

log = logging.getLogger(__name__)

SECRET_NAME = "ankka-gate-webhook-certs"


class _ClientConfig(Record, frozen=True):
    ca_bundle: bytes = b""


class _Webhook(Record, frozen=True):
    name: str
    client_config: _ClientConfig


class _Configuration(Object, frozen=True):
    webhooks: tuple[_Webhook, ...] = ()


class CertificateKeeper:
    """Replicas need no leader: each write names the version that it read, so one of them wins."""

    def __init__(self, api: Api, namespace: str, wanted: Wanted, serving: ServingContext) -> None:
        self._api = api
        self._namespace = namespace
        self._key = f"{namespace}/{SECRET_NAME}"
        self._wanted = wanted
        self._serving = serving
        self._secret = Cache(api, SECRETS, keeper(Secret), namespace=namespace, name=SECRET_NAME)
        self._configurations = {
            resource: Cache(api, resource, keeper(_Configuration), name=PRODUCT)
            for resource in (MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS)
        }
        self._last_data: dict[str, bytes] = {}
        self._published = (b"", 0.0)
        # Set once the API server first trusts what is served.
        self.trusted = asyncio.Event()

    def _published_for(self, bundle: bytes) -> float:
        published, since = self._published
        return time.monotonic() - since if published and published == bundle else 0

    async def _store(self) -> dict[str, bytes]:
        secret = self._secret.items.get(self._key)
        # A Secret that was deleted or emptied is put back as it was, so that nothing changes.
        data = secret.data if secret and secret.data else self._last_data
        data = advance(
            data, self._wanted, time.time(), self._published_for(data.get("ca.crt", b""))
        )
        if secret is None:
            labels = {"app.kubernetes.io/name": PRODUCT}
            body = {"metadata": {"name": SECRET_NAME, "labels": labels}, "data": data}
            path = SECRETS.collection(self._namespace)
            self._secret.wrote(await self._api.send("POST", path, body))
        elif data != secret.data:
            patch = {
                "metadata": {"resourceVersion": secret.metadata.resource_version},
                "data": dict.fromkeys(secret.data) | data,
            }
            self._secret.wrote(await self._api.patch(SECRETS.item(self._key), patch))
        self._last_data = data
        return data

    async def _publish(self, bundle: bytes) -> None:
        for resource, cache in self._configurations.items():
            configuration = cache.items.get(PRODUCT, _Configuration())
            stale = [w.name for w in configuration.webhooks if w.client_config.ca_bundle != bundle]
            if not stale:
                continue
            self._published = b"", 0.0
            # Another replica may have published a newer bundle than our watch has shown us.
            current = await self._api.get(SECRETS, self._key, Secret)
            if current is None or current.data.get("ca.crt") != bundle:
                raise ApiError(409, "the certificate Secret has changed")
            patch = {
                "metadata": {"resourceVersion": configuration.metadata.resource_version},
                "webhooks": [{"name": n, "clientConfig": {"caBundle": bundle}} for n in stale],
            }
            cache.wrote(await self._api.patch(resource.item(PRODUCT), patch, STRATEGIC_PATCH))
            log.info("published the CA to the %s", resource.plural[:-1])
        if self._published[0] != bundle:
            self._published = bundle, time.monotonic()

    async def _keep(self) -> None:
        data = await self._store()
        self._serving.offer(data["tls.crt"], data["tls.key"])
        signer = read_certificates(data["signer.crt"])[0]
        EXPIRY.labels("ca").set(signer.not_valid_after_utc.timestamp())
        await self._publish(data["ca.crt"])
        self.trusted.set()

    async def run(self) -> None:
        changed = asyncio.Event()
        complaint = ""
        async with asyncio.TaskGroup() as tasks:
            caches: list[Cache[Any]] = [self._secret, *self._configurations.values()]
            for cache in caches:
                cache.listeners.append(lambda key, old, new: changed.set())
                tasks.create_task(cache.run())
            for cache in caches:
                await cache.synced.wait()
            while True:
                changed.clear()
                pause = min(10, self._wanted.lifetime / 30)
                try:
                    await self._keep()
                    complaint = ""
                except ApiError as error:
                    if error.status != 409 and str(error) != complaint:
                        log.warning("cannot keep the certificate: %s", error)
                    complaint, pause = str(error), min(pause, 1)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), pause)
