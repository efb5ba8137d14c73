# Agents that get their cards from NVIDIA's device plugin.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../agent]
nameSuffix: -nvidia
labels:
  - {pairs: {app.kubernetes.io/component: nvidia}, includeSelectors: true}
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: agent}
      spec:
        replicas: 1
        template:
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: agent
                resources: {limits: {nvidia.com/gpu: 1}}
