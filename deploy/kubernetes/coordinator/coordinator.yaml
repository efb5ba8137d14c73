apiVersion: v1
kind: Service
metadata:
  name: coordinator
spec:
  selector: {app.kubernetes.io/name: harrow-coordinator}
  ports:
    - {name: grpc, port: 7411}
    - {name: http, port: 7412}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: coordinator
spec:
  # A farm has one coordinator. Tasks go on while it restarts.
  replicas: 1
  serviceName: coordinator
  selector:
    matchLabels: {app.kubernetes.io/name: harrow-coordinator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: harrow-coordinator}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 7411
        # Otherwise each start would open the authority's key to the group, and walk every log.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          image: harrow-coordinator
          ports:
            - {name: grpc, containerPort: 7411}
            - {name: http, containerPort: 7412}
          # An upgrade migrates the database before the coordinator answers.
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 900}
          # Patient, since a busy dashboard must not cut the agents off.
          readinessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 10, failureThreshold: 6}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/harrow}
            - {name: config, mountPath: /etc/harrow}
      volumes:
        - {name: config, configMap: {name: coordinator}}
  volumeClaimTemplates:
    # Block storage: SQLite does not work over NFS.
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
