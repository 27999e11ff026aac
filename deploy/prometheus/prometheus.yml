global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alert AssayDown goes by this job's name.
  - job_name: assay
    authorization:
      credentials_file: /run/secrets/assay-read-token
    static_configs:
      - targets: ["assay:3380"]
