# A tenant writes under its own prefix, reads its own and public topics, and stays on our Kafka.
apiVersion: ankka-gate.dev/v1alpha1
kind: FlowPolicy
metadata:
  name: tenant-isolation
spec:
  mode: Warn
  namespaceSelector:
    matchExpressions: [{key: tenant, operator: Exists}]
  clusters: {allow: [default, ankka, "${namespace}"]}
  inlineBrokers: {allow: []}
  # "${namespace}-*" would let namespace "shop" take the topics of namespace "shop-eu".
  managedTopics: {allow: ["${namespace}.*"]}
  unmanagedTopics: {allow: ["${namespace}.*", "public.*"]}
  ankkaTopics: {allow: ["${namespace}.*"]}
  onDelete: {adoption: false}
