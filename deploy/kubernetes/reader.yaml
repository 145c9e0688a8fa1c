# All that `trimtab import kubernetes` needs. Bind it with:
#   kubectl create clusterrolebinding trimtab-reader --clusterrole trimtab-reader --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-reader
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumes, pods]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [get, list]
  # For a dry run and a watch, which look for another run.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [trimtab-run]
    verbs: [get]
