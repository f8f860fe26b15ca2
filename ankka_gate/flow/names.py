"""The Kubernetes names that ankka-flow and ankka-gate use."""

import re

FLOW_GROUP = "flow.ankka.thinkmorestupidless.com"
FLOW_API_VERSION = f"{FLOW_GROUP}/v1alpha1"
FLOW_KIND = "AnkkaFlow"
FLOW_CRD = f"ankkaflows.{FLOW_GROUP}"
PIPELINE_LABEL = f"{FLOW_GROUP}/pipeline"
STREAMLET_LABEL = f"{FLOW_GROUP}/streamlet"

CLUSTER_SECRET_PREFIX = "kafka-cluster-"
DEFAULT_CLUSTERS_NAMESPACE = "ankka-flow"

PRODUCT = "ankka-gate"
GATE_GROUP = "ankka-gate.dev"
GATE_API_VERSION = f"{GATE_GROUP}/v1alpha1"
READINESS_GATE = f"{GATE_GROUP}/topics-ready"
FINALIZER = f"{GATE_GROUP}/managed-topics"

ADOPT_TOPICS = f"{GATE_GROUP}/adopt-topics"
CLUSTER_ID = f"{GATE_GROUP}/cluster-id"
FORCE = f"{GATE_GROUP}/force"
GATES_PODS = f"{GATE_GROUP}/gates-pods"
PAUSED = f"{GATE_GROUP}/paused"
SHARE_WITH = f"{GATE_GROUP}/share-with"

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_DNS_LABEL = re.compile(_LABEL)
_DNS_SUBDOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")


def is_dns_label(name: str) -> bool:
    return len(name) <= 63 and _DNS_LABEL.fullmatch(name) is not None


def is_object_name(name: str) -> bool:
    return len(name) <= 253 and _DNS_SUBDOMAIN.fullmatch(name) is not None
