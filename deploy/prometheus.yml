global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # With split roles, list every process: each counts its own work.
  - job_name: purchased
    static_configs:
      - targets: ["purchased:8080"]
