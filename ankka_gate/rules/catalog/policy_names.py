"""The policy rule about topics' Kafka names."""

from collections.abc import Iterator

from msgspec import structs

from ankka_gate.flow.policy import Patterns, Policy, expand
from ankka_gate.flow.resolve import ResolvedFlow, ResolvedTopic
from ankka_gate.flow.topic_names import is_legal_topic_name
from ankka_gate.rules.breach import unlisted
from ankka_gate.rules.finding import Problem, Severity
from ankka_gate.rules.grants import reads_of
from ankka_gate.rules.rule import Context, Part, rule
from ankka_gate.text.wording import quote
from ankka_gate.topology.traffic import ankka_ports


def _name_that_passes(flow: ResolvedFlow, topic: ResolvedTopic, context: Context) -> str | None:
    """For a managed topic. Every policy permits it, and no flow has it."""
    namespace = flow.resource.metadata.namespace
    limits = [p.spec.managed_topics for p in context.policies if p.spec.managed_topics]
    globs = [expand(each, namespace) for limit in limits for each in limit.allow or ()]
    for glob in [*globs[:10], f"{namespace}.*"]:
        for stem in (topic.name, topic.id):
            name = glob.replace("*", stem, 1).replace("*", "1").replace("?", "1")
            if (
                is_legal_topic_name(name)
                and all(limit.permits(name, namespace) for limit in limits)
                and not context.world.flows.keys_naming([name])
            ):
                return name
    return None


def _advice_on_default(flow: ResolvedFlow, topic: ResolvedTopic, context: Context) -> str | None:
    """Mutation fills in a name that is left out, so the author may never have seen this one."""
    if topic.spec.ankka or topic.name != structs.replace(topic.spec, name=None).kafka_name(
        flow.pipeline
    ):
        return None
    if not topic.managed:
        return "with no name given, the id is filled in, so set name to the topic's name in Kafka"
    name = _name_that_passes(flow, topic, context)
    advice = f"set name: {quote(name)}" if name else "set a name that the policy permits"
    return f"with no name given, <pipeline>.<id> is filled in, so {advice}"


def _bound_sides(flow: ResolvedFlow, context: Context) -> set[tuple[str, str]]:
    return ankka_ports(flow)


def _name_limits(
    topic: ResolvedTopic, policy: Policy, bound: set[tuple[str, str]]
) -> Iterator[tuple[str, Patterns | None]]:
    if topic.managed:
        yield "manages", policy.spec.managed_topics
        return
    produces = topic.writable and (topic.id, "outlets") in bound
    if produces:
        yield "produces to the ankka topic", policy.spec.ankka_topics
    if not produces or (topic.id, "inlets") in bound:
        yield "reads", policy.spec.unmanaged_topics


@rule(
    "policy-topic-name",
    Severity.DENY,
    "T.name",
    fails="policy.managedTopics: {allow: ['${namespace}.*']}",
    passes=["policy.managedTopics: {allow: ['${namespace}.*']}", "spec.topics[1].name: shop.valid"],
    waivable=True,
    judges_each=Part.TOPIC,
)
def policy_topic_name(flow: ResolvedFlow, context: Context) -> Iterator[Problem]:
    """A Kafka name is not permitted by `managedTopics`, `unmanagedTopics` or `ankkaTopics`.

    An ankka topic answers to `ankkaTopics` where it is produced to, and to `unmanagedTopics`
    where it is read. With `topicGrants: Required`, a read that is granted passes `unmanagedTopics`.
    """
    namespace = flow.resource.metadata.namespace
    bound = context.once(flow, _bound_sides)
    for policy in context.policies:
        spec = policy.spec
        if not (spec.managed_topics or spec.unmanaged_topics or spec.ankka_topics):
            continue
        reads = (
            context.once(flow, reads_of) if policy.requires_grants and spec.unmanaged_topics else {}
        )
        for topic in flow.topics:
            if topic.managed and not spec.managed_topics:
                continue
            for verb, patterns in _name_limits(topic, policy, bound):
                if not patterns or patterns.permits(topic.name, namespace):
                    continue
                read = reads.get(topic.index) if verb == "reads" else None
                if not (read and read.is_granted):
                    fact = f"the flow {verb} {quote(topic.name)}"
                    field, use = (*topic.path, "name"), (fact, topic.location)
                    basis = read.basis if read else ()
                    problem = unlisted(policy, patterns, flow, field, fact, of=use, basis=basis)
                    advice = _advice_on_default(flow, topic, context)
                    yield structs.replace(problem, remedy=advice) if advice else problem
