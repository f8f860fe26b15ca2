"""The controller's writes to flows and reports. Each names the version that it was planned from."""

from typing import Any

from ankka_gate.flow.model import Flow
from ankka_gate.flow.names import FINALIZER, GATE_API_VERSION
from ankka_gate.flow.objects import Meta
from ankka_gate.flow.report import Report, ReportStatus
from ankka_gate.kube.api import Api
from ankka_gate.kube.resources import FLOWS, TOPIC_REPORTS
from controller.caches import Caches


def _finalizers(meta: Meta, ours: bool) -> list[str]:
    return [each for each in meta.finalizers if each != FINALIZER] + ([FINALIZER] if ours else [])


def finalizer_patch(meta: Meta, ours: bool) -> dict[str, Any]:
    return {
        "metadata": {
            "resourceVersion": meta.resource_version,
            "finalizers": _finalizers(meta, ours),
        }
    }


class Writes:
    def __init__(self, api: Api, caches: Caches) -> None:
        self._api = api
        self._flows = caches.world.flows
        self._reports = caches.reports

    async def set_finalizer(self, flow: Flow, present: bool) -> None:
        patch = finalizer_patch(flow.metadata, present)
        self._flows.wrote(await self._api.patch(FLOWS.item(flow.key), patch))

    async def release_report(self, report: Report) -> None:
        patch = finalizer_patch(report.metadata, False)
        self._reports.wrote(await self._api.patch(TOPIC_REPORTS.item(report.metadata.key), patch))

    async def write_report(
        self, flow: Flow, report: Report | None, status: ReportStatus, finalizer: bool
    ) -> None:
        old = report.metadata if report else Meta()
        body = {
            "apiVersion": GATE_API_VERSION,
            "kind": "TopicReport",
            "metadata": {
                "name": flow.metadata.name,
                "resourceVersion": old.resource_version,
                "labels": old.labels,
                "annotations": old.annotations,
                "finalizers": _finalizers(old, finalizer),
                "ownerReferences": [flow.as_owner],
            },
            "status": status,
        }
        self._reports.wrote(
            await self._api.save(TOPIC_REPORTS, flow.key, body, exists=bool(report))
        )

    async def write_status(self, flow: Flow, status: dict[str, Any]) -> None:
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": flow.metadata.uid},
            {"op": "add", "path": "/status", "value": status},
        ]
        path = f"{FLOWS.item(flow.key)}/status"
        self._flows.wrote(await self._api.patch(path, patch, "application/json-patch+json"))
