apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agent
spec:
  replicas: 1
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: harrow-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: harrow-agent}
    spec:
      # Tasks run what submitters choose, and have no business with the cluster.
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 7412
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: harrow-agent
          args: [--data, /var/lib/harrow-agent/data, --log-format, json, --label, node=$(NODE)]
          env:
            - name: HARROW_JOIN_TOKEN
              valueFrom: {secretKeyRef: {name: join, key: token}}
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            requests: {cpu: "4", memory: 32Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/harrow-agent}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: shm, emptyDir: {medium: Memory}}
  volumeClaimTemplates:
    # With it, a pod that comes back has its name, its environments and its undelivered results.
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 200Gi}
