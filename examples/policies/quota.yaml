# No namespace manages more than its share of the brokers.
apiVersion: ankka-gate.dev/v1alpha1
kind: FlowPolicy
metadata:
  name: quota
spec:
  mode: Warn
  quota: {topics: 100, partitions: 1000}
