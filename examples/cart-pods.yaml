# Stand-ins for the pods that ankka-flow's operator would start for cart.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: cart-router
  labels:
    flow.ankka.thinkmorestupidless.com/pipeline: cart
    flow.ankka.thinkmorestupidless.com/streamlet: router
spec:
  containers: [{name: streamlet, image: "registry.example.com/cart-router:1.0"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: cart-sink
  labels:
    flow.ankka.thinkmorestupidless.com/pipeline: cart
    flow.ankka.thinkmorestupidless.com/streamlet: sink
spec:
  containers: [{name: streamlet, image: "registry.example.com/cart-sink:1.0"}]
