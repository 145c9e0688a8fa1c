cordon-selector:
  cluster:
    hosts:
    - name: a
      state: cordoned
      labels: {k: x}
    - name: b
      labels: {k: y}
    workloads:
    - name: w
      require: {k: y}
    assignment:
      w:
      - [a]
  expect: {moves: 1}
cordon-overfull:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: cordoned
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 4}
      partitions: 3
    assignment:
      w:
      - [a]
      - [a]
      - [a]
  expect: {moves: 1}
offline-stays:
  cluster:
    hosts:
    - {name: a, state: offline}
    - {name: b}
    - {name: c}
    workloads:
    - {name: w, replicas: 2}
    assignment:
      w:
      - [a, b]
  expect: {steps: 0}
offline-leader:
  cluster:
    hosts:
    - {name: a, state: offline}
    - {name: b}
    - {name: c}
    workloads:
    - {name: w, replicas: 2, leader: true}
    assignment:
      w:
      - [a, b]
  expect: {steps: 1, leads: 1}
down-stateless:
  cluster:
    hosts:
    - {name: a, state: down}
    - {name: b}
    workloads:
    - {name: w, stateless: true}
    assignment:
      w:
      - [a]
  expect: {moves: 1}
down-data:
  cluster:
    hosts:
    - {name: a, state: down}
    - {name: b}
    workloads:
    - {name: w}
    assignment:
      w:
      - [a]
  expect: {steps: 0, status: partial}
down-lagging-source:
  cluster:
    hosts:
    - {name: a, state: down}
    - {name: b}
    - {name: c}
    workloads:
    - {name: w, replicas: 2}
    assignment:
      w:
      - - a
        - {host: b, lagging: true}
  expect: {steps: 0, status: partial}
down-offline-source:
  cluster:
    hosts:
    - {name: a, state: down}
    - {name: b, state: offline}
    - {name: c}
    workloads:
    - {name: w, replicas: 2}
    assignment:
      w:
      - [a, b]
  expect: {steps: 0, status: partial}
drain-chain:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: draining
    - name: b
      capacity: {cpu: 10}
      labels: {k: x}
    - name: c
      capacity: {cpu: 10}
      labels: {j: x, k: y}
    - name: d
      capacity: {cpu: 10}
      labels: {j: x}
    workloads:
    - name: w
      resources: {cpu: 10}
      require: {k: x}
    - name: v
      resources: {cpu: 10}
      require:
        k: [x, y]
    - name: u
      resources: {cpu: 10}
      require: {j: x}
    assignment:
      w:
      - [a]
      v:
      - [b]
      u:
      - [c]
  expect: {moves: 3}
drain-priority:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 20}
      state: draining
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
    - name: v
      resources: {cpu: 10}
      priority: 5
    assignment:
      w:
      - [a]
      v:
      - [a]
  expect:
    moves: 1
    status: partial
    hosts_of:
      v: [b]
drain-evicts:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: draining
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
      priority: 1
    - name: v
      resources: {cpu: 10}
      stateless: true
    assignment:
      w:
      - [a]
      v:
      - [b]
  expect: {moves: 1, drops: 1, status: partial}
evict-weakest:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
      priority: 9
    - name: u
      resources: {cpu: 10}
      stateless: true
      priority: 2
    - name: v
      resources: {cpu: 10}
      stateless: true
      priority: 1
    assignment:
      u:
      - [a]
      v:
      - [b]
  expect:
    drops: 1
    status: partial
    hosts_of:
      w: [b]
evict-one-big:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 6}
      priority: 9
    - name: u
      resources: {cpu: 2}
      stateless: true
      partitions: 5
    - name: v
      resources: {cpu: 10}
      stateless: true
    assignment:
      u:
      - [a]
      - [a]
      - [a]
      - [a]
      - [a]
      v:
      - [b]
  expect: {drops: 1, status: partial}
evict-big-on-host:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 6}
      priority: 9
    - name: u
      resources: {cpu: 1}
      stateless: true
      partitions: 4
    - name: v
      resources: {cpu: 6}
      stateless: true
    assignment:
      u:
      - [a]
      - [a]
      - [a]
      - [a]
      v:
      - [a]
  expect: {drops: 1, status: partial}
evict-weak-two:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
      priority: 9
    - name: u
      resources: {cpu: 5}
      stateless: true
      partitions: 2
    - name: v
      resources: {cpu: 10}
      stateless: true
      priority: 3
    assignment:
      u:
      - [a]
      - [a]
      v:
      - [b]
  expect: {drops: 2, status: partial}
move-not-evict:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
      priority: 9
    - name: u
      resources: {cpu: 5}
      stateless: true
      partitions: 2
    assignment:
      u:
      - [a]
      - [b]
  expect: {drops: 0, moves: 1}
no-evict-shared:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
      priority: 9
    - name: u
      resources: {cpu: 10}
      shared_storage: true
    assignment:
      u:
      - [a]
  expect: {steps: 0, status: partial}
no-useless-evict:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 8}
      priority: 9
    - name: u
      resources: {cpu: 4}
      stateless: true
    - name: v
      resources: {cpu: 4}
    assignment:
      u:
      - [a]
      v:
      - [a]
  expect: {steps: 0, status: partial}
move-data-evict:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
      priority: 9
      require:
        host: [a]
    - name: u
      resources: {cpu: 10}
    - name: v
      resources: {cpu: 10}
      stateless: true
    assignment:
      u:
      - [a]
      v:
      - [b]
  expect: {drops: 1, moves: 1, adds: 1, status: partial}
evict-for-group:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 1}
      priority: 9
      groups: [g]
    - name: u
      resources: {cpu: 1}
      stateless: true
      groups: [g]
    assignment:
      u:
      - [a]
    groups:
    - {name: g}
  expect: {drops: 1, adds: 1, status: partial}
evict-for-quota:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 5}
      priority: 9
      tenant: t
    - name: u
      resources: {cpu: 5}
      stateless: true
      tenant: t
    assignment:
      u:
      - [a]
    tenants:
    - name: t
      quota: {cpu: 5}
  expect: {drops: 1, adds: 1, status: partial}
evict-for-address:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      addresses: [x]
    workloads:
    - name: w
      resources: {cpu: 1}
      priority: 9
      needs_address: true
    - name: u
      resources: {cpu: 1}
      stateless: true
      needs_address: true
    assignment: {}
  expect:
    adds: 1
    status: partial
    hosts_of:
      w: [a]
evict-for-resize:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 8}
      priority: 9
    - name: u
      resources: {cpu: 5}
      stateless: true
    assignment:
      w:
      - - host: a
          resources: {cpu: 5}
      u:
      - [a]
  expect: {drops: 1, resizes: 1, status: partial}
negative-priority:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
    - name: u
      resources: {cpu: 10}
      stateless: true
      priority: -1
    assignment:
      u:
      - [a]
  expect: {drops: 1, status: partial}
pool-beats-rest:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
      tenant: t
    - name: u
      resources: {cpu: 10}
      stateless: true
    assignment:
      u:
      - [a]
    tenants:
    - {name: t, max_hosts: 1}
  expect: {drops: 1, status: partial}
iso-beats-rest:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 1}
      partitions: 2
      isolated_hosts: 2
    - name: u
      resources: {cpu: 1}
      stateless: true
    assignment:
      u:
      - [a]
  expect: {drops: 1, adds: 2, status: partial}
priority-beats-iso:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 1}
      isolated_hosts: 1
      stateless: true
    - name: u
      resources: {cpu: 1}
      priority: 1
    assignment:
      w:
      - [a]
  expect: {drops: 1, adds: 1, status: partial}
pool-cap-drain:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: draining
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 5}
      partitions: 4
      tenant: t
    assignment:
      w:
      - [a]
      - [a]
      - [b]
      - [b]
    tenants:
    - {name: t, max_hosts: 2}
  expect: {moves: 2}
pool-cap-drain-clear:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: draining
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    - name: d
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 5}
      partitions: 4
      tenant: t
    - name: u
      resources: {cpu: 2}
      partitions: 3
    assignment:
      w:
      - [a]
      - [a]
      - [b]
      - [b]
      u:
      - [c]
      - [d]
      - [d]
    tenants:
    - {name: t, max_hosts: 2}
    policy: {goal: fit}
  expect: {moves: 3}
pool-cap-retire:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: retiring
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 5}
      partitions: 4
      tenant: t
    assignment:
      w:
      - [a]
      - [a]
      - [b]
      - [b]
    tenants:
    - {name: t, max_hosts: 2}
  expect: {moves: 2}
pool-shrinks:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 7
      tenant: t
    assignment:
      w:
      - [a]
      - [a]
      - [a]
      - [b]
      - [b]
      - [b]
      - [c]
    tenants:
    - {name: t, max_hosts: 2}
    policy: {goal: fit}
  expect: {moves: 1}
pool-intruder:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 3
      tenant: t
    - name: u
      resources: {cpu: 2}
    assignment:
      w:
      - [a]
      - [a]
      - [a]
      u:
      - [a]
    tenants:
    - {name: t, max_hosts: 2}
    policy: {goal: fit}
  expect: {moves: 1}
pool-cap-reason:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
      partitions: 2
      tenant: t
    assignment: {}
    tenants:
    - {name: t, max_hosts: 1}
  expect: {adds: 1, status: partial, reason: max_hosts}
pool-upsizes:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 20}
    workloads:
    - name: w
      resources: {cpu: 10}
      partitions: 2
      tenant: t
    assignment:
      w:
      - [a]
    tenants:
    - {name: t, max_hosts: 1}
  expect: {adds: 1, moves: 1}
pool-own-iso:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 2
      tenant: t
    - name: i
      resources: {cpu: 2}
      tenant: t
      isolated_hosts: 1
    assignment:
      w:
      - [a]
      - [b]
    tenants:
    - {name: t, max_hosts: 2}
  expect: {adds: 1, moves: 1}
iso-grows:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 1}
      partitions: 6
      isolated_hosts: 3
    assignment:
      w:
      - [a]
      - [a]
      - [a]
      - [b]
      - [b]
      - [b]
  expect: {moves: 2}
iso-shrinks:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 1}
      partitions: 7
      isolated_hosts: 2
    assignment:
      w:
      - [a]
      - [a]
      - [a]
      - [b]
      - [b]
      - [c]
      - [c]
  expect: {moves: 2}
iso-down:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: down
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 1}
      partitions: 4
      stateless: true
      isolated_hosts: 2
    assignment:
      w:
      - [a]
      - [a]
      - [b]
      - [b]
  expect: {moves: 2}
iso-drain-clear:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: draining
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    - name: d
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 1}
      partitions: 4
      isolated_hosts: 2
    - name: u
      resources: {cpu: 1}
      partitions: 3
    assignment:
      w:
      - [a]
      - [a]
      - [b]
      - [b]
      u:
      - [c]
      - [d]
      - [d]
  expect: {moves: 3}
iso-uneven:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 1}
      partitions: 4
      isolated_hosts: 2
    assignment:
      w:
      - [a]
      - [a]
      - [a]
      - [b]
  expect: {moves: 1}
iso-few:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 1}
      partitions: 2
      isolated_hosts: 3
    assignment: {}
  expect: {adds: 2, hosts_used: 2}
iso-needs-big:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 2}
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 6
      isolated_hosts: 2
    assignment:
      w:
      - [a]
      - [b]
  expect: {adds: 4, moves: 1}
together-join:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 3
      groups: [g]
    assignment:
      w:
      - [a]
      - [a]
      - [b]
    groups:
    - {name: g, together: true}
  expect: {moves: 1}
together-outgrows:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 5}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 3
      groups: [g]
    assignment:
      w:
      - [a]
      - [a]
    groups:
    - {name: g, together: true}
  expect: {moves: 2, adds: 1}
together-pinned:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 2
      groups: [g]
    - name: v
      resources: {cpu: 1}
      pinned: true
      groups: [g]
    assignment:
      w:
      - [a]
      - [a]
      v:
      - [b]
    groups:
    - {name: g, together: true}
  expect: {moves: 2}
together-room:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: draining
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 4}
      partitions: 2
      groups: [g]
    - name: u
      resources: {cpu: 4}
      partitions: 2
    assignment:
      w:
      - [a]
      - [a]
      u:
      - [b]
      - [c]
    groups:
    - {name: g, together: true}
  expect: {moves: 3}
together-soft:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 3
      groups: [g]
    assignment:
      w:
      - [a]
      - [a]
      - [b]
    groups:
    - {name: g, together: true, soft: true}
  expect: {moves: 1}
together-balance:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 2
      groups: [g]
    - name: v
      resources: {cpu: 2}
      partitions: 2
      groups: [h]
    assignment:
      w:
      - [a]
      - [a]
      v:
      - [a]
      - [a]
    groups:
    - {name: g, together: true}
    - {name: h, together: true}
  expect: {moves: 2}
together-retire:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: retiring
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 3
      groups: [g]
    assignment:
      w:
      - [a]
      - [a]
      - [a]
    groups:
    - {name: g, together: true}
  expect: {moves: 3}
together-prefer:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
      labels: {k: x}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 3
      groups: [g]
      prefer: {k: x}
    assignment:
      w:
      - [a]
      - [a]
      - [a]
    groups:
    - {name: g, together: true}
  expect: {moves: 3}
spread-workload:
  cluster:
    hosts:
    - name: a
      labels: {z: 1}
    - name: b
      labels: {z: 2}
    - name: c
      labels: {z: 2}
    workloads:
    - name: w
      partitions: 6
      spread:
      - {by: z, of: workload}
    assignment:
      w:
      - [a]
      - [a]
      - [b]
      - [b]
      - [c]
      - [c]
  expect: {moves: 1}
spread-skew:
  cluster:
    hosts:
    - name: a
      labels: {z: 1}
    - name: b
      labels: {z: 2}
    - name: c
      labels: {z: 2}
    workloads:
    - name: w
      partitions: 6
      spread:
      - {by: z, of: workload, skew: 2}
    assignment:
      w:
      - [a]
      - [a]
      - [b]
      - [b]
      - [c]
      - [c]
  expect: {steps: 0}
spread-soft:
  cluster:
    hosts:
    - name: a
      labels: {z: 1}
    - name: b
      labels: {z: 1}
    - name: c
      labels: {z: 2}
    workloads:
    - name: w
      replicas: 2
      spread:
      - {by: z, soft: true}
    assignment:
      w:
      - [a, b]
  expect: {moves: 1}
prefer-moves:
  cluster:
    hosts:
    - {name: a}
    - name: b
      labels: {k: x}
    workloads:
    - name: w
      partitions: 2
      prefer: {k: x}
    assignment:
      w:
      - [a]
      - [b]
  expect: {moves: 1}
prefer-makes-room:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
      labels: {k: x}
    workloads:
    - name: w
      resources: {cpu: 10}
      prefer: {k: x}
    - name: u
      resources: {cpu: 10}
    assignment:
      w:
      - [a]
      u:
      - [b]
  expect: {moves: 2}
retire-makes-room:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: retiring
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
    - name: u
      resources: {cpu: 5}
      partitions: 2
    assignment:
      w:
      - [a]
      u:
      - [b]
      - [c]
  expect: {moves: 2}
retire-no-evict:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: retiring
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
      priority: 3
    - name: u
      resources: {cpu: 5}
      stateless: true
    assignment:
      w:
      - [a]
      u:
      - [b]
  expect: {steps: 0}
retire-pinned:
  cluster:
    hosts:
    - {name: a, state: retiring}
    - {name: b}
    workloads:
    - {name: w, pinned: true}
    assignment:
      w:
      - [a]
  expect: {steps: 0}
taint-repair:
  cluster:
    hosts:
    - name: a
      taints: [g, h]
    - {name: b}
    workloads:
    - name: w
      tolerate: [g]
    assignment:
      w:
      - [a]
  expect: {moves: 1}
reserve-repair:
  cluster:
    hosts:
    - {name: a, reserved_for: t}
    - {name: b}
    workloads:
    - {name: w}
    assignment:
      w:
      - [a]
    tenants:
    - {name: t}
  expect: {moves: 1}
resize-shrinks:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
    - name: u
      resources: {cpu: 8}
    assignment:
      w:
      - - host: a
          resources: {cpu: 8}
  expect: {resizes: 1, adds: 1, waves: 2}
resize-moves:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 4}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 8}
    assignment:
      w:
      - - host: a
          resources: {cpu: 2}
  expect: {moves: 1}
resize-pinned:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 8}
      pinned: true
    - name: u
      resources: {cpu: 5}
    assignment:
      w:
      - - host: a
          resources: {cpu: 2}
      u:
      - [a]
  expect: {moves: 1, resizes: 1}
dormant-reuse-drain:
  cluster:
    hosts:
    - {name: a, state: draining}
    - {name: b}
    - {name: c}
    workloads:
    - {name: w, replicas: 2}
    assignment:
      w:
      - - a
        - b
        - {host: c, state: inactive}
  expect: {moves: 0, activates: 1, drops: 1}
dormant-reuse-down:
  cluster:
    hosts:
    - {name: a, state: down}
    - {name: b}
    - {name: c}
    - {name: d}
    workloads:
    - {name: w, replicas: 2}
    assignment:
      w:
      - - a
        - b
        - {host: d, state: reserved}
  expect: {moves: 0, activates: 1, drops: 1}
dormant-left:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
    assignment:
      w:
      - - a
        - {host: b, state: inactive}
  expect: {steps: 0}
dormant-drop-not-move:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 6}
    - name: u
      resources: {cpu: 10}
    assignment:
      w:
      - - a
        - {host: b, state: inactive}
        - {host: c, state: reserved}
    policy: {goal: fit}
  expect: {moves: 0, drops: 1, adds: 1}
dormant-last:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 10}
      priority: 5
    - name: u
      resources: {cpu: 10}
    assignment:
      u:
      - - {host: a, state: inactive}
  expect: {drops: 0, status: partial}
surplus-drain:
  cluster:
    hosts:
    - {name: a, state: draining}
    - {name: b}
    - {name: c}
    workloads:
    - {name: w, replicas: 2}
    assignment:
      w:
      - [a, b, c]
  expect:
    steps: 1
    hosts_of:
      w: [b, c]
surplus-retire:
  cluster:
    hosts:
    - {name: a, state: retiring}
    - {name: b}
    - {name: c}
    workloads:
    - {name: w, replicas: 2}
    assignment:
      w:
      - [a, b, c]
  expect:
    steps: 1
    hosts_of:
      w: [b, c]
surplus-spread:
  cluster:
    hosts:
    - name: a
      labels: {z: 1}
    - name: b
      labels: {z: 1}
    - name: c
      labels: {z: 2}
    workloads:
    - name: w
      replicas: 2
      spread:
      - {by: z}
    assignment:
      w:
      - [a, b, c]
  expect:
    steps: 1
    hosts_of:
      w: [a, c]
surplus-balance:
  cluster:
    hosts:
    - {name: a}
    - {name: b}
    - {name: c}
    workloads:
    - {name: w, replicas: 2, partitions: 3}
    assignment:
      w:
      - [a, b, c]
      - [a, b, c]
      - [a, b, c]
  expect: {steps: 3, imbalance: 0}
surplus-lagging:
  cluster:
    hosts:
    - {name: a}
    - {name: b}
    workloads:
    - {name: w}
    assignment:
      w:
      - - {host: a, lagging: true}
        - b
  expect:
    steps: 1
    hosts_of:
      w: [b]
surplus-prefer:
  cluster:
    hosts:
    - {name: a}
    - {name: b}
    - name: c
      labels: {k: x}
    workloads:
    - name: w
      replicas: 2
      prefer: {k: x}
    assignment:
      w:
      - [a, b, c]
  expect:
    steps: 1
    hosts_of:
      w: [a, c]
delete:
  cluster:
    hosts:
    - {name: a}
    - {name: b}
    workloads:
    - {name: w, replicas: 0, leader: true}
    assignment:
      w:
      - [a, b]
  expect: {drops: 2}
leader-capacity:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 3}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 1}
      replicas: 2
      partitions: 2
      leader: true
      leader_resources: {cpu: 2}
    assignment:
      w:
      - [a, b]
      - [b, a]
  expect: {moves: 0, leads: 1}
leader-cap:
  cluster:
    hosts:
    - name: a
      capacity: {leaders: 0}
    - {name: b}
    workloads:
    - {name: w, replicas: 2, leader: true}
    assignment:
      w:
      - [a, b]
  expect: {steps: 1, leads: 1}
cap-soft:
  cluster:
    hosts:
    - {name: a, state: retiring}
    - {name: b}
    workloads:
    - {name: w, partitions: 4}
    assignment:
      w:
      - [a]
      - [a]
      - [a]
      - [a]
    policy: {max_moves: 2}
  expect: {moves: 2}
  settled: false
cap-cost:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 100}
    - name: b
      capacity: {cpu: 100}
    workloads:
    - name: w
      resources: {cpu: 10}
      partitions: 8
    assignment:
      w:
      - [a]
      - [a]
      - [a]
      - [a]
      - [a]
      - [a]
      - [a]
      - [a]
    policy: {move_cost: cpu, max_move_cost: 25}
  expect: {moves: 2}
  settled: false
cap-zero-leads:
  cluster:
    hosts:
    - {name: a}
    - {name: b}
    workloads:
    - {name: w, replicas: 2, partitions: 2, leader: true}
    assignment:
      w:
      - [a, b]
      - [a, b]
    policy: {max_moves: 0}
  expect: {leads: 1}
  settled: false
spare-last:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      state: down
    - name: b
      capacity: {cpu: 10}
    - name: c
      capacity: {cpu: 20}
    workloads:
    - name: w
      resources: {cpu: 5}
      stateless: true
      partitions: 3
    assignment:
      w:
      - [a]
      - [a]
      - [a]
    policy: {spare_hosts: 1}
  expect:
    counts: {b: 2, c: 1}
  settled: false
overcommit:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 5}
      partitions: 4
    assignment: {}
    policy:
      max_utilization: {cpu: 2}
  expect: {adds: 4}
pack-cheap:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      cost: 5
    - name: b
      capacity: {cpu: 5}
    - name: c
      capacity: {cpu: 5}
    workloads:
    - name: w
      resources: {cpu: 5}
      partitions: 2
    assignment:
      w:
      - [a]
      - [a]
    policy: {goal: pack}
  expect: {host_cost: 2}
pack-one-big:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 20}
      cost: 3
    - name: b
      capacity: {cpu: 5}
    - name: c
      capacity: {cpu: 5}
    - name: d
      capacity: {cpu: 5}
    - name: e
      capacity: {cpu: 5}
    workloads:
    - name: w
      resources: {cpu: 5}
      partitions: 4
    assignment:
      w:
      - [b]
      - [c]
      - [d]
      - [e]
    policy: {goal: pack}
  expect: {host_cost: 3}
pack-pinned:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 3
    - name: v
      resources: {cpu: 1}
      pinned: true
    assignment:
      w:
      - [a]
      - [a]
      - [a]
      v:
      - [b]
    policy: {goal: pack}
  expect: {host_cost: 1}
pack-together:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 2
      groups: [g]
    - name: v
      resources: {cpu: 2}
      partitions: 2
      groups: [h]
    assignment:
      w:
      - [a]
      - [a]
      v:
      - [b]
      - [b]
    policy: {goal: pack}
    groups:
    - {name: g, together: true}
    - {name: h, together: true}
  expect: {host_cost: 1}
pack-iso:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      cost: 5
    - name: b
      capacity: {cpu: 10}
    workloads:
    - name: w
      resources: {cpu: 2}
      partitions: 2
      isolated_hosts: 1
    assignment:
      w:
      - [a]
      - [a]
    policy: {goal: pack}
  expect: {host_cost: 1}
rank-os:
  cluster:
    hosts:
    - name: a
      labels: {os_version: '9.9'}
    - name: b
      labels: {os_version: '9.10'}
    - {name: c}
    workloads:
    - {name: w}
    assignment: {}
  expect:
    hosts_of:
      w: [b]
rank-state:
  cluster:
    hosts:
    - {name: a, state: provisioned}
    - {name: b, state: ready}
    workloads:
    - {name: w}
    assignment: {}
  expect:
    hosts_of:
      w: [b]
rank-cost:
  cluster:
    hosts:
    - {name: a, cost: 2}
    - {name: b, state: ready}
    workloads:
    - {name: w}
    assignment: {}
  expect:
    hosts_of:
      w: [b]
rank-disk:
  cluster:
    hosts:
    - name: a
      labels: {disk_speed: fast}
    - name: b
      labels: {storage: local}
    workloads:
    - {name: w}
    assignment: {}
  expect:
    hosts_of:
      w: [b]
rank-storage:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 10}
      labels: {storage: local}
    - name: b
      capacity: {cpu: 5}
    workloads:
    - name: w
      resources: {cpu: 4}
    assignment: {}
    policy: {goal: fit}
  expect:
    hosts_of:
      w: [b]
rank-twice:
  cluster:
    hosts:
    - name: a
      capacity: {cpu: 7}
    - name: b
      capacity: {cpu: 8}
      cost: 2
    workloads:
    - name: w
      resources: {cpu: 4}
    assignment: {}
    policy: {goal: fit}
  expect:
    hosts_of:
      w: [b]
rank-switch:
  cluster:
    hosts:
    - name: a
      labels: {switch: s}
    - name: b
      labels: {switch: s}
    - name: c
      labels: {switch: t, disk_speed: fast}
    workloads:
    - {name: w, replicas: 2}
    assignment:
      w:
      - [a]
  expect:
    hosts_of:
      w: [a, c]
rank-reserved:
  cluster:
    hosts:
    - {name: a}
    - {name: b, reserved_for: t, cost: 3}
    workloads:
    - {name: w, tenant: t}
    assignment: {}
    tenants:
    - {name: t}
  expect:
    hosts_of:
      w: [b]
rank-dormant:
  cluster:
    hosts:
    - {name: a}
    - {name: b}
    - {name: c}
    - {name: d}
    workloads:
    - {name: w, replicas: 2}
    assignment:
      w:
      - - a
        - {host: c, state: inactive}
        - {host: d, state: reserved}
  expect:
    hosts_of:
      w: [a, d]
