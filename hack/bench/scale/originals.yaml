# One healthy object of each kind. The API server adds defaults and managedFields, and the cluster is filled with copies.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: original
  labels: {app: original, app.kubernetes.io/part-of: shop, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/version: 1.4.2}
  annotations: {deployment.kubernetes.io/revision: "1", meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: shop}
spec:
  replicas: 5
  selector: {matchLabels: {app: original}}
  template:
    metadata:
      labels: {app: original, app.kubernetes.io/part-of: shop}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: server
        image: registry.example/shop/server:1.4.2
        args: [serve, --config=/etc/server/config.yaml, --listen=:8080, --metrics=:9090]
        env:
        - {name: LOG_LEVEL, value: info}
        - {name: DATABASE_HOST, value: postgres.shop.svc.cluster.local}
        - {name: DATABASE_PASSWORD, valueFrom: {secretKeyRef: {name: database, key: password}}}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
        livenessProbe: {httpGet: {path: /healthz, port: http}}
        readinessProbe: {httpGet: {path: /readyz, port: http}}
        resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        volumeMounts: [{name: config, mountPath: /etc/server}]
      volumes: [{name: config, configMap: {name: server}}]
status:
  observedGeneration: 1
  replicas: 5
  updatedReplicas: 5
  readyReplicas: 5
  availableReplicas: 5
  conditions:
  - {type: Available, status: "True", reason: MinimumReplicasAvailable, lastTransitionTime: "2025-01-01T00:00:00Z"}
  - {type: Progressing, status: "True", reason: NewReplicaSetAvailable, lastTransitionTime: "2025-01-01T00:00:00Z"}
---
apiVersion: packaging.carvel.dev/v1alpha1
kind: PackageInstall
metadata:
  name: original
  labels: {team: platform}
spec:
  serviceAccountName: installer
  packageRef: {refName: shop.example.com, versionSelection: {constraints: 1.4.2}}
status:
  observedGeneration: 1
  conditions: [{type: ReconcileSucceeded, status: "True"}]
  friendlyDescription: Reconcile succeeded
  version: 1.4.2
  lastAttemptedVersion: 1.4.2
---
apiVersion: kappctrl.k14s.io/v1alpha1
kind: App
metadata:
  name: original
spec:
  serviceAccountName: installer
  fetch: [{imgpkgBundle: {image: "registry.example/shop/bundle:1.4.2"}}]
status:
  observedGeneration: 1
  conditions: [{type: ReconcileSucceeded, status: "True"}]
  friendlyDescription: Reconcile succeeded
  deploy: {startedAt: "2025-01-01T00:00:00Z", updatedAt: "2025-01-01T00:00:05Z", finished: true, exitCode: 0}
