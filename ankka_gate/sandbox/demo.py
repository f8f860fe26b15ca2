"""The main job, shown with real kubectl. Each claim is checked, and a false one stops the demo."""

import time
from collections.abc import Callable

from confluent_kafka.admin import ConfigResource, NewTopic  # type: ignore[attr-defined]
from rich.console import Console

from ankka_gate.bundled import EXAMPLES
from ankka_gate.flow.names import READINESS_GATE
from ankka_gate.sandbox.errors import SandboxError
from ankka_gate.sandbox.sandbox import Sandbox

_INPUT = "shop.cart-events.v1"
_GATE = f'.status.conditions[?(@.type=="{READINESS_GATE}")]'
_POD_COLUMNS = f"custom-columns=POD:.metadata.name,GATE:{_GATE}.status,WHY:{_GATE}.message"


def _expect(holds: object, claim: str) -> None:
    if not holds:
        raise SandboxError(f"the demo expected {claim}")


class Demo:
    def __init__(self, sandbox: Sandbox, console: Console) -> None:
        self._plane = sandbox.plane
        self._kafka = sandbox.broker.admin()
        self._console = console

    def _heading(self, text: str) -> None:
        self._console.print(f"\n{text}", style="bold")

    def _kubectl(self, *arguments: str, shown: str = "") -> str:
        real = [str(EXAMPLES.parent / a) if a.startswith("examples/") else a for a in arguments]
        done = self._plane.try_kubectl(*real)
        self._console.print(f"\n$ kubectl {shown or ' '.join(arguments)}", style="cyan")
        output = done.stderr + done.stdout
        self._console.print(output.rstrip(), style="red" if done.returncode else None)
        return output

    def _field(self, name: str, path: str) -> str:
        return self._plane.kubectl("get", name, "-o", f"jsonpath={{{path}}}")

    def _gate(self, streamlet: str) -> str:
        return self._field(f"pod/cart-{streamlet}", f"{_GATE}.status")

    def _phase(self) -> str:
        return self._field("aflow/cart", ".status.phase")

    def _wait(self, claim: str, holds: Callable[[], bool]) -> float:
        started = time.monotonic()
        while not holds():
            _expect(time.monotonic() - started < 30, f"{claim} within 30 s")
        return time.monotonic() - started

    def _show_state(self) -> None:
        self._kubectl("get", "pods", "-o", _POD_COLUMNS, shown="get pods -o custom-columns=...")
        self._kubectl("get", "aflow")
        self._kubectl("get", "topicreport")

    def refusals(self) -> None:
        self._heading("1. Broken flows are refused at kubectl apply, and not stored.")
        for name, rule in (
            ("produce-to-unmanaged", "produce-to-unmanaged"),
            ("no-partition-source", "partitions-missing"),
            ("missing-cluster", "cluster-secret-missing"),
        ):
            output = self._kubectl("apply", "-f", f"examples/broken/{name}.yaml")
            _expect(f"[{rule}]" in output, f"a denial by {rule}")
        _expect("No resources" in self._kubectl("get", "aflow"), "that no flow is stored")

    def creation(self) -> None:
        self._heading("2. A good flow is admitted with its Kafka names, and its topics appear.")
        _expect("created" in self._kubectl("apply", "-f", "examples/cart.yaml"), "an admission")
        self._kubectl("get", "aflow", "cart", "-o", "jsonpath={.spec.topics[*].name}")
        self._wait("the managed topics", lambda: self._phase() == "Degraded")
        self._wait(
            "both of them", lambda: self._field("topicreport/cart", ".status.present") == "2/3"
        )
        self._console.print("\nKafka now has:")
        for name, topic in sorted(self._kafka.list_topics(timeout=10).topics.items()):
            resource = ConfigResource("topic", name)
            config = self._kafka.describe_configs([resource])[resource].result()
            self._console.print(
                f"  {name}: partitions={len(topic.partitions)} "
                f"replicas={len(topic.partitions[0].replicas)} "
                f"retention.ms={config['retention.ms'].value}"
            )

    def gating(self) -> None:
        self._heading(f"3. {_INPUT} is missing, so only its reader is held back.")
        self._kubectl("apply", "-f", "examples/cart-pods.yaml")
        self._wait(
            "the gates", lambda: (self._gate("router"), self._gate("sink")) == ("False", "True")
        )
        self._show_state()
        _expect(_INPUT not in self._kafka.list_topics(timeout=10).topics, "no auto-creation")

    def recovery(self) -> None:
        self._heading(f"4. The owner of {_INPUT} creates it.")
        self._kafka.create_topics([NewTopic(_INPUT, 3, 1)])[_INPUT].result()
        took = self._wait(
            "readiness", lambda: (self._gate("router"), self._phase()) == ("True", "Ready")
        )
        self._console.print(f"\nThe gate was true and the flow Ready after {took:.1f} s.")
        self._show_state()
        self._heading("   And deletes it again.")
        self._kafka.delete_topics([_INPUT])[_INPUT].result()
        took = self._wait("the gate to close", lambda: self._gate("router") == "False")
        self._console.print(f"\nThe gate was false after {took:.1f} s.")
        self._wait("the flow's phase to follow", lambda: self._phase() == "Degraded")
        self._show_state()

    def run(self) -> None:
        self.refusals()
        self.creation()
        self.gating()
        self.recovery()
