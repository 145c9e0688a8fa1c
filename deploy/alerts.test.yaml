# promtool test rules deploy/alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a long drain, a takeover, a blip and a single manager raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="trimtab", instance="m1"}', values: 1x30 0 1x60}
      - {series: 'up{job="trimtab", instance="m2"}', values: 1x92}
      - {series: 'up{job="other", instance="x"}', values: 0x92}
      - {series: 'trimtab_leader{job="trimtab", instance="m1"}', values: 1x30 stale 0x60}
      - {series: 'trimtab_leader{job="trimtab", instance="m2"}', values: 0x31 1x60}
      - {series: 'trimtab_managers{job="trimtab", instance="m2"}', values: 2x30 1 2x60}
      - {series: 'trimtab_managers{job="trimtab-small", instance="m"}', values: 1x92}
      - {series: 'trimtab_store_failures_total{job="trimtab", instance="m2"}', values: 0x30 3x61}
      - {series: 'trimtab_store_bytes{job="trimtab", instance="m2"}', values: 100000000x92}
      - {series: 'trimtab_commit_seconds_bucket{job="trimtab", le="0.064"}', values: 0+10x92}
      - {series: 'trimtab_commit_seconds_bucket{job="trimtab", le="+Inf"}', values: 0+10x92}
      - {series: 'trimtab_events_total{job="trimtab", kind="offline"}', values: _x30 1x62}
      - {series: 'trimtab_hosts{job="trimtab", state="active"}', values: 9x92}
      - {series: 'trimtab_hosts{job="trimtab", state="offline"}', values: _x30 1x3 stale}
      - {series: 'trimtab_converged{job="trimtab"}', values: 0x92}
      - {series: 'trimtab_paused{job="trimtab"}', values: 0x92}
      - {series: 'trimtab_partial{job="trimtab"}', values: 0x92}
      - {series: 'trimtab_braked{job="trimtab"}', values: 0x92}
      - {series: 'trimtab_copies{job="trimtab"}', values: 4x92}
      - {series: 'trimtab_store_outdated{job="trimtab"}', values: 0x92}
      - {series: 'trimtab_partitions_lost{job="trimtab", workload="kv"}', values: 0x92}
      - {series: 'trimtab_partitions_unavailable{job="trimtab", workload="kv"}', values: 0x30 2 0x60}
      - {series: 'trimtab_partitions_leaderless{job="trimtab", workload="kv"}', values: 0x30 2 0x60}
      - {series: 'trimtab_partitions_read_only{job="trimtab", workload="kv"}', values: 0x30 2 0x60}
      - {series: 'trimtab_partitions_under_replicated{job="trimtab", workload="kv"}', values: 0x30 6x10 0x50}
      - {series: 'trimtab_oldest_step_seconds{job="trimtab", workload="kv"}', values: 0+60x45 0+60x45}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 90m, exp_samples: []}

  - name: each trouble raises its own alert
    interval: 1m
    input_series:
      - {series: 'up{job="trimtab-dead"}', values: 0x70}
      - {series: 'up{job="trimtab-standbys"}', values: 1x70}
      - {series: 'trimtab_leader{job="trimtab-standbys"}', values: 0x70}
      - {series: 'trimtab_managers{job="alone"}', values: 3x30 1x40}
      - {series: 'trimtab_store_failures_total{job="failing"}', values: 0+60x70}
      - {series: 'trimtab_commit_seconds_bucket{job="slow", le="0.256"}', values: 0+5x70}
      - {series: 'trimtab_commit_seconds_bucket{job="slow", le="1.024"}', values: 0+10x70}
      - {series: 'trimtab_commit_seconds_bucket{job="slow", le="+Inf"}', values: 0+10x70}
      - {series: 'trimtab_store_bytes{job="full"}', values: 1700000000x70}
      - {series: 'trimtab_events_total{job="first-loss", kind="lost"}', values: _x60 1x10}
      - {series: 'trimtab_events_total{job="second-loss", kind="lost"}', values: 1x60 2x10}
      - {series: 'trimtab_events_total{job="old-loss", kind="lost"}', values: 1x70}
      - {series: 'trimtab_braked{job="silent"}', values: 1x70}
      - {series: 'trimtab_hosts{job="away", state="offline"}', values: 1x55 stale}
      - {series: 'trimtab_hosts{job="away", state="down"}', values: _x56 1x14}
      - {series: 'trimtab_partial{job="partial"}', values: 1x70}
      - {series: 'trimtab_converged{job="paused"}', values: 0x70}
      - {series: 'trimtab_paused{job="paused"}', values: 1x70}
      - {series: 'trimtab_copies{job="paused"}', values: 0x70}
      - {series: 'trimtab_converged{job="stuck"}', values: 0x70}
      - {series: 'trimtab_paused{job="stuck"}', values: 0x70}
      - {series: 'trimtab_copies{job="stuck"}', values: 0x70}
      - {series: 'trimtab_store_outdated{job="old-copy"}', values: 1x70}
      - {series: 'trimtab_partitions_lost{job="lost", workload="kv"}', values: 1x70}
      - {series: 'trimtab_partitions_leaderless{job="lost", workload="kv"}', values: 1x70}
      - {series: 'trimtab_partitions_unavailable{job="unserved", workload="kv"}', values: 1x70}
      - {series: 'trimtab_partitions_leaderless{job="leaderless", workload="kv"}', values: 1x70}
      - {series: 'trimtab_partitions_read_only{job="read-only", workload="kv"}', values: 1x70}
      - {series: 'trimtab_partitions_under_replicated{job="thin", workload="kv"}', values: 1x70}
      - {series: 'trimtab_oldest_step_seconds{job="hung", workload="kv"}', values: 0+60x70}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="TrimtabNoLeader", job="trimtab-dead"}', value: 1}
          - {labels: '{alertname="TrimtabNoLeader", job="trimtab-standbys"}', value: 1}
          - {labels: '{alertname="TrimtabManagerDown", job="trimtab-dead"}', value: 1}
          - {labels: '{alertname="TrimtabNoStandby", job="alone"}', value: 1}
          - {labels: '{alertname="TrimtabStoreFailing", job="failing"}', value: 1}
          - {labels: '{alertname="TrimtabStoreSlow", job="slow"}', value: 1}
          - {labels: '{alertname="TrimtabEtcdFilling", job="full"}', value: 1}
          - {labels: '{alertname="TrimtabReplicasLost", job="first-loss"}', value: 1}
          - {labels: '{alertname="TrimtabReplicasLost", job="second-loss"}', value: 1}
          - {labels: '{alertname="TrimtabManyHostsSilent", job="silent"}', value: 1}
          - {labels: '{alertname="TrimtabHostsAway", job="away"}', value: 1}
          - {labels: '{alertname="TrimtabPlanPartial", job="partial"}', value: 1}
          - {labels: '{alertname="TrimtabPaused", job="paused"}', value: 1}
          - {labels: '{alertname="TrimtabStoreOutdated", job="old-copy"}', value: 1}
          - {labels: '{alertname="TrimtabPartitionsLost", job="lost"}', value: 1}
          - {labels: '{alertname="TrimtabPartitionsUnavailable", job="unserved"}', value: 1}
          - {labels: '{alertname="TrimtabPartitionsLeaderless", job="leaderless"}', value: 1}
          - {labels: '{alertname="TrimtabPartitionsReadOnly", job="read-only"}', value: 1}
          - {labels: '{alertname="TrimtabPartitionsUnderReplicated", job="thin"}', value: 1}
          - {labels: '{alertname="TrimtabStepSlow", job="hung"}', value: 1}
          - {labels: '{alertname="TrimtabStuck", job="stuck"}', value: 1}
