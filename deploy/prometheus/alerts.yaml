# Alerts about the farm. What the models do is for gates and hooks to report.
groups:
  - name: harrow
    rules:
      - alert: HarrowDown
        expr: up{job="harrow"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The coordinator does not answer.
      - alert: HarrowCannotStore
        expr: increase(harrow_commit_failures_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The coordinator's commits fail. Read its log.
      - alert: HarrowDiskShort
        expr: harrow_disk_short == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The coordinator's disk is down to its reserve, and new jobs are refused.
      - alert: HarrowCommitsSlow
        expr: histogram_quantile(0.95, rate(harrow_commit_duration_seconds_bucket[10m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One commit in twenty takes over 250 ms, and cards wait for each.
      - alert: HarrowWorkStranded
        expr: |
          harrow_tasks_waiting > 0
          unless on (instance, arch) harrow_devices{state=~"idle|busy"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Tasks wait for {{ or $labels.arch "a device" }}, and none takes work.
      - alert: HarrowJobNotStarted
        expr: harrow_oldest_queued_job_seconds > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: A job has been queued for six hours. `harrow show` says why.
      - alert: HarrowCardQuarantined
        expr: harrow_devices{state="quarantined"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Quarantined {{ $labels.arch }} devices: {{ $value }}. `harrow agents` says why."
      - alert: HarrowAgentOut
        expr: harrow_agents{state=~"offline|paused"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Agents that are {{ $labels.state }}: {{ $value }}."
      - alert: HarrowPoolFailing
        expr: harrow_pool_failures >= 3
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.pool }} cannot start agents. `harrow pool list` says why.
      - alert: HarrowManyErrors
        expr: |
          sum without (outcome) (increase(harrow_attempts_total{outcome="error"}[1h]))
          > 5 + 0.1 * sum without (outcome) (increase(harrow_attempts_total[1h]))
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of attempts end in a fault of the farm or a harness.
