# The store's workload. The hosts are not listed: each node registers its own.
policy:
  balance: [replicas, leaders]

workloads:
  # Once a replica runs, the size of its log takes the place of this guess at its disk.
  - {name: kv, partitions: 8, replicas: 3, leader: true, resources: {disk: 1Mi}}
