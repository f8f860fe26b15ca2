"""A model of Kafka and of the stored objects, driven by the real planner and ledger.

The model asserts the invariants at the moment that something is done to it.
"""

import itertools
from collections import Counter
from dataclasses import dataclass, field

import msgspec
from msgspec import structs

from ankka_gate.flow.names import ADOPT_TOPICS, FINALIZER
from ankka_gate.flow.objects import Meta
from ankka_gate.flow.report import Report, State, record_of
from ankka_gate.flow.resolve import resolve
from ankka_gate.flow.text import timestamp
from ankka_gate.kafka.results import Failure, Kind, TopicInfo
from ankka_gate.rules.flow_index import FlowIndex
from ankka_gate.rules.ownership import unreachable_topics
from ankka_gate.rules.review import StoredFlow, review
from ankka_gate.rules.world import World
from controller.planning import steps
from controller.planning.ledger import Ledger, Observation, Sighting
from controller.planning.mode import Mode
from controller.planning.plan import is_still_wanted, plan_flow, plan_orphan
from controller.planning.situation import Situation
from tests.support.objects import NOW, cluster, typed

CLUSTER_ID = "kafka-id"
CLUSTERS = {"default": cluster("default")}
DOWN = Failure(Kind.UNREACHABLE, "down")


@dataclass
class Topic:
    info: TopicInfo
    # The uids of flows with a right to it: its creator, and any that cannot know otherwise.
    owners: set = field(default_factory=set)


class Simulation:
    def __init__(self):
        self.now = NOW
        self.up = True
        self.clusters = CLUSTERS
        self.topics, self.flows, self.reports, self.gates = {}, {}, {}, {}
        self.seen_absent = set()
        # (uid, name): the flow asked for the topic, and the answer was lost or overtaken.
        self.in_doubt = set()
        self.done = Counter()
        self._ids = itertools.count()
        self.crash()

    # What people and faults do.

    def apply(self, value):
        new = typed(value)
        if old := self.flows.get(new.key):
            generation = old.metadata.generation + (old.spec != new.spec)
            meta = structs.replace(
                old.metadata, generation=generation, annotations=new.metadata.annotations
            )
            new = structs.replace(old, metadata=meta, spec=new.spec)
        else:
            born = {"uid": f"u{next(self._ids)}", "creation_timestamp": timestamp(self.now)}
            new = structs.replace(new, metadata=structs.replace(new.metadata, generation=1, **born))
        self.flows[new.key] = new

    def _set(self, objects, key, **meta):
        changed = structs.replace(
            objects[key], metadata=structs.replace(objects[key].metadata, **meta)
        )
        objects[key] = changed
        if changed.metadata.terminating and not changed.metadata.finalizers:
            del objects[key]

    def delete(self, objects, key):
        if key in objects and not objects[key].metadata.terminating:
            self._set(objects, key, deletion_timestamp=timestamp(self.now))

    def create_outside(self, name):
        self.topics.setdefault(name, Topic(TopicInfo(f"t{next(self._ids)}", 7, 1)))

    def delete_outside(self, name):
        if topic := self.topics.pop(name, None):
            # CreateTopics gives no id, so a successor that beats our first look passes for it.
            self.in_doubt |= {(uid, name) for uid in topic.owners if not self._recorded(uid, topic)}

    def _recorded(self, uid, topic):
        records = (t for s in self.remembered.values() if s.flow_uid == uid for t in s.topics)
        return any(t.topic_id == topic.info.topic_id for t in records)

    def crash(self):
        self.ledger, self.remembered, self.wanted, self.queued = Ledger(10), {}, {}, []
        self.leading_since = self.now
        for report in self.reports.values():
            status = report.status
            self.in_doubt |= {
                (status.flow_uid, t.name) for t in status.topics if t.state is State.CREATING
            }

    # What the controller does.

    def look(self):
        names = self.ledger.due(self.now, 500)
        if not self.up:
            self.ledger.failed(DOWN)
            return
        missing = Failure(Kind.MISSING, "unknown")
        self.seen_absent |= set(names) - self.topics.keys()
        results = {n: self.topics[n].info if n in self.topics else missing for n in names}
        self.ledger.described(CLUSTER_ID, results, self.now)

    def _want(self, key, names):
        for name in names:
            self.ledger.want(name, key, {})
        for name in self.wanted.get(key, set()) - names:
            self.ledger.drop(name, key)
        self.wanted[key] = names

    def _plan(self, flow):
        world = World(self.now, clusters=self.clusters, flows=FlowIndex(self.flows.values()))
        resolved, findings = resolve(flow, self.clusters), review(StoredFlow(flow), world)
        out_of_reach = unreachable_topics(resolved, findings)
        self._want(flow.key, {t.name for t in resolved.topics if t.index not in out_of_reach})
        observations = [
            Observation(Sighting(State.NOT_CHECKED, "no Secret"))
            if topic.index in out_of_reach
            else self.ledger.observation(topic.name, flow.metadata.uid, self.now)
            for topic in resolved.topics
        ]
        previous = self.remembered.get(flow.key)
        if previous is None or previous.flow_uid != flow.metadata.uid:
            previous = record_of(flow, self.reports.get(flow.key))
        mode = Mode("alone", True, True, True)
        return plan_flow(
            Situation(
                resolved,
                findings,
                observations,
                previous,
                world,
                mode,
                self.reports,
                {},
                self.leading_since,
                120,
            )
        )

    def reconcile(self, key, stop_after=None):
        """Gives the steps that write. With `stop_after`, only that many steps are carried out."""
        flow = self.flows.get(key)
        if flow is None:
            self._want(key, set())
            self.remembered.pop(key, None)
            planned = plan_orphan(self.reports.get(key))
        else:
            plan = self._plan(flow)
            planned = plan.steps
            for name, gate in plan.gates.items():
                if gate.decided:
                    assert gate.record.ready or gate.record.waiting_for
                    assert set(gate.record.waiting_for) <= self.seen_absent, "closed without seeing"
                    self.gates[key, name] = gate.record.ready
        for step in planned[:stop_after]:
            self._carry_out(key, flow, step)
        return [step for step in planned if not isinstance(step, steps.Remember)]

    def _note_claims(self, status):
        for record in status.topics:
            topic = self.topics.get(record.name)
            claimed = record.created and topic and topic.info.topic_id == record.topic_id
            if claimed and status.flow_uid not in topic.owners:
                assert (status.flow_uid, record.name) in self.in_doubt, "claimed another's topic"
                topic.owners.add(status.flow_uid)

    def _carry_out(self, key, flow, step):
        match step:
            case steps.SetFinalizer(present):
                self._set(self.flows, key, finalizers=(FINALIZER,) * present)
            case steps.WriteReport(status, finalizer):
                meta = self.reports[key].metadata if key in self.reports else Meta()
                self.reports[key] = Report(meta, status)
                self._set(self.reports, key, finalizers=(FINALIZER,) * finalizer)
                self._note_claims(status)
            case steps.ReleaseReport():
                self._set(self.reports, key, finalizers=())
            case steps.Remember(status):
                self.remembered[key] = status
                self._note_claims(status)
            case steps.Intend(creations):
                for each in creations:
                    self.ledger.intend(each.topic.name, flow.metadata.uid)
            case steps.CreateTopics(changes) | steps.DeleteTopics(changes):
                for change in changes:
                    self.ledger.begin(
                        change.topic.name, flow.metadata.uid, getattr(change, "order", None)
                    )
                    self.queued.append((flow.metadata, change))
            case steps.WriteFlowStatus(status):
                raw = msgspec.Raw(msgspec.json.encode(status))
                self.flows[key] = structs.replace(self.flows[key], status=raw)
            case steps.Announce(notes):
                self.done.update(note.reason for note in notes)
            case _:
                raise AssertionError(f"{step} is no step that leaves existing topics as they are")

    def _create(self, flow, name):
        entries = [topic for topic in flow.spec.topics if topic.name == name]
        assert entries and all(topic.managed for topic in entries), "created an unmanaged topic"
        assert flow.deletes_topics <= (FINALIZER in flow.metadata.finalizers), "created unguarded"
        if name in self.topics:
            return Failure(Kind.EXISTS, "exists")
        self.topics[name] = Topic(TopicInfo(f"t{next(self._ids)}", 3, 1), {flow.metadata.uid})
        self.done["created"] += 1
        return None

    def _delete(self, flow, deletion):
        name = deletion.topic.name
        topic = self.topics.get(name)
        if topic is None or topic.info.topic_id != deletion.topic_id:
            return Failure(Kind.EXISTS if topic else Kind.MISSING, "not that one")
        assert flow.deletes_topics and flow.metadata.terminating, "deleted without Delete"
        assert flow.metadata.uid in topic.owners or flow.metadata.says(ADOPT_TOPICS), "not its own"
        for other in self.flows.values():
            entries = [t for t in other.spec.topics if t.name == name]
            if other is flow:
                assert all(t.managed for t in entries), "deleted an unmanaged topic"
            else:
                assert other.metadata.terminating or not entries, "deleted a topic in use"
        del self.topics[name]
        self.seen_absent.add(name)
        self.done["deleted"] += 1
        return None

    def send(self, *, lose_answer=False):
        if not self.queued:
            return
        planned, change = self.queued.pop(0)
        flow, name = self.flows.get(planned.key), change.topic.name
        creating, failure = isinstance(change, steps.Creation), None if self.up else DOWN
        index = FlowIndex(self.flows.values())
        sent = self.up and is_still_wanted(planned, change, World(self.now, flows=index))
        if sent:
            failure = self._create(flow, name) if creating else self._delete(flow, change)
            if lose_answer:
                failure = DOWN
                self.in_doubt.add((planned.uid, name))
        self.ledger.end(
            name, planned.uid, creating=creating, failure=failure, sent=sent, now=self.now
        )
