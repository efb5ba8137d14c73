# Keep the vendors that the cluster has, and point the images at where you pushed them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: harrow
resources:
  - namespace.yaml
  - coordinator
  - agents-nvidia
  - agents-amd
  - agents-intel
images:
  - {name: harrow-coordinator, newName: harrow-coordinator, newTag: 0.1.0}
  - {name: harrow-agent, newName: harrow-agent, newTag: 0.1.0}
