"""The records in words: the report's conditions, the flow's status, and events."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import structs

from ankka_gate.flow.pod import Condition
from ankka_gate.flow.report import ReportStatus, State, TopicRecord
from ankka_gate.flow.text import count, printable, quote
from ankka_gate.rules.finding import Finding
from controller.planning.gates import gate_message
from controller.planning.records import TopicPlan
from controller.planning.situation import Situation
from controller.planning.steps import Note

# etcd takes 1.5 MiB for an object.
REPORT_BYTES = 768 << 10
_FLOW_STATUS_ENTRIES = 200
_REASONS = {
    State.MISSING: ("TopicMissing", "does not exist"),
    State.REJECTED: ("TopicRejected", "was refused by Kafka"),
    State.UNAUTHORIZED: ("Unauthorized", "is closed to our credentials"),
    State.UNREACHABLE: ("Unreachable", "cannot be reached"),
    State.NOT_CHECKED: ("NotChecked", "was not checked"),
    State.CREATING: ("Creating", "is being created"),
}


def _trouble(record: TopicRecord) -> str:
    text = f"topic {quote(record.name)} {_REASONS[record.state][1]}"
    return f"{text}: {record.detail}" if record.detail else text


def _first_of(texts: list[str]) -> str:
    more = f" (and {len(texts) - 1} more)" if len(texts) > 1 else ""
    return printable(texts[0], 900) + more


def _drift(record: TopicRecord) -> str:
    return f"topic {quote(record.name)}: " + ", ".join(map(str, record.drift[:10]))


def conditions(
    situation: Situation,
    records: list[TopicRecord],
    findings: list[Finding],
    refusals: list[Finding],
) -> tuple[Condition, ...]:
    def condition(kind: str, holds: bool, reason: str, message: str) -> Condition:
        was = situation.previous.condition(kind)
        since = (
            was.last_transition_time if was and was.status == str(holds) else situation.timestamp
        )
        return Condition(kind, str(holds), reason, message, since)

    denials = [str(finding) for finding in refusals or findings if finding.denies]
    if denials:
        reason = "Refused" if refusals else "AcceptedWithFindings"
        accepted = condition("Accepted", not refusals, reason, _first_of(denials))
    else:
        accepted = condition("Accepted", True, "Accepted", "no built-in rule denies it")

    total = len(situation.flow.topics)
    troubled = [record for record in records if record.state is not State.PRESENT]
    troubled.sort(key=lambda record: list(_REASONS).index(record.state))
    if refusals:
        ready = condition("Ready", False, "Refused", accepted.message)
    elif troubled:
        reason = _REASONS[troubled[0].state][0]
        ready = condition("Ready", False, reason, _first_of(list(map(_trouble, troubled))))
    elif len(records) < total:
        ready = condition("Ready", False, "Looking", "the first look at Kafka is under way")
    else:
        ready = condition("Ready", True, "TopicsPresent", f"{count(total, 'topic')} present")

    if drifting := [_drift(record) for record in records if record.drift]:
        return accepted, ready, condition("InSync", False, "Drift", _first_of(drifting))
    return accepted, ready, condition("InSync", True, "NoDriftSeen", "no difference was seen")


def within_size(status: ReportStatus) -> ReportStatus:
    """Leaves out what matters least. Forgetting that a topic was created only ever keeps it."""
    room = REPORT_BYTES - len(msgspec.json.encode(status))
    if room >= 0:
        return status
    topics, streamlets = list(status.topics), list(status.streamlets)
    expendable: list[Any] = [
        *(s for s in streamlets if s.ready),
        *(t for t in reversed(topics) if t.state is State.PRESENT and not t.created),
        *status.retired,
        *(t for t in reversed(topics) if t.state is not State.PRESENT and not t.created),
        *(s for s in streamlets if not s.ready),
        *(t for t in reversed(topics) if t.created),
    ]
    dropped = set()
    room -= len('"omitted":1000000,')
    for entry in expendable:
        if room >= 0:
            break
        dropped.add(id(entry))
        room += len(msgspec.json.encode(entry)) + 1
    return structs.replace(
        status,
        topics=tuple(t for t in topics if id(t) not in dropped),
        streamlets=tuple(s for s in streamlets if id(s) not in dropped),
        retired=tuple(t for t in status.retired if id(t) not in dropped),
        omitted=len(dropped),
    )


def phase_of(status: ReportStatus) -> str:
    ready = status.condition("Ready")
    phases = {
        "TopicsPresent": "Ready",
        "Refused": "Failed",
        "Creating": "Pending",
        "Looking": "Pending",
    }
    return phases.get(ready.reason, "Degraded") if ready else "Pending"


def flow_status(status: ReportStatus, current: Any, timestamp: str) -> dict[str, Any]:
    ready, phase = status.condition("Ready"), phase_of(status)
    assert ready
    # Those in trouble come first, and the report has the rest.
    topics = sorted(status.topics, key=lambda t: t.state is State.PRESENT)[:_FLOW_STATUS_ENTRIES]
    streamlets = sorted(status.streamlets, key=lambda s: s.ready)[:_FLOW_STATUS_ENTRIES]
    listed = set(topics)
    unchanged = current.get("phase") == phase and current.get("lastTransitionTime")
    return {
        "observedGeneration": status.flow_generation,
        "phase": phase,
        "detail": ready.message,
        "lastTransitionTime": unchanged or timestamp,
        "conditions": [msgspec.to_builtins(ready)],
        "streamlets": [{"name": s.name, "detail": gate_message(s)} for s in streamlets],
        "topics": [
            {"id": t.id}
            | ({} if t.exists is None else {"exists": t.exists})
            | ({} if t.state is State.PRESENT else {"detail": printable(_trouble(t), 400)})
            for t in status.topics
            if t in listed
        ],
    }


def _topic_notes(record: TopicRecord, was: TopicRecord | None, occasion: str) -> Iterator[Note]:
    name = quote(record.name)
    if record.exists and not (was and was.exists and was.topic_id == record.topic_id):
        if record.vanished_at:
            how = "was created again" if record.created else "was created again by someone else"
            text = f"topic {name} vanished at {record.vanished_at} with its records, and {how}"
            yield Note("TopicRecreated", text, True)
        elif record.created:
            yield Note("TopicCreated", f"created topic {name}", False, record.topic_id)
        elif was and was.exists is False:
            yield Note("TopicFound", f"topic {name} now exists", False, record.topic_id)
    elif record.exists is False and record.state is not State.CREATING:
        told = was and was.exists is False and was.state is not State.CREATING
        if not told or (record.state is State.REJECTED and record != was):
            yield Note("TopicMissing", _trouble(record), True, occasion)
    for reason, sizes in (("TopicDiffers", True), ("TopicSettingsIgnored", False)):
        drift = tuple(each for each in record.drift if each.is_size == sizes)
        if drift and not (was and set(drift) <= set(was.drift)):
            text = _drift(structs.replace(record, drift=drift))
            yield Note(reason, f"{text}; a topic that exists is never altered", True)


def notes(situation: Situation, status: ReportStatus, topics: list[TopicPlan]) -> list[Note]:
    """What has happened since the last record."""
    found = []
    accepted, was = status.condition("Accepted"), situation.previous.condition("Accepted")
    if accepted and accepted.status == "False" and accepted != was:
        found.append(Note("Refused", accepted.message, True))
    for each in topics:
        if each.record and each.record != each.was:
            found += _topic_notes(each.record, each.was, each.was.topic_id if each.was else "")
    return found
