# Rendered from chart/ by `make generate`. An overlay sets the image's newName.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [install.yaml]
images: [{name: ankka-gate, newTag: 0.1.0}]
