"""The plan for one flow.

The order of steps makes a crash between any two safe: the finalizer comes before the record of
`Creating`, that before the topic, and the record of a topic's id before its deletion.
"""

from typing import NamedTuple

import msgspec

from ankka_gate.flow.names import FINALIZER
from ankka_gate.flow.objects import Meta
from ankka_gate.flow.report import Report, ReportedFinding, ReportStatus, State
from ankka_gate.rules.finding import Finding
from ankka_gate.rules.ownership import Claims, refusals, settle_claims, users_of
from ankka_gate.rules.rival_rules import topic_owned_elsewhere
from ankka_gate.rules.world import World
from controller.planning import summary
from controller.planning.deletion import plan_deletion
from controller.planning.gates import Gate, plan_gates
from controller.planning.records import TopicPlan, cluster_records, plan_topics, retired_topics
from controller.planning.situation import Situation
from controller.planning.steps import (
    Announce,
    CreateTopics,
    Creation,
    DeleteTopics,
    Deletion,
    Intend,
    ReleaseReport,
    Remember,
    SetFinalizer,
    Step,
    WriteFlowStatus,
    WriteReport,
)

_REPORTED_FINDINGS = 20
_DELETION_TICK = 1.0


class Plan(NamedTuple):
    gates: dict[str, Gate]
    steps: list[Step]
    # Seconds until the passing of time alone calls for another plan.
    again_in: float | None


def plan_orphan(report: Report | None) -> list[Step]:
    """The flow is gone, and nothing is deleted on its behalf any more."""
    return [ReleaseReport()] if report and FINALIZER in report.metadata.finalizers else []


def is_still_wanted(planned: Meta, change: Creation | Deletion, world: World) -> bool:
    """Asked just before a change is sent, since it may have waited for Kafka."""
    flow = world.flows.get(planned.key)
    if flow is None or flow.metadata.intent != planned.intent:
        return False
    topic = change.topic
    return isinstance(change, Creation) or not any(users_of(flow, [topic], world)[topic.index])


def _reportable(findings: list[Finding], claims: Claims) -> list[Finding]:
    """Policies have their own report, and a topic's holder is not at fault for a rival."""
    return [
        finding
        for finding in findings
        if not finding.rule.startswith("policy-")
        and (finding.rule != topic_owned_elsewhere.id or finding.topic_index in claims.contested)
    ]


def _status(
    situation: Situation, topics: list[TopicPlan], gates: dict[str, Gate], claims: Claims
) -> ReportStatus:
    meta = situation.flow.resource.metadata
    records = [each.record for each in topics if each.record]
    findings = _reportable(situation.findings, claims)
    findings.sort(key=lambda finding: not finding.denies)
    return ReportStatus(
        meta.uid,
        meta.generation,
        f"{sum(record.state is State.PRESENT for record in records)}/{len(topics)}",
        summary.conditions(situation, records, findings, refusals(findings)),
        tuple(records),
        tuple(gate.record for gate in gates.values()),
        retired_topics(situation, records),
        cluster_records(situation),
        tuple(
            ReportedFinding(f.rule, f.severity.value, f.field, f.message)
            for f in findings[:_REPORTED_FINDINGS]
        ),
    )


def _report_steps(situation: Situation, status: ReportStatus, guarded: bool) -> list[Step]:
    flow = situation.flow.resource
    report, live = situation.reports.get(flow.key), situation.world.is_live(flow)
    stored = summary.within_size(status)
    if report is None:
        return [WriteReport(stored, guarded)] if live else []
    has_finalizer = FINALIZER in report.metadata.finalizers
    if report.metadata.terminating:
        # It is needed only if its flow is about to follow it. Otherwise a new one takes its place.
        if live or not guarded or report.status.flow_uid != flow.metadata.uid:
            return plan_orphan(report)
        guarded = has_finalizer
    return (
        [WriteReport(stored, guarded)]
        if (report.status, has_finalizer) != (stored, guarded)
        else []
    )


def plan_flow(situation: Situation) -> Plan:
    flow, mode = situation.flow.resource, situation.mode
    refused = bool(refusals(situation.findings))
    claims = settle_claims(
        situation.flow, situation.previous, situation.findings, situation.world, situation.reports
    )
    topics = plan_topics(situation, claims, refused)
    gates = plan_gates(situation, topics, refused)

    has_finalizer = FINALIZER in flow.metadata.finalizers
    guarded = (
        mode.deletes and flow.deletes_topics and (has_finalizer or not flow.metadata.terminating)
    )
    if guarded != has_finalizer:
        # The write changes the flow, and so brings another plan.
        return Plan(gates, [SetFinalizer(guarded)], None)

    creations = [
        Creation(each.topic, each.observation.sighting.cluster_id, each.order)
        for each in topics
        if each.order and each.observation
    ]
    # What little has been seen can wait for the rest, unless there is something to do.
    if not creations and not all(situation.observations):
        return Plan(gates, [], None)

    status = _status(situation, topics, gates, claims)
    steps: list[Step] = [Intend(creations)] if creations else []
    steps += [*_report_steps(situation, status, guarded), Remember(status)]
    report = situation.reports.get(flow.key)
    if creations and not (report and report.metadata.terminating):
        steps.append(CreateTopics(creations))
    if mode.acts and (notes := summary.notes(situation, status, topics)):
        steps.append(Announce(notes))
    again_in = min((o.retry_in for o in situation.observations if o and o.retry_in), default=None)

    if guarded and flow.metadata.terminating:
        deletions, outcome = plan_deletion(situation, topics, claims, refused)
        if outcome is not None:
            return Plan(gates, [*steps, Announce(outcome), SetFinalizer(False)], None)
        if deletions:
            steps.append(DeleteTopics(deletions))
        again_in = _DELETION_TICK
    if mode.writes_status:
        current = msgspec.json.decode(flow.status)
        if (wanted := summary.flow_status(status, current, situation.timestamp)) != current:
            steps.append(WriteFlowStatus(wanted))
    return Plan(gates, steps, again_in)
