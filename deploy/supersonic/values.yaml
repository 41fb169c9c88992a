# Values for SuperSONIC's Helm chart, which put trackd in Triton's place. See docs/deployment.md.
triton: &trackd
  image: registry.example.org/trackd:cuda
  # Envoy learns from DNS that a pod is going, so the daemon serves for 20 s more before it drains. The chart allows 60.
  command: [/bin/sh, -c, 'trackd "$@" & trap "sleep 20; kill $!; wait $!; exit \$?" TERM; wait $!', sh]
  args:
    # The chart's ports for probes, for Envoy's gRPC and for Prometheus. Each of them answers all three.
    - --listen=0.0.0.0:8000
    - --listen=0.0.0.0:8001
    - --listen=0.0.0.0:8002
    # Envoy passes on no token, so add the pods' network here, such as 10.42.0.0/16. Until then trackd does not start.
    - --trusted-peers=
    - --public-metrics
    - --device=cuda
    - --log-format=json
  resources:
    requests: {cpu: 4, memory: 8Gi, nvidia.com/gpu: 1}
    limits: {cpu: 4, memory: 8Gi, nvidia.com/gpu: 1}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  service:
    ports:
      - {name: http, port: 8000, targetPort: 8000, protocol: TCP}
      - {name: grpc, port: 8001, targetPort: 8001, protocol: TCP}
      - {name: metrics, port: 8002, targetPort: 8002, protocol: TCP}
  # The ports open once the models have loaded and the GPU has passed its check.
  startupProbe:
    httpGet: {path: /v2/health/ready, port: http}
    periodSeconds: 2
    failureThreshold: 300
  readinessProbe:
    command: [curl, --silent, --fail, "http://127.0.0.1:8000/v2/health/ready"]
    initialDelaySeconds: 0
    periodSeconds: 2
    timeoutSeconds: 2
    failureThreshold: 3

# Versions of the chart that can run other servers than Triton have the same settings under this name.
inferenceServer: *trackd
