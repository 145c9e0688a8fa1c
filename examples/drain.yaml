# Host hv1 needs new memory, so its virtual machines must leave. The database fits on no other host as things stand:
# the plan first moves a small machine out of the way, and then moves the database into the room that this frees.
#
#   trimtab plan examples/drain.yaml

policy:
  goal: fit # move nothing for the sake of balance
  move_cost: memory # a live migration copies the machine's memory

hosts:
  - {name: hv1, capacity: {cpu: 32, memory: 128Gi}, state: draining}
  - {name: hv2, capacity: {cpu: 32, memory: 128Gi}}
  - {name: hv3, capacity: {cpu: 32, memory: 128Gi}}
  - {name: hv4, capacity: {cpu: 32, memory: 128Gi}}

# A virtual machine is a workload of one partition and one replica.
workloads:
  - {name: database, resources: {cpu: 12, memory: 64Gi}}
  - {name: wiki, resources: {cpu: 2, memory: 8Gi}}
  - {name: search, resources: {cpu: 8, memory: 56Gi}}
  - {name: mail, resources: {cpu: 4, memory: 16Gi}}
  - {name: analytics, resources: {cpu: 16, memory: 80Gi}}
  - {name: ci, resources: {cpu: 12, memory: 48Gi}}
  - {name: licences, resources: {cpu: 2, memory: 40Gi}, pinned: true} # tied to its host's hardware

assignment:
  database: {"0": [hv1]}
  wiki: {"0": [hv1]}
  search: {"0": [hv2]}
  mail: {"0": [hv2]}
  analytics: {"0": [hv3]}
  ci: {"0": [hv4]}
  licences: {"0": [hv4]}
