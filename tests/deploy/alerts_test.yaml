rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - name: work is stranded only where no device takes it
    interval: 1m
    input_series:
      - {series: 'harrow_tasks_waiting{arch="gfx942"}', values: 5+0x70}
      - {series: 'harrow_devices{arch="gfx942",state="idle"}', values: 0+0x70}
      - {series: 'harrow_devices{arch="gfx942",state="quarantined"}', values: 8+0x70}
      - {series: 'harrow_tasks_waiting{arch="pvc"}', values: 500+0x70}
      - {series: 'harrow_devices{arch="pvc",state="busy"}', values: 4+0x70}
    alert_rule_test:
      - alertname: HarrowWorkStranded
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, arch: gfx942}
            exp_annotations: {summary: "Tasks wait for gfx942, and none takes work."}
  - name: errors count as a share of the attempts
    interval: 1m
    input_series:
      - {series: 'harrow_attempts_total{instance="sound",outcome="error"}', values: 0+1x60}
      - {series: 'harrow_attempts_total{instance="sound",outcome="pass"}', values: 0+50x60}
      - {series: 'harrow_attempts_total{instance="sick",outcome="error"}', values: 0+1x60}
      - {series: 'harrow_attempts_total{instance="sick",outcome="pass"}', values: 0+2x60}
    alert_rule_test:
      - alertname: HarrowManyErrors
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: Over a tenth of attempts end in a fault of the farm or a harness.}
