"""Every rule, in the order in which findings are reported."""

from typing import Any

from ankka_gate.flow.resolve import ResolvedFlow
from ankka_gate.rules import (
    credential_rules,
    descriptor_rules,
    live_rules,
    location_rules,
    mutation_rules,
    naming_rules,
    policy_checks,
    policy_config_rules,
    policy_rules,
    port_rules,
    rival_rules,
    secret_rules,
    size_rules,
    streamlet_rules,
    topic_config_rules,
    update_rules,
)
from ankka_gate.rules.rule import Rule

FLOW_RULES: tuple[Rule[ResolvedFlow], ...] = (
    streamlet_rules.streamlets_missing,
    streamlet_rules.streamlet_name_duplicate,
    streamlet_rules.streamlet_name_too_long,
    streamlet_rules.image_invalid,
    streamlet_rules.engine_mismatch,
    descriptor_rules.descriptor_invalid,
    descriptor_rules.parameter_invalid,
    port_rules.port_undeclared,
    port_rules.inlet_unbound,
    port_rules.topic_undeclared,
    port_rules.produce_to_unmanaged,
    port_rules.contract_mismatch,
    naming_rules.topic_id_duplicate,
    naming_rules.topic_name_invalid,
    naming_rules.topic_name_collision,
    naming_rules.ankka_topic_invalid,
    location_rules.unmanaged_without_location,
    location_rules.brokers_invalid,
    location_rules.cluster_secret_missing,
    location_rules.cluster_secret_invalid,
    location_rules.partitions_missing,
    location_rules.replicas_missing,
    topic_config_rules.topic_config_invalid,
    credential_rules.credentials_in_resource,
    credential_rules.credentials_redirected,
    rival_rules.topic_owned_elsewhere,
    rival_rules.pipeline_taken,
    port_rules.outlet_unbound,
    port_rules.topic_unused,
    streamlet_rules.idle_replicas,
    location_rules.setting_ignored,
    topic_config_rules.topic_config_unknown,
    topic_config_rules.compaction_ignored,
    topic_config_rules.min_isr_unreachable,
    update_rules.change_ignored,
    update_rules.topic_stranded,
    live_rules.topic_missing,
    live_rules.topic_adopted,
    live_rules.replicas_exceed_brokers,
)

POLICY_RULES: tuple[Rule[ResolvedFlow], ...] = (
    policy_rules.policy_partitions,
    policy_rules.policy_replicas,
    policy_rules.policy_cluster,
    policy_rules.policy_inline_brokers,
    policy_rules.policy_topic_name,
    policy_config_rules.policy_topic_config,
    policy_rules.policy_on_delete,
    policy_rules.policy_quota,
    policy_rules.policy_expression,
)

MUTATION_RULES = (mutation_rules.schema, mutation_rules.value_rewritten)
SIZE_RULES = (size_rules.flow_too_large,)
DELETION_RULES = (rival_rules.topic_in_use,)
SECRET_RULES = (
    secret_rules.secret_invalid,
    secret_rules.cluster_in_use,
    secret_rules.credentials_in_clear,
)


def _by_id(*rules: Rule[Any]) -> dict[str, Rule[Any]]:
    return {rule.id: rule for rule in rules}


RULES_ABOUT_FLOWS = _by_id(
    *MUTATION_RULES, *SIZE_RULES, *FLOW_RULES, *DELETION_RULES, *POLICY_RULES
)
RULES = RULES_ABOUT_FLOWS | _by_id(
    secret_rules.cluster_in_use, secret_rules.credentials_in_clear, policy_checks.policy_invalid
)
