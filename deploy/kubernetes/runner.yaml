# What `trimtab run kubernetes` and `trimtab watch kubernetes --run` need besides trimtab-reader. Bind it with:
#   kubectl create clusterrolebinding trimtab-runner --clusterrole trimtab-runner --user NAME
#   kubectl create rolebinding trimtab-runner --namespace default --role trimtab-runner --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-runner
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-runner
  namespace: default
rules:
  # A right to create can't be limited to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [trimtab-run]
    verbs: [patch, delete]
