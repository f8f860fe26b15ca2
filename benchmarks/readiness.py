"""From a topic's creation until its pod's gate is true, with 1,000 flows waiting on others."""

import random
import threading
import time

from confluent_kafka.admin import NewTopic

from benchmarks import figures, workload
from tests.support.objects import pod
from tests.support.waiting import becomes

_WAITING = 1000
_TRIALS = 200


def measure():
    with workload.sandbox() as site:
        names = [f"flow-{n}" for n in range(_WAITING + _TRIALS)]
        flows = (workload.typical(n, shared=[f"{n}.in", *["input"] * 4]) for n in names)
        workload.in_parallel(site.create, flows)
        workload.in_parallel(site.create, (pod("default", "step-0", n, n) for n in names[:_TRIALS]))
        becomes(
            lambda: site.metric("controller", "ankka_gate_flows", phase="Degraded"), len(names), 300
        )
        becomes(lambda: site.metric("controller", "ankka_gate_closed_gates"), _TRIALS, 60)
        source, lock = random.Random(1), threading.Lock()

        def trial(name):
            with lock:
                pause = source.random()
            # So that creations fall anywhere between two polls.
            time.sleep(pause)
            site.kafka.admin.create_topics([NewTopic(f"{name}.in", 1, 1)])[f"{name}.in"].result()
            created = time.monotonic()
            becomes(lambda: site.gate(f"default/{name}")[0], "True")
            return time.monotonic() - created

        seconds = workload.in_parallel(trial, names[:_TRIALS], 8)
    figures.show(f"until the gate is true, {_TRIALS} trials", seconds, "s")
    print(f"p99: {figures.percentile(seconds, 0.99):.2f} s; target 2 s or less")
