"""Which topics, streamlets and ports an update leaves as they are.

A stored flow may have thousands of faults, as when a policy came after it, and each is excused
because the stored flow has it too. For a part that is not edited, that needs no comparison.
"""

from collections.abc import Callable, Collection
from operator import attrgetter
from typing import NamedTuple

from msgspec import structs

from ankka_gate.flow.model import Flow, Streamlet
from ankka_gate.flow.names import SHARE_WITH
from ankka_gate.flow.resolve import ResolvedFlow, ResolvedTopic
from ankka_gate.rules.rule import Part
from ankka_gate.topology.traffic import ankka_ports


def _bare_topic_with(*settings: str) -> Callable[[ResolvedTopic], object]:
    fields = "managed", "ankka", "name", "cluster", "bootstrap_servers", *settings
    return attrgetter("name", *(f"spec.{field}" for field in fields))


# What is compared of two topics with one id.
_COMPARED: dict[Part, Callable[[ResolvedTopic], object]] = {
    Part.TOPIC: attrgetter("name", "spec"),
    Part.BARE_TOPIC: _bare_topic_with(),
    Part.PARTITIONS: _bare_topic_with("partitions"),
    Part.REPLICAS: _bare_topic_with("replicas"),
    Part.TOPIC_CONFIG: _bare_topic_with("topic_config"),
    Part.CLIENT_CONFIGS: _bare_topic_with(
        "connection_config", "producer_config", "consumer_config"
    ),
}


class Split(NamedTuple):
    """Each is the flow with only some of one kind of part. The parts keep their indexes."""

    untouched: ResolvedFlow
    edited: ResolvedFlow
    # The stored flow without the untouched parts.
    before: ResolvedFlow


def _has_same_interface(new: Streamlet, was: Streamlet) -> bool:
    """Its image and scale may differ. No rule that judges each streamlet or port reads those."""
    return (
        (new.descriptor, new.engine) == (was.descriptor, was.engine)
        and list(new.inlets.items()) == list(was.inlets.items())
        and list(new.outlets.items()) == list(was.outlets.items())
        and new.has_parameters_of(was)
    )


def _terms(flow: Flow) -> object:
    """All that bears on who holds a topic, and who may share it, besides the topic itself."""
    meta = flow.metadata
    return flow.deletes_topics, flow.seniority, meta.uid, meta.annotations.get(SHARE_WITH)


def _with_topics(flow: ResolvedFlow, indexes: Collection[int], among: bool) -> ResolvedFlow:
    topics = [topic for topic in flow.topics if (topic.index in indexes) == among]
    return structs.replace(flow, topics=topics, managed_topics=[t for t in topics if t.managed])


def _with_streamlets(flow: ResolvedFlow, indexes: Collection[int], among: bool) -> ResolvedFlow:
    streamlets = [each for each in flow.streamlets if (each.index in indexes) == among]
    return structs.replace(flow, streamlets=streamlets)


def _with_ports(flow: ResolvedFlow, topic_ids: Collection[str], among: bool) -> ResolvedFlow:
    return structs.replace(
        flow, ports=[p for p in flow.ports if (p.topic_id in topic_ids) == among]
    )


class Edits:
    def __init__(self, new: ResolvedFlow, stored: ResolvedFlow) -> None:
        self._new = new
        self._stored = stored
        self._splits: dict[Part, Split] = {}

    def split(self, part: Part) -> Split:
        if part not in self._splits:
            self._splits[part] = self._split(part)
        return self._splits[part]

    def _split(self, part: Part) -> Split:
        match part:
            case Part.CLAIM if _terms(self._new.resource) != _terms(self._stored.resource):
                return Split(_with_topics(self._new, (), among=True), self._new, self._stored)
            case Part.CLAIM:
                return self.split(Part.TOPIC)
            case Part.STREAMLET:
                return self._streamlets()
            case Part.PORTS:
                return self._ports()
            case _:
                return self._topics(_COMPARED[part])

    def _topics(self, compared: Callable[[ResolvedTopic], object]) -> Split:
        new, stored = self._new, self._stored
        rebound = {id for id, _ in ankka_ports(new) ^ ankka_ports(stored)}
        # Of two entries with one id, ports mean the first.
        unmatched = {t.id: t for t in reversed(stored.topics) if t.id not in rebound}
        # By index in the new flow, the index in the stored one.
        same = {}
        for topic in new.topics:
            was = unmatched.pop(topic.id, None)
            if was and compared(was) == compared(topic):
                same[topic.index] = was.index
        return Split(
            untouched=_with_topics(new, same, among=True),
            edited=_with_topics(new, same, among=False),
            before=_with_topics(stored, set(same.values()), among=False),
        )

    def _streamlets(self) -> Split:
        new, stored = self._new, self._stored
        unmatched = {each.name: each for each in reversed(stored.streamlets)}
        same, last = {}, -1
        for streamlet in new.streamlets:
            was = unmatched.pop(streamlet.name, None)
            # One that has moved counts as edited, since contracts are compared in order.
            if was and was.index > last and _has_same_interface(streamlet.spec, was.spec):
                same[streamlet.index] = last = was.index
        return Split(
            untouched=_with_streamlets(new, same, among=True),
            edited=_with_streamlets(new, same, among=False),
            before=_with_streamlets(stored, set(same.values()), among=False),
        )

    def _ports(self) -> Split:
        """The ports on one topic stay together, since they are compared with each other."""
        topics, streamlets = self.split(Part.TOPIC), self.split(Part.STREAMLET)
        edited_ids = {topic.id for topic in (*topics.edited.topics, *topics.before.topics)}
        for streamlet in (*streamlets.edited.streamlets, *streamlets.before.streamlets):
            edited_ids.update(port.topic_id for port in streamlet.ports)
        return Split(
            untouched=_with_ports(self._new, edited_ids, among=False),
            edited=_with_ports(self._new, edited_ids, among=True),
            before=_with_ports(self._stored, edited_ids, among=True),
        )
