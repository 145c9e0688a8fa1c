# Zone c has gone dark. The plan hands leadership to live replicas, copies the lost ones again within zones a and b,
# and restarts the stateless ones. The ledger insists on one replica a zone, so it can't be made whole: the plan
# is partial, says why, and exits with status 1.
#
#   trimtab plan examples/lose-a-zone.yaml

policy:
  goal: fit
  spread: [{by: zone}] # as even as the zones that are left allow

hosts:
  - {name: a1, capacity: {cpu: 16, disk: 1Ti}, labels: {zone: a}}
  - {name: a2, capacity: {cpu: 16, disk: 1Ti}, labels: {zone: a}}
  - {name: b1, capacity: {cpu: 16, disk: 1Ti}, labels: {zone: b}}
  - {name: b2, capacity: {cpu: 16, disk: 1Ti}, labels: {zone: b}}
  - {name: c1, capacity: {cpu: 16, disk: 1Ti}, labels: {zone: c}, state: down}
  - {name: c2, capacity: {cpu: 16, disk: 1Ti}, labels: {zone: c}, state: down}

workloads:
  - name: users
    partitions: 4
    replicas: 3
    leader: true
    resources: {cpu: 2, disk: 200Gi}
  - name: ledger
    replicas: 3
    resources: {cpu: 2, disk: 100Gi}
    spread: [{by: zone, max: 1}]
  - name: web
    partitions: 3
    stateless: true
    resources: {cpu: 4}

assignment:
  users:
    "0": [a1, b1, c1]
    "1": [b2, c2, a2]
    "2": [c1, a2, b1]
    "3": [c2, b2, a1]
  ledger:
    "0": [a1, b2, c1]
  web:
    "0": [a2]
    "1": [b1]
    "2": [c2]
