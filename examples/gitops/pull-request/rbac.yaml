# All that tenon plan, tenon status and tenon explain read in a cluster. Give the job's IAM role an access entry with the group tenon-planners.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-planner
rules:
  - apiGroups: [tenon.sh]
    resources: [nodepools, ec2nodeclasses, clustersettings, nodepoolrevisions, nodeclaims]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [nodes, pods, namespaces, limitranges, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [tenon-cluster, tenon-disruptions, tenon-status, kube-root-ca.crt]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [tenon-controller]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, volumeattachments]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-planner
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-planner}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: tenon-planners}
