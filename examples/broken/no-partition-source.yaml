# With brokers of its own and no cluster, "valid" has nowhere to take its partitions from.
apiVersion: flow.ankka.thinkmorestupidless.com/v1alpha1
kind: AnkkaFlow
metadata: {name: cart}
spec:
  pipeline: cart
  topics:
  - {id: events, name: shop.events.v1, managed: false, cluster: default}
  - {id: valid, name: cart.valid, bootstrapServers: "kafka:9092", replicas: 1}
  streamlets:
  - name: router
    image: registry.example.com/router:1.0
    inlets: {in: events}
    outlets: {out: valid}
    descriptor:
      name: router
      inlets:
      - name: in
        contract: &event
          format: json
          schema_name: events.v1
          fingerprint: CKx+y4ZBze7vTYU2q5IAx8awJftiWtDUnsdoXmWx8Tk=
      outlets:
      - {name: out, contract: *event}
