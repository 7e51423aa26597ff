# Example alerts for budgetd, scraped as the job "budgetd". See docs/operations.md.
groups:
  - name: budgetd
    rules:
      - alert: BudgetdDown
        expr: up{job="budgetd"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: budgetd does not answer, so gateways fail open or closed.
      - alert: BudgetdLosesUsage
        expr: >-
          increase(budgetd_errors_total{method=~"settle|record",
          code=~"UNAVAILABLE|RESOURCE_EXHAUSTED"}[5m]) > 0
        labels: {severity: page}
        annotations:
          summary: Reports of usage were refused, and are lost unless callers retry.
      - alert: BudgetdRefusesCalls
        expr: rate(budgetd_errors_total{code=~"UNAVAILABLE|RESOURCE_EXHAUSTED"}[5m]) > 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The queue or the memory is full.
      - alert: BudgetdMemoryNearlyFull
        expr: budgetd_state_bytes / budgetd_state_limit_bytes > 0.6
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: New keys will be refused when the ledger has used 75% of its memory.
      - alert: BudgetdSlow
        expr: histogram_quantile(0.99, rate(budgetd_call_duration_seconds_bucket[5m])) > 0.01
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Calls take half of the 20 ms that Envoy allows. Check the sync time.
      - alert: BudgetdConfigRefused
        expr: budgetd_config_ok == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The old policies are still in force, and a restart may fail.
      - alert: BudgetdCompactionFails
        expr: increase(budgetd_compaction_failures_total[30m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: The journal grows until a compaction succeeds.

  # A single server has none of these metrics. If the job covers several clusters, aggregate by the
  # label that tells them apart.
  - name: budgetd-cluster
    rules:
      - alert: BudgetdPartitionUnowned
        # A node that is cut off has an old view, so only the others are asked.
        expr: max by (job) (budgetd_cluster_unowned_partitions and budgetd_cluster_connected == 1) > 0
        for: 30s
        labels: {severity: page}
        annotations:
          summary: A partition has no owner, and calls for its keys fail.
      - alert: BudgetdClusterWithoutEtcd
        expr: max by (job) (budgetd_cluster_connected) == 0
        for: 30s
        labels: {severity: page}
        annotations:
          summary: No node reaches etcd, so every call fails. Check etcd's quorum.
      - alert: BudgetdNodeCutOff
        expr: budgetd_cluster_connected == 0
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: The node cannot reach etcd, and cannot take over a partition.
      - alert: BudgetdNodeUnreachable
        expr: budgetd_cluster_unreachable_nodes > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: The node cannot reach another, so calls for that one's partitions fail here.
      - alert: BudgetdNoStandby
        expr: max by (job) (budgetd_cluster_nodes and budgetd_cluster_connected == 1) < 2
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: One node is left, and nothing would take over from it.
      - alert: BudgetdPartitionNearlyFull
        expr: max without (partition) (budgetd_partition_state_bytes) / budgetd_partition_state_limit_bytes > 0.6
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: A partition refuses new keys when it has used 75% of its memory.
      - alert: BudgetdStandbyLags
        expr: budgetd_partition_lag_entries > 1000
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The node's copy of a partition is behind, so its takeover would be slow.
      - alert: BudgetdOwnersFlap
        # A rolling restart moves each partition a few times at most.
        expr: >-
          sum by (job) (increase(budgetd_takeovers_total[15m]))
          > 10 * count by (job) (max by (job, partition) (budgetd_partition_owned))
        labels: {severity: ticket}
        annotations:
          summary: Partitions keep changing hands, and calls fail each time. Check etcd's latency.
      - alert: BudgetdConfigsDiffer
        expr: max by (job) (budgetd_cluster_configs and budgetd_cluster_connected == 1) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: The nodes have different policies, so a failover would change the limits.
