"""Everything that the plan for one flow depends on."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from ankka_gate.flow.report import Report, ReportStatus
from ankka_gate.flow.resolve import ResolvedFlow, ResolvedTopic
from ankka_gate.flow.text import timestamp
from ankka_gate.rules.finding import Finding
from ankka_gate.rules.world import World
from controller.planning.ledger import Observation
from controller.planning.mode import Mode


class Situation(Struct, frozen=True):
    flow: ResolvedFlow
    findings: list[Finding]
    # One for each topic. None until the first look at it has ended.
    observations: Sequence[Observation | None]
    # What was last recorded for this very flow.
    previous: ReportStatus
    world: World
    mode: Mode
    reports: Mapping[str, Report]
    # By cluster name, the Kafka cluster ids that reports have recorded.
    recorded_ids: Mapping[str, Collection[str]]
    leading_since: float
    delete_timeout: float

    @property
    def timestamp(self) -> str:
        return timestamp(self.world.now)

    def expected_ids(self, topic: ResolvedTopic) -> set[str]:
        name = topic.cluster_name or ""
        ours = (cluster.id for cluster in self.previous.clusters if cluster.name == name)
        return {*self.recorded_ids.get(name, ()), *ours}
