"""Reviews against the caches, and reads again whatever a denial rests on.

A Secret and its flow in one `kubectl apply` arrive closer together than a watch can deliver.
"""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import structs

from ankka_gate.flow.cluster import read_cluster
from ankka_gate.flow.model import Flow
from ankka_gate.flow.names import CLUSTER_SECRET_PREFIX
from ankka_gate.flow.objects import Object, Secret
from ankka_gate.kube.api import Api, ApiError
from ankka_gate.kube.resources import FLOWS, NAMESPACES, SECRETS
from ankka_gate.rules.finding import LISTED_FINDINGS, Basis, Finding
from ankka_gate.rules.review import Change, review
from ankka_gate.rules.world import World

# The API server gives a webhook five seconds.
_DEADLINE = 3.0
_READS_AT_ONCE = 16


class CannotCheckError(Exception):
    pass


class FreshReads:
    """Requests share a read, but only one that has not begun, and so is newer than them all."""

    def __init__(self, api: Api, clusters_namespace: str) -> None:
        self._api = api
        self._clusters_namespace = clusters_namespace
        self._slots = asyncio.Semaphore(_READS_AT_ONCE)
        self._waiting: dict[Basis, asyncio.Task[Any]] = {}
        self._running: dict[Basis, asyncio.Task[Any]] = {}

    async def _get(self, basis: Basis) -> Object | None:
        if basis.kind == "flow":
            return await self._api.get(FLOWS, basis.key, Flow)
        if basis.kind == "namespace":
            return await self._api.get(NAMESPACES, basis.key, Object)
        key = f"{self._clusters_namespace}/{CLUSTER_SECRET_PREFIX}{basis.key}"
        secret = await self._api.get(SECRETS, key, Secret)
        return read_cluster(secret) if secret else None

    async def _read(self, basis: Basis) -> Object | ApiError | None:
        me = self._waiting[basis]
        try:
            async with asyncio.timeout(_DEADLINE):
                if earlier := self._running.get(basis):
                    await asyncio.wait([earlier])
                async with self._slots:
                    self._running[basis] = self._waiting.pop(basis)
                    return await self._get(basis)
        except ApiError as error:
            return error
        except TimeoutError:
            return ApiError(0, "the API server did not answer in time")
        finally:
            for tasks in (self._waiting, self._running):
                if tasks.get(basis) is me:
                    del tasks[basis]

    async def read(self, wanted: Iterable[Basis]) -> dict[Basis, Any]:
        tasks = {}
        for basis in wanted:
            if basis not in self._waiting:
                self._waiting[basis] = asyncio.create_task(self._read(basis))
            tasks[basis] = self._waiting[basis]
        await asyncio.wait(tasks.values())
        results = {basis: task.result() for basis, task in tasks.items()}
        for result in results.values():
            if isinstance(result, ApiError):
                raise CannotCheckError(str(result))
        return results


def _overlaid(world: World, fresh: dict[Basis, Any]) -> World:
    def of(kind: str) -> dict[str, Any]:
        return {basis.key: value for basis, value in fresh.items() if basis.kind == kind}

    def over(cached: Any, changes: dict[str, Any]) -> Any:
        return {k: v for k, v in {**cached, **changes}.items() if v} if changes else cached

    return structs.replace(
        world,
        clusters=over(world.clusters, of("cluster")),
        namespaces=over(world.namespaces, of("namespace")),
        flows=world.flows.with_fresh(of("flow")),
    )


class Reviewer:
    def __init__(self, world: Callable[[], World], reads: FreshReads) -> None:
        self._world = world
        self._reads = reads

    async def review(self, change: Change, namespace: str) -> list[Finding]:
        """Raises CannotCheckError if the only grounds for a denial cannot be confirmed."""
        world = self._world()
        findings = review(change, world)
        unread = [Basis("namespace", namespace)]
        # A namespace made in the same apply has labels that may select a policy.
        if not (world.policies and namespace and namespace not in world.namespaces):
            unread = _unconfirmed(findings, {})
        if not unread:
            return findings
        fresh: dict[Basis, Any] = {}
        try:
            async with asyncio.timeout(_DEADLINE):
                while unread:
                    fresh |= await self._reads.read(unread)
                    findings = review(change, _overlaid(self._world(), fresh))
                    unread = _unconfirmed(findings, fresh)
        except (CannotCheckError, TimeoutError) as error:
            findings = [f for f in findings if all(basis in fresh for basis in f.basis)]
            if not any(finding.denies for finding in findings):
                raise CannotCheckError(str(error) or "the API server is slow") from None
        return findings


def _unconfirmed(findings: list[Finding], fresh: dict[Basis, Any]) -> list[Basis]:
    listed = [finding for finding in findings if finding.denies][:LISTED_FINDINGS]
    return list({basis: None for f in listed for basis in f.basis if basis not in fresh})
