"""A TopicReport: the record of what was seen of a flow's topics, and which it created."""

from enum import StrEnum

from ankka_gate.flow.model import Flow
from ankka_gate.flow.objects import Object, Record
from ankka_gate.flow.pod import Condition


class State(StrEnum):
    PRESENT = "Present"
    MISSING = "Missing"
    CREATING = "Creating"
    REJECTED = "Rejected"
    UNAUTHORIZED = "Unauthorized"
    UNREACHABLE = "Unreachable"
    NOT_CHECKED = "NotChecked"


class Drift(Record, frozen=True):
    # "partitions", "replicas", or the key of a topic config.
    setting: str
    wanted: str
    actual: str

    @property
    def is_size(self) -> bool:
        return self.setting in ("partitions", "replicas")

    def __str__(self) -> str:
        return f"{self.setting} is {self.actual}, not {self.wanted}"


class TopicRecord(Record, frozen=True):
    id: str
    name: str
    state: State
    managed: bool
    # This flow created the topic that has `topic_id`.
    created: bool
    # The cluster's name, or the topic's own brokers.
    location: str = ""
    detail: str = ""
    # What the last look that was answered found. It stands through an outage.
    exists: bool | None = None
    cluster_id: str = ""
    topic_id: str = ""
    # Of the flows that manage this topic, this is the one that keeps it.
    holder: bool = False
    drift: tuple[Drift, ...] = ()
    # When the topic was last found gone or replaced, and its records with it.
    vanished_at: str | None = None


class RetiredTopic(Record, frozen=True):
    """A topic that the flow created, and no longer manages or no longer reaches."""

    name: str
    location: str = ""
    cluster_id: str = ""
    topic_id: str = ""


class StreamletRecord(Record, frozen=True):
    name: str
    ready: bool
    reason: str = ""
    waiting_for: tuple[str, ...] = ()


class ClusterRecord(Record, frozen=True):
    """The Kafka cluster id that a Secret is expected to lead to."""

    name: str
    id: str


class ReportedFinding(Record, frozen=True):
    rule: str
    severity: str
    field: str
    message: str


class ReportStatus(Record, frozen=True):
    flow_uid: str = ""
    flow_generation: int = 0
    # Present topics out of all, such as "2/3".
    present: str = ""
    conditions: tuple[Condition, ...] = ()
    topics: tuple[TopicRecord, ...] = ()
    streamlets: tuple[StreamletRecord, ...] = ()
    retired: tuple[RetiredTopic, ...] = ()
    clusters: tuple[ClusterRecord, ...] = ()
    findings: tuple[ReportedFinding, ...] = ()
    # Entries left out to keep the report within its size.
    omitted: int = 0

    def condition(self, kind: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == kind), None)

    @property
    def created(self) -> set[tuple[str, str]]:
        """The name and topic id of every topic that the flow is known to have created."""
        return {(t.name, t.topic_id) for t in self.topics if t.created} | {
            (t.name, t.topic_id) for t in self.retired
        }


class Report(Object, frozen=True):
    status: ReportStatus = ReportStatus()


def record_of(flow: Flow, report: Report | None) -> ReportStatus:
    """A report left by an earlier flow of the same name says nothing about this one."""
    is_ours = report is not None and report.status.flow_uid == flow.metadata.uid
    return report.status if report and is_ours else ReportStatus()
