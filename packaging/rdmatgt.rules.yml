# Prometheus alert rules for rdmatgtd. They expect its scrape job to be named "rdmatgt".
groups:
  - name: rdmatgt
    rules:
      - alert: RdmatgtDown
        expr: up{job="rdmatgt"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: rdmatgtd on {{ $labels.instance }} does not answer.
      - alert: RdmatgtVolumeOffline
        expr: rdmatgt_volume_online == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Volume {{ $labels.volume }} on {{ $labels.instance }} is offline; see `rdmatgt status`.
      - alert: RdmatgtSyncFailed
        expr: rdmatgt_volume_sync_failed == 1
        labels: {severity: critical}
        annotations:
          summary: Volume {{ $labels.volume }} refuses writes after a failed sync, and may have lost some.
      - alert: RdmatgtIoErrors
        expr: increase(rdmatgt_errors_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Host {{ $labels.host }} gets errors from volume {{ $labels.volume }}.
      - alert: RdmatgtCommandStuck
        expr: rdmatgt_oldest_command_seconds > 15
        labels: {severity: critical}
        annotations:
          summary: A command on {{ $labels.instance }} is over 15 s old; see `rdmatgt inflight`.
      - alert: RdmatgtLowSpace
        expr: sum without (severity) (rdmatgt_problems{kind="space"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A volume's file system on {{ $labels.instance }} is nearly full; see `rdmatgt status`.
      - alert: RdmatgtPortalDown
        expr: rdmatgt_portal_listening == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Portal {{ $labels.portal }} on {{ $labels.instance }} does not listen.
      - alert: RdmatgtSlowDisk
        expr: |
          histogram_quantile(0.99, sum by (instance, volume, le) (
            rate(rdmatgt_stage_duration_seconds_bucket{stage="disk"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One in a hundred commands waits over 250 ms for the disk of volume {{ $labels.volume }}.
      - alert: RdmatgtLoginsRefused
        expr: increase(rdmatgt_events_total{kind="refusal"}[10m]) > 5
        labels: {severity: warning}
        annotations:
          summary: Logins to {{ $labels.instance }} are refused; `rdmatgt status` says whose.
      - alert: RdmatgtAdapterOverheats
        expr: rdmatgt_adapter_problems{kind="temperature", severity="error"} > 0
        labels: {severity: critical}
        annotations:
          summary: Adapter {{ $labels.adapter }} on {{ $labels.instance }} is critically hot.
      - alert: RdmatgtAdapterProblem
        expr: sum without (severity) (rdmatgt_problems{kind="adapter"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: An adapter of {{ $labels.instance }} has a problem; see `rdmatgt adapters`.
