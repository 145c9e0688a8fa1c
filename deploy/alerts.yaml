# Prometheus rules. Scrape every manager, with one job for each cluster, whose name starts with `trimtab`.
groups:
  - name: trimtab
    rules:
      - alert: TrimtabNoLeader
        expr: >-
          max by (job) (up{job=~"trimtab.*"}) unless max by (job) (trimtab_leader) == 1
        for: 30s
        labels: {severity: page}
        annotations:
          summary: No manager leads, so partitions lose their leaders. /v1/status of each says why.

      - alert: TrimtabManagerDown
        expr: up{job=~"trimtab.*"} == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: A manager doesn't answer.

      - alert: TrimtabNoStandby
        # Only where there were several, so that a single manager stays quiet.
        expr: >-
          max by (job) (trimtab_managers) == 1 and max by (job) (max_over_time(trimtab_managers[1d])) > 1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: No manager is ready to take over.

      - alert: TrimtabStoreFailing
        expr: increase(trimtab_store_failures_total[2m]) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A manager keeps failing to read or write its store. Its log has the cause.

      - alert: TrimtabStoreSlow
        expr: >-
          histogram_quantile(0.9, sum by (job, le) (rate(trimtab_commit_seconds_bucket[5m]))) > 0.256
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Commits are slow, and heartbeats wait for them. Look at the store's disk.

      - alert: TrimtabEtcdFilling
        # Three quarters of etcd's default --quota-backend-bytes.
        expr: max by (job) (trimtab_store_bytes) > 1.5 * 1024 ^ 3
        for: 5m
        labels: {severity: page}
        annotations:
          summary: etcd is nearly full, and then no manager can lead. Compact and defragment it.

      - alert: TrimtabStoreOutdated
        expr: max by (job) (trimtab_store_outdated) == 1
        labels: {severity: page}
        annotations:
          summary: The manager runs on an old copy of its store, and grants nothing. `trimtab status` says how to recover.

      - alert: TrimtabPartitionsLost
        expr: max by (job, workload) (trimtab_partitions_lost) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No agent has the latest writes of some partitions. `trimtab status` names the host, and both ways out.

      - alert: TrimtabPartitionsUnavailable
        expr: max by (job, workload) (trimtab_partitions_unavailable) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Some partitions are not served. `trimtab status` says what each waits for.

      - alert: TrimtabPartitionsLeaderless
        # The alert above has paged already. Where the data is not lost, this points to the likely cause.
        expr: >-
          max by (job, workload) (trimtab_partitions_leaderless) > 0
          unless max by (job, workload) (trimtab_partitions_lost) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: Some partitions have had no leader for minutes. `trimtab events` has any failure of `lead`.

      - alert: TrimtabPartitionsReadOnly
        expr: max by (job, workload) (trimtab_partitions_read_only) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: Some partitions have fewer replicas in sync than `min_in_sync`, and take no writes.

      - alert: TrimtabPartitionsUnderReplicated
        expr: max by (job, workload) (trimtab_partitions_under_replicated) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Some partitions have lacked a live replica for half an hour. `trimtab status` says why.

      - alert: TrimtabStepSlow
        # Set this above the longest copy that your service makes.
        expr: max by (job, workload) (trimtab_oldest_step_seconds) > 3600
        labels: {severity: ticket}
        annotations:
          summary: A step has run for over an hour. `trimtab status` shows it, and `trimtab cancel` ends it.

      - alert: TrimtabReplicasLost
        # A kind is absent until its first event, which `increase` can't see.
        expr: >-
          increase(trimtab_events_total{kind="lost"}[15m]) > 0
          or (trimtab_events_total{kind="lost"} unless trimtab_events_total{kind="lost"} offset 15m)
        labels: {severity: page}
        annotations:
          summary: A host or a replica was lost. `trimtab events` and `trimtab status` say what remains.

      - alert: TrimtabManyHostsSilent
        expr: max by (job) (trimtab_braked) == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: So many hosts are silent that none is replaced. Bring them back, or run `trimtab down`.

      - alert: TrimtabHostsAway
        expr: sum by (job) (trimtab_hosts{state=~"offline|down"}) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Hosts are offline or down. Bring them back, or run `trimtab remove`.

      - alert: TrimtabPlanPartial
        expr: max by (job) (trimtab_partial) == 1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: A replica has no place, or a hard rule is broken. `trimtab status` says which.

      - alert: TrimtabPaused
        expr: max by (job) (trimtab_paused) == 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: Moves are paused, so lost replicas are not made anew. Run `trimtab resume`.

      - alert: TrimtabStuck
        # Copies may take hours, so it is only a lack of them that counts.
        expr: max by (job) (trimtab_converged + trimtab_paused + trimtab_copies) == 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Work remains, and nothing is being copied. `trimtab status` says what it waits for.
