"""The plan of `reset`: a flow's consumer groups go back to the earliest offsets."""

from functools import partial

from ankka_gate.flow.model import Flow
from ankka_gate.flow.text import count
from ankka_gate.kafka import groups as kafka
from ankka_gate.kafka.results import Failure, KafkaCallError
from ankka_gate.operations.actions import Action, Plan, Status
from ankka_gate.operations.workspace import Workspace, is_missing, reachable


async def plan_reset(workspace: Workspace, flow: Flow, streamlets: tuple[str, ...]) -> Plan:
    await workspace.load([flow], with_others=False)
    subject = workspace.subject(flow)
    inlets = [
        (port.topic, port.consumer_group(subject.flow.pipeline))
        for port in subject.flow.inlets
        if port.topic and (not streamlets or port.streamlet in streamlets)
    ]
    seen = await workspace.look(reachable(subject, (topic for topic, _ in inlets)))

    plan = Plan()
    for topic, group_id in inlets:
        action = Action(flow.key, topic.name, Status.REFUSED, "", group_id)
        plan.actions.append(action)
        if why := subject.out_of_reach.get(topic.index):
            action.detail = why
            continue
        found, client = seen(topic).found, workspace.client_for(topic)
        try:
            if is_missing(found):
                action.status, action.detail = Status.UNCHANGED, "the topic does not exist"
            elif isinstance(found, Failure):
                raise KafkaCallError(found)
            elif members := (await kafka.describe_group(client, group_id)).members:
                action.detail = f"it has {count(members, 'member')}; scale the streamlet to 0 first"
            else:
                first = await kafka.offsets(client, topic.name, found.partitions, latest=False)
                action.status, action.client = Status.PLANNED, client
                action.detail = f"move {count(len(first), 'partition')} to the earliest offsets"
                action.perform = partial(kafka.move_group, client, group_id, topic.name, first)
                plan.notice("Every record that Kafka still has will be processed again.")
        except KafkaCallError as error:
            action.status, action.detail = Status.FAILED, str(error)
    return plan.all_or_nothing()
