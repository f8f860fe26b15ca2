"""1,000 stored flows with 4,000 topics, from the controller's start until all are Ready."""

import asyncio
import itertools
import time

from confluent_kafka.admin import NewTopic

from ankka_gate.kube.api import Api
from ankka_gate.kube.resources import EVENTS, FLOWS, TOPIC_REPORTS
from ankka_gate.sandbox.probes import answers_ok
from benchmarks import figures, workload
from tests.support.waiting import eventually

_FLOWS = 1000
_WORKERS = 8


def _store(site):
    site.sandbox.stop("controller")
    flows = [workload.typical(f"flow-{n}") for n in range(_FLOWS)]
    workload.in_parallel(site.create, flows)
    return flows


def _ours():
    with workload.sandbox() as site:
        _store(site)
        port, before = site.sandbox.ports["controller-http"], workload.api_writes(site)
        started = time.monotonic()
        site.sandbox.launch("controller")
        eventually(lambda: answers_ok(port, "/readyz"))
        # Each look costs the controller and this process some time, so there are few at first.
        while left := _FLOWS - (site.metric("controller", "ankka_gate_flows", phase="Ready") or 0):
            assert time.monotonic() - started < 600
            time.sleep(max(0.1, left / 400))
        eventually(lambda: site.metric("controller", "ankka_gate_queue_depth", queue="flows") == 0)
        seconds, writes = time.monotonic() - started, workload.writes_since(site, before)
        assert {flow["status"]["phase"] for flow in site.list("AnkkaFlow")} == {"Ready"}
        samples = site.get("TopicReport", "default/flow-0"), site.get("AnkkaFlow", "default/flow-0")
        return seconds, writes, (*samples, site.list("Event", "default")[0])


async def _bare_writes(kubeconfig, writes, samples):
    """As many writes of each kind as the controller made, with its bodies and its concurrency."""
    report, flow, event = ({k: v for k, v in each.items() if k != "metadata"} for each in samples)
    versions = {}

    async def write(api, kind, number):
        name = f"flow-{number % _FLOWS}"
        if kind == "events":
            await api.send(
                "POST", EVENTS.collection("default"), event | {"metadata": {"name": f"e{number}"}}
            )
        elif kind == "ankkaflows/status":
            patch = [
                {"op": "add", "path": "/status", "value": flow["status"] | {"detail": str(number)}}
            ]
            await api.patch(
                FLOWS.item(f"default/{name}") + "/status", patch, "application/json-patch+json"
            )
        else:
            meta = {"name": name, "resourceVersion": versions.get(name, "")}
            body = report | {
                "metadata": meta,
                "status": report["status"] | {"present": str(number)},
            }
            answer = await api.save(TOPIC_REPORTS, f"default/{name}", body, exists=name in versions)
            versions[name] = answer.partition(b'"resourceVersion":"')[2].partition(b'"')[0].decode()

    async def worker(api, jobs):
        for job in jobs:
            await write(api, *job)

    kinds = ("topicreports", "ankkaflows/status", "events")
    jobs = ((kind, number) for kind in kinds for number in range(writes.get(kind, 0)))
    async with Api(str(kubeconfig)) as api:
        await asyncio.gather(*(worker(api, jobs) for _ in range(_WORKERS)))


def _reference(writes, samples):
    """The seconds until all calls are answered, and until the broker also shows the last topic."""
    with workload.sandbox() as site:
        topics = (topic for flow in _store(site) for topic in flow["spec"]["topics"][1:])
        kubeconfig = site.sandbox.plane.kubeconfig_for("ankka-gate", "ankka-gate-controller")
        site.sandbox.stop("webhook")
        started = time.monotonic()
        while batch := list(itertools.islice(topics, 500)):
            orders = [NewTopic(t["name"], 1, 1, config=t["topicConfig"]) for t in batch]
            for future in site.kafka.admin.create_topics(orders).values():
                future.result()
        asyncio.run(_bare_writes(kubeconfig, writes, samples))
        answered = time.monotonic() - started
        eventually(lambda: site.kafka.exists(orders[-1].topic), 120)
        return answered, time.monotonic() - started


def measure():
    ours, answered, shown = [], [], []
    for _ in range(3):
        seconds, writes, samples = _ours()
        until_answered, until_shown = _reference(writes, samples)
        ours.append(seconds)
        answered.append(until_answered)
        shown.append(until_shown)
        print(f"{seconds:.1f} s against {until_answered:.1f} s, with writes {writes}", flush=True)
    figures.show("until all are Ready", ours, "s", 1)
    figures.show("bare creations and writes, until they are answered", answered, "s", 1)
    figures.show_ratio("against those", ours, answered, "1.3 or less")
    figures.show("and until the broker shows the topics", shown, "s", 1)
    figures.show_ratio("against that", ours, shown)
