# For "promtool test rules": a healthy daemon raises no alert, and one with every trouble raises each of them.
rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="trackd", instance="a"}', values: 1x10}
      - {series: 'trackd_ready{instance="a"}', values: 1x10}
      - {series: 'trackd_device_up{instance="a", device="cuda:0"}', values: 1x10}
      - {series: 'trackd_requests_total{instance="a", model="m", status="ok"}', values: 0+1000x10}
      - {series: 'trackd_requests_total{instance="a", model="m", status="unavailable"}', values: 0+5x10}
      - {series: 'trackd_requests_total{instance="a", model="m", status="invalid_argument"}', values: 0+5x10}
      - {series: 'trackd_requests_total{instance="a", model="m", status="internal"}', values: 3x10}
      - {series: 'trackd_queue_seconds_bucket{model="m", le="0.5"}', values: 0+995x10}
      - {series: 'trackd_queue_seconds_bucket{model="m", le="5"}', values: 0+1000x10}
      - {series: 'trackd_queue_seconds_bucket{model="m", le="+Inf"}', values: 0+1000x10}
      - {series: 'trackd_queue_bytes{instance="a"}', values: 70x10}
      - {series: 'trackd_queue_limit_bytes{instance="a"}', values: 100x10}
      - {series: 'trackd_reloads_total{instance="a", result="ok"}', values: 0+1x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'up{job="trackd", instance="a"}', values: 0x10}
      - {series: 'trackd_ready{instance="a"}', values: 0x10}
      - {series: 'trackd_device_up{instance="a", device="cuda:0"}', values: 0x10}
      - {series: 'trackd_requests_total{instance="a", model="m", status="ok"}', values: 0+1000x10}
      - {series: 'trackd_requests_total{instance="a", model="m", status="unavailable"}', values: 0+20x10}
      - {series: 'trackd_requests_total{instance="a", model="m", status="invalid_argument"}', values: 0+20x10}
      - {series: 'trackd_requests_total{instance="a", model="m", status="internal"}', values: 0x5 1x4}
      - {series: 'trackd_queue_seconds_bucket{model="m", le="0.5"}', values: 0+900x10}
      - {series: 'trackd_queue_seconds_bucket{model="m", le="5"}', values: 0+1000x10}
      - {series: 'trackd_queue_seconds_bucket{model="m", le="+Inf"}', values: 0+1000x10}
      - {series: 'trackd_queue_bytes{instance="a"}', values: 90x10}
      - {series: 'trackd_queue_limit_bytes{instance="a"}', values: 100x10}
      - {series: 'trackd_reloads_total{instance="a", result="failed"}', values: 0x5 1x4}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 10m
        exp_samples: [{labels: "{}", value: 9}]
