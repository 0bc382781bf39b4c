# For Compose. The alerts and dashboards rely on the labels `job` and `component`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: slotwise
    # By DNS, so that each container of a scaled service is found.
    dns_sd_configs:
      - names: [gateway, patient, policy, consent, explanation]
        type: A
        port: 8000
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: component
