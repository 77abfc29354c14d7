# Alert rules for `fabscope record --listen` or `--textfile`. Name this file under rule_files in prometheus.yml.
# Faults are judged by fabscope, so that --thresholds and --ignore hold here as they do for `fabscope check`.
groups:
  - name: fabscope
    rules:
      # A finding that a restart could explain fires only after 10 minutes if it is critical, as a lost
      # switch is, and 20 if it is a warning, as a lost host is. A host sees its switch restart as a port that is down.
      - alert: FabricCritical
        expr: >
          fabscope_finding{severity="critical"} unless on (instance, id) (
            (fabscope_finding_may_be_restart or fabscope_finding{kind="port-down"})
            unless on (instance, id) fabscope_finding offset 10m)
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.kind }} {{ $labels.culprit }}'
          description: Run 'fabscope check' on the store of {{ $labels.instance }} for what to do about {{ $labels.id }}.
      - alert: FabricWarning
        expr: >
          fabscope_finding{severity="warning"} unless on (instance, id) (
            fabscope_finding_may_be_restart unless on (instance, id) fabscope_finding offset 15m)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.kind }} {{ $labels.culprit }}'
          description: Run 'fabscope check' on the store of {{ $labels.instance }} for what to do about {{ $labels.id }}.
      - alert: FabricNotJudged
        expr: fabscope_check_status == 3
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The fabric may have faults that raise no alert
          description: Run 'fabscope check' on the store of {{ $labels.instance }} for what it could not judge.
      - alert: FabricSubnetManagerMissing
        expr: fabscope_subnet_managers{state="master"} == 0
        labels:
          severity: critical
        annotations:
          summary: The subnet of {{ $labels.subnet }} has no master subnet manager
      - alert: FabricStandbyManagerLost
        expr: fabscope_subnet_managers{state="standby"} < max_over_time(fabscope_subnet_managers{state="standby"}[1d])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The subnet of {{ $labels.subnet }} has fewer standby subnet managers than it had
      - alert: FabricSubnetManagerChanged
        expr: increase(fabscope_subnet_manager_changes_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: A subnet manager started, stopped or took over
          description: Run 'fabscope history --events' on the store of {{ $labels.instance }} for which.
      - alert: FabricPortsSilent
        expr: fabscope_ports_silent > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value }} active ports do not answer counter queries'
      - alert: FabscopeSweepsStopped
        expr: time() - fabscope_last_sweep_timestamp_seconds > 5 * fabscope_sweep_interval_seconds + 120
        labels:
          severity: critical
        annotations:
          summary: The fabric has not been swept for {{ $value | humanizeDuration }}
      - alert: FabscopeSweepsTooSlow
        expr: fabscope_sweep_duration_seconds > fabscope_sweep_interval_seconds
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A sweep takes {{ $value | humanizeDuration }}, which is longer than the interval
      - alert: FabscopeStoreFailing
        expr: increase(fabscope_store_failures_total[10m]) > 0
        labels:
          severity: critical
        annotations:
          summary: Sweeps are being lost; the recorder's log says why
      - alert: FabscopeAbsent
        expr: absent(fabscope_sweeps_total)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No fabscope recorder is being scraped
