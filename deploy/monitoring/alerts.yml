groups:
  - name: trackd
    rules:
      - alert: TrackdDown
        expr: up{job="trackd"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
      - alert: TrackdNoneReady
        expr: absent(trackd_ready == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No daemon is taking events"
      - alert: TrackdDeviceLost
        expr: trackd_device_up == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} has failed; restart the daemon"
      - alert: TrackdInternalErrors
        expr: sum by (instance) (increase(trackd_requests_total{status="internal"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has failed events; its log names them"
      - alert: TrackdOverloaded
        expr: >-
          sum by (instance) (rate(trackd_requests_total{status=~"unavailable|deadline_exceeded"}[2m]))
          / sum by (instance) (rate(trackd_requests_total[2m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is refusing over 1% of events, as full or late"
      - alert: TrackdBadEvents
        expr: >-
          sum by (model) (rate(trackd_requests_total{status=~"invalid_argument|resource_exhausted"}[2m]))
          / sum by (model) (rate(trackd_requests_total[2m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the events for {{ $labels.model }} are malformed or over a limit"
      - alert: TrackdSlowQueue
        expr: histogram_quantile(0.99, sum by (model, le) (rate(trackd_queue_seconds_bucket[2m]))) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the events for {{ $labels.model }} wait for more than a second"
      - alert: TrackdQueueNearlyFull
        expr: trackd_queue_bytes / trackd_queue_limit_bytes > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.instance }} is over 80% of max_queue_mib"
      - alert: TrackdReloadFailed
        expr: increase(trackd_reloads_total{result="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not reload, and still has some old models, tokens, certificate or settings"
