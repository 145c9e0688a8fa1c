# Three brokers are filling up, so three new ones have arrived, one in each zone.
# The plan moves just enough to even out disk and leadership, and keeps every partition in three zones.
#
#   trimtab plan examples/grow.yaml

policy:
  balance: [disk, leaders]
  tolerance: 0.1
  move_cost: disk # copy as few bytes as will do
  spread: [{by: zone}]
  throttle: {per_host: 2} # copies at once, in plus out

hosts:
  - {name: a1, capacity: {disk: 1Ti}, labels: {zone: a}}
  - {name: b1, capacity: {disk: 1Ti}, labels: {zone: b}}
  - {name: c1, capacity: {disk: 1Ti}, labels: {zone: c}}
  # New, and still empty.
  - {name: a2, capacity: {disk: 1Ti}, labels: {zone: a}}
  - {name: b2, capacity: {disk: 1Ti}, labels: {zone: b}}
  - {name: c2, capacity: {disk: 1Ti}, labels: {zone: c}}

workloads:
  - name: orders
    partitions: 4
    replicas: 3
    leader: true
    resources: {disk: 140Gi}
    overrides:
      "0": {resources: {disk: 260Gi}} # one busy customer
  - name: payments
    partitions: 2
    replicas: 3
    leader: true
    resources: {disk: 100Gi}

# The first host in each list leads the partition.
assignment:
  orders:
    "0": [a1, b1, c1]
    "1": [b1, c1, a1]
    "2": [c1, a1, b1]
    "3": [a1, c1, b1]
  payments:
    "0": [b1, a1, c1]
    "1": [c1, b1, a1]
