# For KEDA. Adds pods while the mean time that an event waits in a queue is over the threshold.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: trackd
spec:
  scaleTargetRef: {name: trackd}
  minReplicaCount: 2
  maxReplicaCount: 16
  advanced:
    horizontalPodAutoscalerConfig:
      # Queue time is far from proportional to load, so the steps are bounded.
      behavior:
        scaleUp:
          policies: [{type: Pods, value: 2, periodSeconds: 60}]
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    - type: prometheus
      metricType: Value
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        threshold: "100"
        # In milliseconds, and 0 when there are no events.
        query: >-
          1000 * sum(rate(trackd_queue_seconds_sum{job="trackd"}[1m]))
          / clamp_min(sum(rate(trackd_queue_seconds_count{job="trackd"}[1m])), 0.001)
