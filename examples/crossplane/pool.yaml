apiVersion: compute.m.tenon.sh/v1
kind: EC2NodeClass
metadata:
  name: general
  namespace: default
spec:
  forProvider:
    role: prod-node
    amiSelectorTerms:
      - alias: al2023@latest
    subnetSelectorTerms:
      - tags: {karpenter.sh/discovery: prod}
    securityGroupSelectorTerms:
      - tags: {karpenter.sh/discovery: prod}
---
apiVersion: compute.m.tenon.sh/v1
kind: NodePool
metadata:
  name: general
  namespace: default
spec:
  forProvider:
    nodeClassRef:
      name: general
    limits:
      cpu: 1000
    template:
      spec:
        requirements:
          - key: karpenter.sh/capacity-type
            operator: In
            values: [spot, on-demand]
