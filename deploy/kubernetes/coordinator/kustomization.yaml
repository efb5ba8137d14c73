apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [coordinator.yaml]
configMapGenerator:
  - name: coordinator
    files: [coordinator.yaml=config.yaml]
