apiVersion: v1
kind: Service
metadata:
  name: trackd
  labels: {app.kubernetes.io/name: trackd}
spec:
  selector: {app.kubernetes.io/name: trackd}
  ports:
    - {name: http, port: 8000, targetPort: http, appProtocol: http}
    # By number, since a Service may not find the name of a sidecar's port.
    - {name: grpc, port: 8001, targetPort: 8001, appProtocol: kubernetes.io/h2c}
