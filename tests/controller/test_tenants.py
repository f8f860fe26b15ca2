"""A heavy tenant beside a light one, on the real servers."""

import threading
import time

import pytest

from ankka_gate.sandbox.probes import answers_ok
from tests.support.objects import flow, managed, namespace, unmanaged
from tests.support.waiting import becomes


@pytest.fixture
def probes(site):
    """Probes both servers throughout a test, and gathers each (server, path, whether it passed)."""
    answers, done = set(), threading.Event()

    def probe():
        while not done.wait(0.05):
            for server in ("webhook-http", "controller-http"):
                for path in ("/healthz", "/readyz"):
                    answers.add((server, path, answers_ok(site.sandbox.ports[server], path)))

    prober = threading.Thread(target=probe)
    prober.start()
    yield answers
    done.set()
    prober.join()


def test_heavy_flows_delay_no_other_tenants_apply_or_topics(site, ns, probes):
    heavy = f"{ns}-heavy"
    site.create(namespace(heavy))
    keys = flow(heavy, managed(topicConfig={f"{n:x}": "" for n in range(100_000)}))
    lease = site.get("Lease", "ankka-gate/ankka-gate-controller")["spec"]["acquireTime"]
    for number in range(3):
        inputs = (unmanaged(f"{ns}.{number}.{n}", f"t{n}") for n in range(300))
        config = managed(consumerConfig={f"{n:x}": "" for n in range(30_000)})
        site.create(flow(heavy, *inputs, config, name=f"stored-{number}"), unchecked=True)

    answers = []
    senders = [
        threading.Thread(target=lambda: answers.append(site.try_create(keys, dry_run=True)))
        for _ in range(4)
    ]
    for sender in senders:
        sender.start()
    started = time.monotonic()
    site.running(flow(ns, managed()))
    took = time.monotonic() - started
    for sender in senders:
        sender.join()

    assert took < 10
    assert [answer.denied_by for answer in answers] == [["flow-too-large"]] * 4
    becomes(lambda: site.condition(f"{heavy}/stored-2", "Ready").get("reason"), "Refused")
    assert site.get("Lease", "ankka-gate/ankka-gate-controller")["spec"]["acquireTime"] == lease
    assert [passed for _, _, passed in set(probes)] == [True] * 4, probes
