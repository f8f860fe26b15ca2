"""Ten minutes of churn, in which memory, threads and descriptors must stay flat."""

import itertools
import os
import statistics
import time

import psutil
import pytest

from tests.support.load import Load
from tests.support.objects import flow, managed, pod, secret
from tests.support.waiting import becomes

SECONDS = int(os.environ.get("SOAK_SECONDS", "600"))


def churn(site, number):
    """A pipeline's whole life, on a Secret that has just been rotated."""
    name = f"brief-{number}"
    site.update(secret("rotating", site.kafka.bootstrap, f"metadata.max.age.ms={100_000 + number}"))
    topic = managed(cluster="rotating", topicConfig={"retention.ms": "1000"})
    key = site.running(flow("default", topic, name=name, delete=True))
    site.create(pod("default", "writer", f"default-{name}", name))
    becomes(lambda: site.gate(key)[0], "True")
    for kind in ("Pod", "AnkkaFlow"):
        site.delete(kind, key)
        site.gone(kind, key)


@pytest.mark.timeout(SECONDS + 120, func_only=True)
def test_soak(site, replicas):
    site.create(secret("rotating", site.kafka.bootstrap))
    processes = {
        n: psutil.Process(site.sandbox.process(n).pid) for n in (*replicas.NAMES, "controller")
    }
    samples = {name: [] for name in processes}
    started = time.monotonic()
    with Load(site):
        for number in itertools.takewhile(
            lambda _: time.monotonic() < started + SECONDS, itertools.count()
        ):
            churn(site, number)
            for name, each in processes.items():
                samples[name].append(
                    (each.memory_info().rss / 2**20, each.num_threads(), each.num_fds())
                )
            time.sleep(-(time.monotonic() - started) % 1)

    print(f"{number + 1} pipelines made and deleted")
    growth = []
    for name, taken in samples.items():
        fifth = len(taken) // 5
        early, late = (
            [*map(statistics.median, zip(*part, strict=True))]
            for part in (taken[fifth : 2 * fifth], taken[-fifth:])
        )
        print(
            name,
            *(
                f"{unit} {a:.0f} -> {b:.0f}"
                for unit, a, b in zip(("MiB", "threads", "descriptors"), early, late, strict=True)
            ),
        )
        growth += [(name, a, b) for a, b in zip(early, late, strict=True) if b > a * 1.1 + 3]
    assert growth == []
