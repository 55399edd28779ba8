# The EKS cluster's name. It may be empty if Terraform or another host has already run Tenon in this cluster.
clusterName: ""
# The AWS region. EKS Pod Identity and IAM roles for service accounts supply it when this is empty.
region: ""
# The least severe messages to log: debug, info or error.
logLevel: info
# Serves Go's profiles at 127.0.0.1:6060/debug/pprof/ inside the pod, for kubectl port-forward.
pprof: false

image:
  repository: ghcr.io/tenon-sh/tenon
  # The default is the chart's appVersion.
  tag: ""
  # A digest such as sha256:… outranks the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica acts, and the others stand by.
replicas: 2
# No two replicas share a value of this node label. Use kubernetes.io/hostname in a cluster with one zone.
spreadAcross: topology.kubernetes.io/zone

serviceAccount:
  name: tenon
  # For IAM roles for service accounts, set eks.amazonaws.com/role-arn here.
  annotations: {}

priorityClassName: system-cluster-critical
# Default uses the node's resolver, so the controller can launch the nodes that cluster DNS runs on.
# Use ClusterFirst only if rollout gates or webhooks name Services in the cluster.
dnsPolicy: Default
hostNetwork: false
# The port of /metrics, /healthz and /readyz.
port: 8080

resources:
  requests:
    cpu: 250m
    memory: 512Mi

nodeSelector: {}
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
podAnnotations: {}
podLabels: {}
# More environment variables of the container, such as HTTPS_PROXY.
env: []

# These two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
