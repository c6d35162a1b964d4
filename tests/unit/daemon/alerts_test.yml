rule_files:
  - ../../../packaging/rdmatgt.rules.yml

tests:
  - interval: 1m
    input_series:
      - series: 'rdmatgt_volume_online{instance="a", volume="db"}'
        values: '1 0 0 0'
      - series: 'rdmatgt_volume_online{instance="a", volume="logs"}'
        values: '1 1 1 1'
    alert_rule_test:
      - eval_time: 3m
        alertname: RdmatgtVolumeOffline
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, volume: db}
            exp_annotations:
              summary: Volume db on a is offline; see `rdmatgt status`.
  - interval: 1m
    input_series:
      - series: 'rdmatgt_adapter_problems{instance="a", adapter="hfi1_0", kind="temperature", severity="error"}'
        values: '1 1'
      - series: 'rdmatgt_adapter_problems{instance="a", adapter="hfi1_1", kind="temperature", severity="warning"}'
        values: '1 1'
    alert_rule_test:
      - eval_time: 1m
        alertname: RdmatgtAdapterOverheats
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, adapter: hfi1_0, kind: temperature}
            exp_annotations:
              summary: Adapter hfi1_0 on a is critically hot.
