"""Leaves out the rules that are about something that a flow does not have.

Starting a rule takes about as long as running it on a typical flow, and most rules are about what
few flows use. A test checks on random flows that a rule which is left out would have found nothing.
"""

from functools import cache

from msgspec import Struct

from ankka_gate.flow.descriptor import Descriptor
from ankka_gate.flow.resolve import ResolvedFlow
from ankka_gate.rules.catalog import (
    client_configs,
    credentials,
    groups,
    locations,
    naming,
    neighbours,
    policy_limits,
    ports,
    topic_configs,
    updates,
)
from ankka_gate.rules.rule import Context, Rule
from ankka_gate.rules.rulebook import FLOW_RULES, INHERITED_FROM_SECRET, POLICY_RULES


class _Traits(Struct, frozen=True, gc=False):
    has_policies: bool
    is_stored: bool
    has_own_connections: bool
    has_ankka_topics: bool
    has_topics_without_cluster: bool
    has_faulty_secrets: bool
    has_notable_configs: bool
    # A port is declared and not bound, bound and not declared, or bound to no topic.
    has_loose_ports: bool


# By trait, the rules that find nothing without it.
_NEEDED_BY = {
    "has_policies": POLICY_RULES,
    "is_stored": (
        neighbours.contract_breaks_readers,
        neighbours.readers_stranded,
        updates.change_ignored,
        updates.topic_stranded,
        groups.group_restarts,
    ),
    "has_own_connections": (
        client_configs.client_config_invalid,
        client_configs.client_config_doubtful,
        client_configs.client_config_unknown,
        credentials.credentials_in_resource,
        credentials.credentials_redirected,
        locations.brokers_invalid,
        policy_limits.policy_inline_brokers,
    ),
    "has_ankka_topics": (naming.ankka_topic_invalid,),
    "has_topics_without_cluster": (
        locations.unmanaged_without_location,
        locations.cluster_secret_missing,
        locations.cluster_secret_invalid,
    ),
    "has_faulty_secrets": (INHERITED_FROM_SECRET,),
    "has_notable_configs": (
        topic_configs.topic_config_unknown,
        topic_configs.compaction_ignored,
        topic_configs.min_isr_unreachable,
    ),
    "has_loose_ports": (
        ports.port_undeclared,
        ports.topic_undeclared,
        ports.inlet_unbound,
        ports.outlet_unbound,
    ),
}


def _has_loose_ports(flow: ResolvedFlow) -> bool:
    declared = 0
    for streamlet in flow.streamlets:
        if isinstance(descriptor := streamlet.descriptor, Descriptor):
            declared += len(descriptor.inlets or ()) + len(descriptor.outlets or ())
    for port in flow.ports:
        if port.topic is None or port.declared is None:
            return True
    return declared != len(flow.ports)


def _traits_of(flow: ResolvedFlow, context: Context) -> _Traits:
    own_connections = ankka_topics = without_cluster = faulty_secrets = notable_configs = False
    for topic in flow.topics:
        if topic.has_own_connection:
            own_connections = True
        if topic.spec.ankka is not None:
            ankka_topics = True
        if topic.cluster is None:
            without_cluster = True
        elif topic.cluster.refused_settings:
            faulty_secrets = True
        if not topic_configs.KEYS_WITHOUT_WARNINGS.issuperset(topic.spec.topic_config):
            notable_configs = True
    return _Traits(
        has_policies=bool(context.policies),
        is_stored=context.stored is not None,
        has_own_connections=own_connections,
        has_ankka_topics=ankka_topics,
        has_topics_without_cluster=without_cluster,
        has_faulty_secrets=faulty_secrets,
        has_notable_configs=notable_configs,
        has_loose_ports=_has_loose_ports(flow),
    )


@cache
def _rules_with(traits: _Traits) -> list[Rule[ResolvedFlow]]:
    idle = [r for trait, rules in _NEEDED_BY.items() if not getattr(traits, trait) for r in rules]
    return [rule for rule in FLOW_RULES + POLICY_RULES if rule not in idle]


def rules_for(flow: ResolvedFlow, context: Context) -> list[Rule[ResolvedFlow]]:
    return _rules_with(_traits_of(flow, context))
