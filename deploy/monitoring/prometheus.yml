# A whole configuration for Prometheus. The alerts, the dashboard and the autoscaler expect the job's name.
global:
  scrape_interval: 10s
  evaluation_interval: 10s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: trackd
    # For daemons that have tokens:
    # authorization: {credentials_file: /etc/prometheus/trackd-token}
    static_configs:
      - targets: ["127.0.0.1:8000"]
