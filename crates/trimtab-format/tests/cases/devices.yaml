# Log dirs, storage pools and GPU cards.
a-replica-fits-on-one-device-and-not-in-the-sum:
  cluster:
    hosts: [{name: a, devices: &two [{name: d0, capacity: {disk: 10}}, {name: d1, capacity: {disk: 10}}]}]
    workloads: [{name: log, partitions: 3, resources: {disk: 6}}]
  expect: {status: partial, unplaced: 1, reason: capacity}

an-overfull-device-is-relieved-within-its-host-at-half-the-cost:
  cluster:
    policy: {goal: fit}
    hosts: [{name: [a, b], devices: *two}]
    workloads: [{name: log, partitions: 2, resources: {disk: 6}}]
    assignment: {log: [&a0 {host: a, device: d0}, *a0]}
  expect: {moves: 1, move_cost: 0.5, devices: {"a:d0": 1, "a:d1": 1}}

balance-evens-the-devices-of-a-host:
  cluster:
    hosts: [{name: a, devices: *two}]
    workloads: [{name: log, partitions: 6, resources: {disk: 1}}]
    assignment: {log: [*a0, *a0, *a0, *a0, *a0, *a0]}
  expect: {moves: 3, devices: {"a:d0": 3, "a:d1": 3}}

a-cap-on-moves-binds-those-within-a-host:
  settled: false
  cluster:
    policy: {max_moves: 1}
    hosts: [{name: a, devices: *two}]
    workloads: [{name: log, partitions: 6, resources: {disk: 1}}]
    assignment: {log: [*a0, *a0, *a0, *a0, *a0, *a0]}
  expect: {moves: 1}

new-replicas-are-even-over-devices-with-no-move:
  cluster:
    hosts: [{name: a, devices: *two}]
    workloads: [{name: log, partitions: 4, resources: {disk: 4.5}}]
  expect: {moves: 0, devices: {"a:d0": 2, "a:d1": 2}}

a-draining-device-is-emptied-into-its-sibling:
  cluster:
    policy: {goal: fit}
    hosts:
      - {name: a, devices: [{name: d0, capacity: {disk: 10}, state: draining}, {name: d1, capacity: {disk: 10}}]}
      - {name: b, devices: *two}
    workloads: [{name: log, partitions: 3, resources: {disk: 4}}]
    assignment: {log: [*a0, *a0, *a0]}
  expect: {moves: 3, devices: {"a:d0": 0, "a:d1": 2}}

the-only-copy-on-a-device-that-is-down-is-lost:
  cluster:
    hosts: [{name: a, devices: [{name: d0, capacity: {disk: 10}, state: down}, {name: d1, capacity: {disk: 10}}]}]
    workloads: [{name: log, resources: {disk: 4}}]
    assignment: {log: [*a0]}
  expect: {status: partial, steps: 0, broken: [state]}

room-is-made-by-a-move-between-devices:
  cluster:
    policy: {goal: fit}
    hosts: [{name: a, devices: *two}]
    workloads: [{name: small, partitions: 2, resources: {disk: 4}}, {name: large, resources: {disk: 9}}]
    assignment: {small: [*a0, {host: a, device: d1}]}
  expect: {moves: 1, adds: 1, waves: 2}

a-workload-splits-evenly-over-several-cards:
  cluster:
    hosts:
      - {name: a, devices: [{name: g0, capacity: &card {gpu: 1}}, {name: g1, capacity: *card}, {name: g2, capacity: *card}]}
    workloads: [{name: train, devices: 2, resources: {gpu: 2}}, {name: serve, partitions: 3, resources: {gpu: 0.5}, priority: -1}]
  expect: {status: partial, adds: 3, unplaced: 1}

a-replica-must-name-its-device:
  cluster:
    hosts: [{name: a, devices: *two}]
    workloads: [{name: log, resources: {disk: 1}}]
    assignment: {log: a}
  expect: {error: ["cluster.json:", "names none", "device: NAME"]}

a-capacity-that-differs-from-the-devices-is-refused:
  cluster: {hosts: [{name: a, capacity: {disk: 30}, devices: *two}]}
  expect: {error: ["has 30 of disk, and its devices have 20"]}
