# Its name becomes the job label, which the alerts and the dashboard select.
apiVersion: v1
kind: Service
metadata:
  name: unjam-metrics
  namespace: unjam-system
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: unjam}
  ports:
  - {name: metrics, port: 8443, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: unjam
  namespace: unjam-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: unjam}
  endpoints:
  - port: metrics
    path: /metrics
    scheme: https
    authorization:
      credentials: {name: unjam-metrics-reader, key: token}
    # unjam signs its own certificate at each start, so that it depends on no issuer.
    tlsConfig: {insecureSkipVerify: true}
