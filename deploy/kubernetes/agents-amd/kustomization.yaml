# Agents that get their cards from AMD's device plugin.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../agent]
nameSuffix: -amd
labels:
  - {pairs: {app.kubernetes.io/component: amd}, includeSelectors: true}
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: agent}
      spec:
        replicas: 1
        template:
          spec:
            # The number of the group `render` on the nodes.
            securityContext: {supplementalGroups: [110]}
            tolerations:
              - {key: amd.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: agent
                resources: {limits: {amd.com/gpu: 1}}
