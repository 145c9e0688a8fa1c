# Three teams share eight hosts. The shop is moving in: it gets a private pool, and its checkout service gets two
# hosts of that pool to itself. Other teams' replicas are moved out of the way. See docs/sharing.md.
#
#   trimtab plan examples/shared.yaml

policy:
  goal: fit
  spare_hosts: 1 # kept for replicas that lose their host

hosts:
  - {name: n1, capacity: {cpu: 16, memory: 64Gi}}
  - {name: n2, capacity: {cpu: 16, memory: 64Gi}}
  - {name: n3, capacity: {cpu: 16, memory: 64Gi}}
  - {name: n4, capacity: {cpu: 16, memory: 64Gi}}
  - {name: n5, capacity: {cpu: 16, memory: 64Gi}}
  - {name: n6, capacity: {cpu: 16, memory: 64Gi}}
  - {name: n7, capacity: {cpu: 16, memory: 64Gi}}
  - {name: gpu1, capacity: {cpu: 16, memory: 64Gi, gpu: 4}, reserved_for: research}

tenants:
  - {name: shop, max_hosts: 3} # a private pool
  - {name: research, quota: {cpu: 24}} # shares hosts, up to a limit
  - {name: platform}

groups:
  - {name: databases} # at most one replica of its workloads on a host

workloads:
  - {name: checkout, tenant: shop, partitions: 4, isolated_hosts: 2, resources: {cpu: 4, memory: 8Gi}}
  - {name: catalog, tenant: shop, partitions: 3, resources: {cpu: 4, memory: 16Gi}}
  - {name: training, tenant: research, resources: {cpu: 12, memory: 48Gi, gpu: 4}}
  - name: batch
    tenant: research
    partitions: 3
    resources: {cpu: 4, memory: 8Gi}
    stateless: true # may be evicted...
    priority: -1 # ...for anything else
  - {name: accounts, tenant: platform, replicas: 2, groups: [databases], resources: {cpu: 4, memory: 24Gi}}
  - {name: metrics, tenant: platform, groups: [databases], resources: {cpu: 4, memory: 24Gi}}

assignment:
  training: {"0": [gpu1]}
  batch: {"0": [n1], "1": [n4], "2": [n5]}
  accounts: {"0": [n1, n2]}
  metrics: {"0": [n3]}
