# harrow token create prometheus --role viewer >harrow.token
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: harrow
    authorization: {credentials_file: harrow.token}
    static_configs:
      - targets: ["127.0.0.1:7412"]
