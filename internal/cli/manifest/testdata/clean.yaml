apiVersion: tenon.sh/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  role: node
  kubernetesVersion: "1.30"
  detailedMonitoring: true
  amiSelectorTerms:
    - alias: al2023@v20261101
  subnetSelectorTerms:
    - tags: {cluster: prod}
  securityGroupSelectorTerms:
    - tags: {cluster: prod}
  userData: |
    #!/bin/bash
    echo "héllo 😀"
---
apiVersion: tenon.sh/v1
kind: NodePool
metadata:
  name: default
spec:
  limits:
    cpu: 1000
  disruption:
    budgets:
      - nodes: "2"
  template:
    spec:
      nodeClassRef:
        name: default
      requirements:
        - key: karpenter.k8s.aws/instance-generation
          operator: Gt
          values: ["4"]
