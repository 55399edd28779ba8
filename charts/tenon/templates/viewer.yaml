# All that terraform plan, tenon plan, tenon status and tenon explain read. It allows no change, and no Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-viewer
  labels:
    {{- include "tenon.labels" . | nindent 4 }}
rules:
  - apiGroups: [tenon.sh]
    resources: [nodepools, ec2nodeclasses, clustersettings, nodepoolrevisions, nodeclaims]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes, pods, namespaces, limitranges, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [tenon-cluster, tenon-disruptions, tenon-status, kube-root-ca.crt]
    verbs: [get]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, volumeattachments]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [tenon-controller]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-viewer
  labels:
    {{- include "tenon.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-viewer}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: tenon-viewers}
