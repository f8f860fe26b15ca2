# There is no Secret kafka-cluster-defualt.
apiVersion: flow.ankka.thinkmorestupidless.com/v1alpha1
kind: AnkkaFlow
metadata: {name: cart}
spec:
  pipeline: cart
  topics:
  - {id: events, name: shop.events.v1, managed: false, cluster: default}
  - {id: valid, name: cart.valid, cluster: defualt}
  streamlets:
  - name: router
    image: registry.example.com/router:1.0
    engine: pekko-streams
    inlets: {in: events}
    outlets: {out: valid}
    descriptor:
      name: router
      engine: pekko-streams
      inlets:
      - {name: in, contract: {name: events.v1}}
      outlets:
      - {name: out, contract: {name: events.v1}}
