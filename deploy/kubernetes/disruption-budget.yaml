apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trackd
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: trackd}
