# Three VMs on three hosts. 88 GiB are free, yet the first host can't be lost: no other has 40 GiB in one piece.
# The policy mends that by one move.
#
#   trimtab headroom examples/vms.yaml --survive host
#   trimtab plan examples/vms.yaml
#   trimtab maintenance examples/vms.yaml --evacuate
policy: {survive: [host]}
hosts:
  - {name: a, capacity: {memory: 64Gi}}
  - {name: b, capacity: {memory: 64Gi}}
  - {name: c, capacity: {memory: 64Gi}}
workloads:
  - {name: big, resources: {memory: 40Gi}, stateless: true}
  - {name: mail, resources: {memory: 32Gi}, stateless: true}
  - {name: wiki, resources: {memory: 32Gi}, stateless: true}
assignment:
  big: {"0": [a]}
  mail: {"0": [b]}
  wiki: {"0": [c]}
