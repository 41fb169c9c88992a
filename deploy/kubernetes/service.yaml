apiVersion: v1
kind: Service
metadata:
  name: trackd
  labels: {app.kubernetes.io/name: trackd}
spec:
  selector: {app.kubernetes.io/name: trackd}
  ports:
    - {name: http, port: 8000, targetPort: http, appProtocol: http}
    # The pod's one port answers both. This one tells gateways to use HTTP/2.
    - {name: grpc, port: 8001, targetPort: http, appProtocol: kubernetes.io/h2c}
