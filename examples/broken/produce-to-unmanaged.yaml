# The outlet "audit" would write into a topic that this pipeline does not own.
apiVersion: flow.ankka.thinkmorestupidless.com/v1alpha1
kind: AnkkaFlow
metadata: {name: cart}
spec:
  pipeline: cart
  topics:
  - {id: events, name: shop.events.v1, managed: false, cluster: default}
  - {id: valid, name: cart.valid}
  streamlets:
  - name: router
    image: registry.example.com/router:1.0
    inlets: {in: events}
    outlets: {out: valid, audit: events}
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
      - {name: audit, contract: *event}
