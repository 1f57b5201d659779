global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: dragoman
    # One address for each replica.
    dns_sd_configs:
      - { names: [dragoman], type: A, port: 8000, refresh_interval: 15s }
