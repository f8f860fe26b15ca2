"""Whether each streamlet's pods may be ready.

A gate is closed only while a topic of that streamlet was last seen absent. Not knowing is never
a reason to take a pod out of service.
"""

from typing import NamedTuple

from ankka_gate.flow.report import StreamletRecord
from ankka_gate.flow.text import listing
from controller.planning.records import TopicPlan
from controller.planning.situation import Situation

_NAMED_TOPICS = 20
_MESSAGES = {
    "TopicsPresent": "every topic of this streamlet exists",
    "TopicsNotChecked": "some topics could not be looked at; the TopicReport says why",
    "FlowRefused": "the flow is refused, so its new topics are not waited for",
    "NoFlow": "no AnkkaFlow in this namespace has this pipeline and streamlet",
    "NotGated": "ankka-gate does not gate pods",
}


class Gate(NamedTuple):
    record: StreamletRecord
    # False while a first look is under way. Pods are then left as they are.
    decided: bool = True


def gate_message(record: StreamletRecord) -> str:
    if record.waiting_for:
        noun = "topic" if len(record.waiting_for) == 1 else "topics"
        return f"waiting for {noun} {listing(list(record.waiting_for))}"
    return _MESSAGES.get(record.reason, "")


def plan_gates(situation: Situation, topics: list[TopicPlan], refused: bool) -> dict[str, Gate]:
    previous = {record.name: record for record in situation.previous.streamlets}
    gates: dict[str, Gate] = {}
    for streamlet in situation.flow.streamlets:
        name, was = streamlet.name, previous.get(streamlet.name)
        used = [topics[port.topic.index] for port in streamlet.ports if port.topic]
        absent = [each for each in used if each.record and each.record.exists is False]
        reason = "TopicsPresent"
        if refused:
            # The pods that run are those of the last spec that was accepted.
            reason = "FlowRefused" if absent else reason
            absent = [each for each in absent if was and each.topic.name in was.waiting_for]
        if reason == "TopicsPresent" and not all(
            each.record and each.record.exists for each in used
        ):
            reason = "TopicsNotChecked"
        decided = any(each.observation for each in absent) or all(each.observation for each in used)
        waiting_for = tuple(sorted({each.topic.name for each in absent}))[:_NAMED_TOPICS]
        record = StreamletRecord(
            name, not absent, "TopicMissing" if absent else reason, waiting_for
        )
        # An unchanged record is the stored one itself, so that memory holds it once.
        gates.setdefault(
            name, Gate(was if was and (was == record or not decided) else record, decided)
        )
    return gates
