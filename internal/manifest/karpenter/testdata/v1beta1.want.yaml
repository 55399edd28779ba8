# <stdin>:4: note: NodePool/plain: spec: kept Karpenter's pace with rollout.strategy Immediate, minSavingPercent 0 and consolidateAfter Never; remove them to get waves with rollback, and calmer consolidation
# <stdin>:4: note: NodePool/plain: spec: unlike Karpenter by default, Tenon repairs unhealthy nodes, consolidates spot to spot, and terminates a node that is not usable within startupTimeout
# <stdin>:5: note: NodePool/plain: spec.disruption.consolidationPolicy: WhenUnderutilized is now spelt WhenEmptyOrUnderutilized
# <stdin>:14: note: NodePool/dense: spec: kept Karpenter's pace with rollout.strategy Immediate, minSavingPercent 0 and consolidateAfter 0s; remove them to get waves with rollback, and calmer consolidation
# <stdin>:14: note: NodePool/dense: spec: unlike Karpenter by default, Tenon repairs unhealthy nodes, consolidates spot to spot, and terminates a node that is not usable within startupTimeout
# <stdin>:18: note: NodePool/dense: spec.template.spec.kubelet: the kubelet settings moved to EC2NodeClass default-dense
# <stdin>:23: note: EC2NodeClass/default: spec.metadataOptions.httpPutResponseHopLimit: wrote out the old default of 2, which lets pods reach instance metadata; today's is 1
# <stdin>:25: note: EC2NodeClass/default: spec.amiFamily: became the alias bottlerocket@latest
# <stdin>:34: note: EC2NodeClass/ubuntu: spec.amiFamily: Ubuntu became AL2, whose bootstrap script Ubuntu's EKS images share, with Ubuntu's root disk
---
apiVersion: tenon.sh/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  amiSelectorTerms:
  - alias: bottlerocket@latest
  metadataOptions:
    httpPutResponseHopLimit: 2
  role: node
  securityGroupSelectorTerms:
  - tags:
      cluster: prod
  subnetSelectorTerms:
  - tags:
      cluster: prod
---
apiVersion: tenon.sh/v1
kind: EC2NodeClass
metadata:
  name: ubuntu
spec:
  amiFamily: AL2
  amiSelectorTerms:
  - id: ami-0a
  blockDeviceMappings:
  - deviceName: /dev/sda1
    ebs:
      encrypted: true
      volumeSize: 20Gi
      volumeType: gp3
    rootVolume: true
  metadataOptions:
    httpPutResponseHopLimit: 1
  role: node
  securityGroupSelectorTerms:
  - tags:
      cluster: prod
  subnetSelectorTerms:
  - tags:
      cluster: prod
---
apiVersion: tenon.sh/v1
kind: EC2NodeClass
metadata:
  name: default-dense
spec:
  amiSelectorTerms:
  - alias: bottlerocket@latest
  kubelet:
    maxPods: 110
  metadataOptions:
    httpPutResponseHopLimit: 2
  role: node
  securityGroupSelectorTerms:
  - tags:
      cluster: prod
  subnetSelectorTerms:
  - tags:
      cluster: prod
---
apiVersion: tenon.sh/v1
kind: NodePool
metadata:
  name: plain
spec:
  disruption:
    consolidateAfter: Never
    consolidationPolicy: WhenEmptyOrUnderutilized
    minSavingPercent: 0
  rollout:
    strategy: Immediate
  template:
    spec:
      expireAfter: 168h
      nodeClassRef:
        name: default
---
apiVersion: tenon.sh/v1
kind: NodePool
metadata:
  name: dense
spec:
  disruption:
    consolidateAfter: 0s
    minSavingPercent: 0
  rollout:
    strategy: Immediate
  template:
    spec:
      nodeClassRef:
        name: default-dense
