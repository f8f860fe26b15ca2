# An AnkkaFlow definition that covers both generations, for a cluster without ankka-flow.
# Install it with `kubectl create`, which fails if the platform's is there. Applying it over the
# platform's would change what is pruned from stored flows.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ankkaflows.flow.ankka.thinkmorestupidless.com
  labels:
    # With this label the controller's default mode is `alone`.
    app.kubernetes.io/managed-by: ankka-gate
spec:
  group: flow.ankka.thinkmorestupidless.com
  names: {kind: AnkkaFlow, plural: ankkaflows, singular: ankkaflow, shortNames: [aflow]}
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Pipeline, type: string, jsonPath: .spec.pipeline}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Detail, type: string, jsonPath: .status.detail}
    schema:
      openAPIV3Schema:
        description: A streaming pipeline, as streamlets and the Kafka topics between them.
        type: object
        properties:
          spec:
            type: object
            required: [pipeline, streamlets]
            properties:
              pipeline:
                description: Prefixes topic names and consumer groups. Defaults to metadata.name.
                type: string
                maxLength: 40
                pattern: &label ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
              version: &text {type: string}
              protocolVersion: {description: Sidecar generation., type: string}
              descriptorVersion: {description: Engine generation., type: string}
              onDelete:
                type: object
                properties:
                  managedTopics:
                    description: Whether managed topics outlive the flow. Defaults to Keep.
                    type: string
                    enum: [Keep, Delete]
              topics:
                type: array
                items:
                  type: object
                  required: [id, name]
                  properties:
                    id: {description: What ports call the topic., type: string}
                    name:
                      description: Its name in Kafka. Defaults to <pipeline>.<id>, or unmanaged to the id.
                      type: string
                    managed: {description: False for a topic that is only read., type: boolean}
                    ankka:
                      description: Engine generation. An ankka service's topic, which may be produced to.
                      type: object
                      properties: {project: *text, name: *text}
                    cluster: {description: Names the Secret kafka-cluster-<cluster>., type: string}
                    bootstrapServers: {description: Brokers in place of the cluster's., type: string}
                    partitions: &positive {type: integer, minimum: 1}
                    replicas: *positive
                    topicConfig: &texts {type: object, additionalProperties: *text}
                    connectionConfig: *texts
                    producerConfig: *texts
                    consumerConfig: *texts
                    batch:
                      description: Sidecar generation.
                      type: object
                      properties: {maxRecords: &whole {type: integer}, maxBytes: *whole}
              streamlets:
                type: array
                items:
                  type: object
                  required: [name, descriptor]
                  properties:
                    name: {type: string, pattern: *label}
                    image: *text
                    replicas: {type: integer, minimum: 0}
                    inlets: *texts
                    outlets: *texts
                    config: &free {type: object, x-kubernetes-preserve-unknown-fields: true}
                    descriptor: *free
                    builtin: {description: Sidecar generation. It has no image., type: boolean}
                    engine: {description: Engine generation. pekko-streams or flink., type: string}
                    parallelism: *positive
                    flink:
                      type: object
                      properties:
                        entryClass: *text
                        version: *text
                        checkpointInterval: *text
                        jobManager: &resources
                          type: object
                          properties: {cpu: *text, memory: *text}
                        taskManager: *resources
          status:
            type: object
            properties:
              observedGeneration: *whole
              phase: {description: "Ready, Pending, Degraded or Failed.", type: string}
              detail: *text
              lastTransitionTime: *text
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    {type: *text, status: *text, reason: *text, message: *text, lastTransitionTime: *text}
              topics:
                type: array
                items:
                  type: object
                  properties: {id: *text, exists: {type: boolean}, detail: *text}
              streamlets:
                type: array
                items:
                  type: object
                  properties:
                    name: *text
                    engine: *text
                    desired: *whole
                    ready: *whole
                    detail: *text
                    inlets:
                      type: array
                      items:
                        type: object
                        properties: {name: *text, topic: *text, group: *text, lag: *whole}
