# Virtual machines in two zones. Hosts may run at up to their capacity, but each CPU above the target has a price.
# Host a1 is hot. Moving within a zone is cheap and moving across is dear, and the shop must stay beside its database.
# The plan cools a1 without a move across zones, and says what that saves.
policy:
  goal: cost
  transient: [disk] # A machine's old disk is deleted only once the plan is over.
  prices:
    over_target: {cpu: 10}
    stranded: [{free: cpu, needs: memory, ratio: 2, price: 0.5}] # A free CPU is no use without 2 of memory.
    move_cost: 1
    busiest_workload: 2
    routes:
      by: zone
      to: [a, b]
      from: {a: [0, 25], b: [25, 0]}

hosts:
  - {name: a1, capacity: {cpu: 32, memory: 64, disk: 500}, target: {cpu: 20}, labels: {zone: a}}
  - {name: a2, capacity: {cpu: 32, memory: 64, disk: 500}, target: {cpu: 20}, labels: {zone: a}}
  - {name: b1, capacity: {cpu: 32, memory: 64, disk: 500}, target: {cpu: 20}, labels: {zone: b}}

workloads:
  - name: database
    resources: {cpu: 8, memory: 24, disk: 200}
    move_cost: 40
  - name: shop
    partitions: 3
    resources: {cpu: 6, memory: 8, disk: 50}
    depends_on: [{workload: database, by: zone}]
  - name: reports
    partitions: 2
    resources: {cpu: 4, memory: 12, disk: 100}

assignment:
  database: {0: [a1]}
  shop: {0: [a1], 1: [a1], 2: [a1]}
  reports: {0: [a1], 1: [b1]}
