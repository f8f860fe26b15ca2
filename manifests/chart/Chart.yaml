apiVersion: v2
name: ankka-gate
description: Admission control and topic management for AnkkaFlow pipelines
type: application
version: 0.1.0
appVersion: 0.1.0
# Webhooks' matchConditions are stable from 1.30.
kubeVersion: ">=1.30.0-0"
