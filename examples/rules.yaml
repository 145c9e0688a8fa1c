# Machines with tags, a replicated store and a web tier. Three rules keep each pair in two zones, the licensed
# databases on any two hosts, and at most three noisy jobs on a host. The recipes in docs/rules.md apply to this file.
#
#   trimtab check examples/rules.yaml
#   trimtab plan examples/rules.yaml
policy: {goal: fit}
x-host: &host {capacity: {cpu: 64, power: 3000}}
hosts:
  - {<<: *host, name: a1, labels: {zone: a}}
  - {<<: *host, name: a2, labels: {zone: a}}
  - {<<: *host, name: b1, labels: {zone: b}}
  - {<<: *host, name: b2, labels: {zone: b}}
  - {<<: *host, name: c1, labels: {zone: c}}
  - {<<: *host, name: c2, labels: {zone: c}}
rules:
  - {name: pairs, match: {tags: "pair*"}, each: tags, by: zone, max: 1}
  - {name: licence, match: {tags: oracle}, max_domains: 2}
  - {name: noisy, match: {tags: noisy}, max: 3}
workloads:
  - {name: dns1, labels: {tags: pair01}, resources: {cpu: 2}}
  - {name: dns2, labels: {tags: pair01}, resources: {cpu: 2}}
  - {name: db1, labels: {tags: [oracle, pair02]}, resources: {cpu: 16}}
  - {name: db2, labels: {tags: [oracle, pair02]}, resources: {cpu: 16}}
  - {name: db3, labels: {tags: oracle}, resources: {cpu: 8}}
  - {name: batch, labels: {tags: noisy}, partitions: 5, resources: {cpu: 4, power: 400}}
  - {name: kv, partitions: 6, replicas: 2, leader: true, resources: {cpu: 1}}
  - {name: web, partitions: 12, resources: {cpu: 1}}
assignment:
  dns1: {0: [a1]}
  dns2: {0: [a2]}
  db1: {0: [a2]}
  db2: {0: [b1]}
  db3: {0: [c1]}
  batch: {0: [a1], 1: [a1], 2: [a1], 3: [a1], 4: [a2]}
  kv: {0: [a1, b2], 1: [a1, c1], 2: [b1, c2], 3: [b1, a2], 4: [c1, b2], 5: [c2, a2]}
  web: {0: [a1], 1: [a2], 2: [b1], 3: [b1], 4: [b2], 5: [b2], 6: [b2], 7: [c1], 8: [c1], 9: [c2], 10: [c2], 11: [c2]}
