# Agents that get their cards from Intel's device plugin.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../agent]
nameSuffix: -intel
labels:
  - {pairs: {app.kubernetes.io/component: intel}, includeSelectors: true}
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
              - {key: gpu.intel.com/i915, operator: Exists, effect: NoSchedule}
            containers:
              - name: agent
                resources: {limits: {gpu.intel.com/i915: 1}}
