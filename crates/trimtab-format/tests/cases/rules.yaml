# Users' own rules, and load that follows the leader.
each-topics-leaders-are-evened-without-a-move:
  cluster:
    hosts: [{name: [a, b, c, d]}]
    rules: [{name: even, match: {role: leader}, each: workload, skew: 1, soft: true}]
    workloads: [{name: [hot, idle], partitions: 4, replicas: 2, leader: true}]
    assignment: {hot: [[a, c], [a, d], [b, c], [b, d]], idle: [[c, a], [c, b], [d, a], [d, b]]}
  expect: {leads: 4, moves: 0}

a-partition-stays-in-one-rack:
  cluster:
    hosts:
      - {name: [a1, a2, a3, a4], labels: {rack: a}}
      - {name: b1, labels: {rack: b}, state: draining}
      - {name: [b2, b3, b4], labels: {rack: b}}
    rules: [{name: one-rack, each: partition, by: rack, max_domains: 1}]
    workloads: [{name: t, partitions: 2, replicas: 3, leader: true}]
    assignment: {t: [[a1, a2, a3], [b1, b2, b3]]}
  expect: {moves: 1, hosts_of: {t/1: [b2, b3, b4]}}

zones-get-unequal-shares:
  cluster:
    policy: {goal: fit}
    hosts: [{name: a, labels: {dc: a}}, {name: b, labels: {dc: b}}, {name: c, labels: {dc: c}}]
    rules: [{name: half, match: {workload: web}, by: dc, shares: {a: 2, b: 1, c: 1}}]
    workloads: [{name: web, partitions: 12}]
  expect: {counts: {a: 6, b: 3, c: 3}}

a-new-workload-does-not-all-land-on-the-empty-host:
  cluster:
    hosts: [{name: [a, b, c]}]
    rules: [{name: even, each: workload, skew: 1, match: {workload: today}}]
    workloads: [{name: old, partitions: 6}, {name: today, partitions: 3}]
    assignment: {old: [a, a, a, b, b, b]}
  expect: {hosts_of: {today: [a, b, c]}, counts: [3, 3, 3]}

a-licence-covers-any-two-hosts:
  cluster:
    policy: {goal: fit}
    hosts: [{name: [a, b, c, d], capacity: {cpu: 4}}]
    rules: [{name: licence, match: {tags: oracle}, max_domains: 2}]
    workloads: [{name: db, partitions: 4, resources: {cpu: 2}, labels: {tags: [db, oracle]}}]
    assignment: {db: [a, b, c, d]}
  expect: {moves: 2, hosts_used: 2}

each-value-of-a-label-is-a-set:
  cluster:
    policy: {goal: pack}
    hosts: [{name: [a, b, c]}]
    rules: [{name: pairs, match: {tags: "pair*"}, each: tags, max: 1}]
    workloads: [{name: [v1, v2], labels: {tags: [pair1, web]}}, {name: [v3, v4], labels: {tags: [pair2, web]}}]
  expect: {counts: [0, 2, 2]}

a-replica-in-no-set-still-avoids-what-its-rule-does:
  cluster:
    hosts: [{name: [a, b]}]
    rules: [{name: apart, each: tags, max: 1, avoid: {host: a}}]
    workloads: [{name: tagged, labels: {tags: x}}, {name: plain}]
  expect: {counts: {a: 0, b: 2}}

a-sum-of-a-resource-is-bounded:
  cluster:
    hosts: [{name: [a, b], capacity: {power: 100}, labels: {rack: r1}}]
    rules: [{name: rack-power, by: rack, sum: power, max: 50}]
    workloads: [{name: vm, partitions: 3, resources: {power: 20}}]
  expect: {status: partial, unplaced: 1, reason: rack-power}

an-earlier-soft-rule-outranks-a-later-one:
  cluster:
    hosts: [{name: [a, b]}]
    rules: [{name: first, require: {host: b}, soft: true}, {name: second, skew: 1, soft: true}]
    workloads: [{name: vm, partitions: 4}]
  expect: {counts: {a: 0, b: 4}}

rules-that-cannot-both-hold-give-a-partial-plan:
  cluster:
    hosts: [{name: [a, b]}]
    rules: [{name: apart, max: 1}, {name: together, max_domains: 1}]
    workloads: [{name: vm, partitions: 2}]
  expect: {status: partial, unplaced: 1, reason: together}

a-set-moves-one-at-a-time:
  cluster:
    hosts: [{name: a, state: draining}, {name: b}]
    rules: [{name: gently, max_moving: 1}]
    workloads: [{name: vm, partitions: 3}]
    assignment: {vm: [a, a, a]}
  expect: {moves: 3, waves: 3}

a-busy-leader-is-balanced-by-leader-changes:
  cluster:
    policy: {balance: [network]}
    hosts: [{name: [a, b], capacity: {network: 100}}]
    workloads:
      - name: t
        partitions: 3
        replicas: 2
        leader: true
        leader_resources: {network: 10}
        overrides: {"0": {leader_resources: {network: 20}}}
    assignment: {t: [[a, b], [a, b], [a, b]]}
  expect: {leads: 1, moves: 0, imbalance: 0}

a-rule-that-matches-nothing-is-a-slip:
  cluster:
    hosts: [{name: a}]
    rules: [{name: licence, match: {tags: oracel}, max: 1}]
    workloads: [{name: db, labels: {tags: oracle}}]
  expect: {error: ["cluster.json:", "did you mean `oracle`"]}

an-exception-that-leaves-nothing-out-is-a-slip:
  cluster: {hosts: [{name: a}], rules: [{name: r, except: {workload: wbe}, max: 1}], workloads: [{name: web}, {name: db}]}
  expect: {error: [leaves no replica out, "did you mean `web`"]}

an-amount-needs-its-resource:
  cluster: {hosts: [{name: a}], rules: [{name: r, max: 64Gi}], workloads: [{name: db}]}
  expect: {error: ["with `sum`"]}

hosts-are-not-chosen-by-match:
  cluster: {hosts: [{name: a, labels: {zone: a}}], rules: [{name: r, match: {zone: a}, max: 1}], workloads: [{name: db}]}
  expect: {error: ["`within`"]}

a-rule-that-contradicts-itself-is-refused:
  cluster: {hosts: [{name: a}], rules: [{name: r, min: 3, max: 2}], workloads: [{name: db}]}
  expect: {error: ["cluster.json:", "`min` is above `max`"]}

a-rule-must-ask-for-something:
  cluster: {hosts: [{name: a}], rules: [{name: r, each: workload}], workloads: [{name: db}]}
  expect: {error: [asks for nothing]}

a-drain-moves-what-another-must-be-near-first:
  cluster:
    policy: {goal: fit, stay_put: true}
    hosts: [{name: a, capacity: {cpu: 8}, state: draining}, {name: b, capacity: {cpu: 3}}, {name: c, capacity: {cpu: 8}}]
    rules: [{name: near-db, match: {workload: web}, near: {workload: db}}]
    workloads: [{name: web, resources: {cpu: 3}}, {name: db, resources: {cpu: 1}}]
    assignment: {web: [a], db: [a]}
  expect: {moves: 2, waves: 2, hosts_of: {web: [c], db: [c]}}

balance-does-not-take-away-what-another-is-near:
  cluster:
    hosts: [{name: [a, b]}]
    rules: [{name: near-db, match: {workload: web}, near: {workload: db}}]
    workloads: [{name: [web, db]}]
    assignment: {web: [a], db: [a]}
  expect: {moves: 0}

apart-from-leaves-alone-what-is-in-place:
  cluster:
    policy: {goal: fit}
    hosts: [{name: [a, b]}]
    rules: [{name: quiet, match: {workload: db}, apart_from: {workload: "batch*"}}]
    workloads: [{name: db}, {name: batch1}, {name: batch2, partitions: 3}]
    assignment: {db: [a], batch1: [a]}
  expect: {moves: 0, hosts_of: {batch2: [b]}}

even-with-counts-the-other-workloads-too:
  cluster:
    policy: {goal: fit}
    hosts: [{name: [a, b, c]}]
    rules: [{name: even, match: {workload: new}, even_with: {workload: [old, new]}}]
    workloads: [{name: old, partitions: 3}, {name: new, partitions: 3}]
    assignment: {old: [a, a, b]}
  expect: {counts: [2, 2, 2]}

nothing-is-the-first-while-others-of-its-kind-are-stuck-on-a-draining-host:
  cluster:
    hosts: [{name: a, state: draining}, {name: b}]
    rules: [{name: together, near: {workload: ring}}]
    workloads: [{name: ring, partitions: 3}]
    assignment: {ring: [a, a]}
  expect: {status: partial, steps: 0}
