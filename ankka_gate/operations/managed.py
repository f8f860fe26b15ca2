"""The plans of `topics ensure`, `converge` and `remove`. They see managed topics only."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from ankka_gate.flow.drift import config_drift
from ankka_gate.flow.model import Flow
from ankka_gate.flow.resolve import ResolvedTopic
from ankka_gate.flow.text import count, quote
from ankka_gate.flow.topic_config import RETENTION_KEYS, comparable
from ankka_gate.kafka import alterations
from ankka_gate.kafka import topics as kafka
from ankka_gate.kafka.results import Failure, TopicInfo, TopicOrder
from ankka_gate.operations.actions import Action, Plan, Status
from ankka_gate.operations.workspace import Subject, Workspace, is_missing, reachable
from ankka_gate.rules import ownership


class _Candidate(NamedTuple):
    """A managed topic that was looked at, and that nothing keeps its flow from."""

    subject: Subject
    topic: ResolvedTopic
    # None if it does not exist.
    info: TopicInfo | None
    claims: ownership.Claims

    def action(self, status: Status, detail: str) -> Action:
        return Action(self.subject.key, self.topic.name, status, detail)


async def _candidates(
    workspace: Workspace,
    flows: list[Flow],
    plan: Plan,
    *,
    needs_sound_flow: bool,
    chosen: Callable[[ResolvedTopic], bool] = lambda topic: True,
) -> list[_Candidate]:
    """What is refused or fails on the way goes into the plan."""
    await workspace.load(flows, with_others=True)
    wanted: list[tuple[Subject, list[ResolvedTopic]]] = []
    for subject in map(workspace.subject, flows):
        refusals = ownership.refusals(subject.findings) if needs_sound_flow else []
        plan.actions += [Action(subject.key, "", Status.REFUSED, str(each)) for each in refusals]
        if not refusals:
            wanted.append((subject, list(filter(chosen, subject.flow.managed_topics))))
    seen = await workspace.look(t for subject, topics in wanted for t in reachable(subject, topics))

    candidates = []
    for subject, topics in wanted:
        await workspace.identify_namesakes(subject.flow.resource, topics)
        claims = workspace.claims(subject)
        for topic in topics:
            refusal = subject.out_of_reach.get(topic.index) or claims.contested.get(topic.index)
            if refusal := refusal or workspace.hold_on(subject, topic, seen(topic).cluster_id):
                plan.actions.append(Action(subject.key, topic.name, Status.REFUSED, refusal))
            elif isinstance(found := seen(topic).found, TopicInfo):
                candidates.append(_Candidate(subject, topic, found, claims))
            elif is_missing(found):
                candidates.append(_Candidate(subject, topic, None, claims))
            else:
                plan.actions.append(Action(subject.key, topic.name, Status.FAILED, found.reason))
    return candidates


async def plan_ensure(workspace: Workspace, flows: list[Flow]) -> Plan:
    plan = Plan()
    for each in await _candidates(workspace, flows, plan, needs_sound_flow=True):
        topic = each.topic
        if each.info:
            action = each.action(Status.UNCHANGED, "it exists")
        elif not workspace.world.is_live(each.subject.flow.resource):
            action = each.action(Status.REFUSED, "the flow is being deleted")
        else:
            order = TopicOrder.of(topic)
            sizes = f"{count(order.partitions, 'partition')} and {count(order.replicas, 'replica')}"
            action = each.action(Status.PLANNED, f"create with {sizes}")
            action.client, action.create = workspace.client_for(topic), order
        plan.actions.append(action)
    return plan


def _drops_records(key: str, wanted: str, actual: str) -> bool:
    new, old = comparable(key, wanted), comparable(key, actual)
    if isinstance(new, frozenset) and isinstance(old, frozenset):
        return key == "cleanup.policy" and bool(new - old)
    if key in RETENTION_KEYS and isinstance(new, int) and isinstance(old, int):
        return 0 <= new < (old if old >= 0 else math.inf)
    return False


def _why_not_converged(each: _Candidate, users: ownership.Users) -> str | None:
    topic, info = each.topic, each.info
    if info is None:
        return "it does not exist; `topics ensure` creates it"
    if topic.index in each.claims.held_elsewhere:
        return "another flow holds it, and its settings are that flow's"
    if each.subject.key in users.sure:
        return "this flow also lists it as unmanaged"
    if topic.partitions and topic.partitions < info.partitions:
        return (
            f"it has {info.partitions} partitions, and Kafka cannot go down to {topic.partitions}"
        )
    if topic.replicas != info.replicas:
        return f"its replication is {info.replicas}, not {topic.replicas}; use Kafka's reassignment"
    return None


def _convergence(
    workspace: Workspace, each: _Candidate, info: TopicInfo, actual: Mapping[str, str], plan: Plan
) -> list[Action]:
    topic, name, client = each.topic, quote(each.topic.name), workspace.client_for(each.topic)
    actions = []
    if drift := config_drift(topic, actual):
        values = {d.setting: topic.spec.topic_config[d.setting] for d in drift}
        changes = ", ".join(f"{d.setting} from {d.actual} to {d.wanted}" for d in drift)
        actions.append(each.action(Status.PLANNED, f"set {changes}"))
        actions[-1].perform = partial(alterations.set_configs, client, topic.name, values)
        for key, value in values.items():
            if _drops_records(key, value, actual[key]):
                what = "Shorter retention" if key in RETENTION_KEYS else "The new cleanup.policy"
                plan.notice(f"{what} on {name} drops records that Kafka now keeps.")
    if topic.partitions and topic.partitions > info.partitions:
        detail = f"raise partitions from {info.partitions} to {topic.partitions}"
        actions.append(each.action(Status.PLANNED, detail))
        actions[-1].perform = partial(
            alterations.raise_partitions, client, topic.name, topic.partitions
        )
        plan.notice(f"More partitions on {name} reorder keyed records, and cannot be taken back.")
    for action in actions:
        action.client = client
    return actions or [each.action(Status.UNCHANGED, "it is as the flow says")]


async def plan_converge(workspace: Workspace, flow: Flow, only: tuple[str, ...]) -> Plan:
    plan = Plan()
    candidates = await _candidates(
        workspace,
        [flow],
        plan,
        needs_sound_flow=True,
        chosen=lambda topic: not only or topic.id in only or topic.name in only,
    )
    configured = [each.topic for each in candidates if each.info and each.topic.spec.topic_config]
    configs = await workspace.per_connection(configured, kafka.describe_configs)
    users = _users(workspace, candidates)
    for each in candidates:
        if (why := _why_not_converged(each, users[each.topic.index])) or not each.info:
            plan.actions.append(each.action(Status.REFUSED, why or ""))
        elif isinstance(
            actual := configs(each.topic) if each.topic.spec.topic_config else {}, Failure
        ):
            plan.actions.append(each.action(Status.FAILED, actual.reason))
        else:
            plan.actions += _convergence(workspace, each, each.info, actual, plan)
    return plan.all_or_nothing()


def _users(workspace: Workspace, candidates: list[_Candidate]) -> dict[int, ownership.Users]:
    if not candidates:
        return {}
    flow, topics = candidates[0].subject.flow, [each.topic for each in candidates]
    return ownership.users_of(flow.resource, topics, workspace.world, flow.topics)


async def plan_remove(workspace: Workspace, flow: Flow) -> Plan:
    plan = Plan()
    candidates = await _candidates(workspace, [flow], plan, needs_sound_flow=False)
    users = _users(workspace, candidates)
    created = candidates[0].subject.record.created if candidates else set()
    for each in candidates:
        topic, info = each.topic, each.info
        if info is None:
            plan.actions.append(each.action(Status.UNCHANGED, "it does not exist"))
        elif why := ownership.why_kept(
            flow,
            topic.name,
            created=(topic.name, info.topic_id) in created,
            topic_id=info.topic_id,
            users=users[topic.index],
            may_adopt=not ownership.refusals(each.subject.findings),
        ):
            plan.actions.append(each.action(Status.REFUSED, why))
        else:
            action = each.action(Status.PLANNED, "delete, with all its records")
            action.client, action.delete_id = workspace.client_for(topic), info.topic_id
            plan.actions.append(action)
            if workspace.world.is_live(flow):
                plan.notice("The flow is live, so its topics will be created again, empty.")
    return plan
