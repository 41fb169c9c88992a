# A pod is one GPU and its daemon. The autoscaler sets the number of pods.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trackd
  labels: {app.kubernetes.io/name: trackd}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: trackd}
  strategy:
    # There may be no spare GPU for an extra pod.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: trackd}
    spec:
      # preStop, drain_timeout_s and device_timeout_ms, with time to spare.
      terminationGracePeriodSeconds: 80
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: trackd}
      containers:
        - name: trackd
          image: trackd
          args:
            - --token-file=/run/secrets/trackd/tokens
            - --trusted-peers=$(TRACKD_TRUSTED_PEERS)
            - --log-format=json
          env:
            # Networks whose clients need no token, such as Athena's and CMSSW's, with commas between them.
            - {name: TRACKD_TRUSTED_PEERS, value: ""}
          ports:
            - {name: http, containerPort: 8000}
          # The port opens once the models have loaded and the GPU has passed its check.
          startupProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Goes on serving until every node has learnt that this pod is leaving.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "4", memory: 8Gi, nvidia.com/gpu: "1"}
            limits: {memory: 8Gi, nvidia.com/gpu: "1"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tokens, mountPath: /run/secrets/trackd, readOnly: true}
      volumes:
        - name: tokens
          secret: {secretName: trackd, defaultMode: 0440}
