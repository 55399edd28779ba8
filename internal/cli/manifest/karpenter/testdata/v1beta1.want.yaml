# <stdin>:4: note: NodePool/plain: spec: kept Karpenter's consolidation with minSavingPercent 0 and consolidateAfter Never; remove them for a calmer one
# <stdin>:4: note: NodePool/plain: spec: unlike Karpenter by default, Tenon replaces drifted nodes in checked waves with rollback, repairs unhealthy nodes, consolidates spot to spot, and terminates a node that is not usable within startupTimeout
# <stdin>:5: note: NodePool/plain: spec.disruption.consolidationPolicy: WhenUnderutilized is now spelt WhenEmptyOrUnderutilized
# <stdin>:7: note: NodePool/plain: spec.template.spec.requirements: wrote out what Karpenter buys unasked and Tenon only by name: karpenter.sh/capacity-type In [reserved, spot, on-demand]; kubernetes.io/arch In [amd64, arm64]; karpenter.k8s.aws/instance-family In [a1, c1, c3, c4, c5 and 156 more]. The families are listed for the sake of c1, m1, t1, t2, t3, t3a, t4g, u-3tb1, u-6tb1, u7i-12tb, u7i-6tb, u7i-8tb, u7in-16tb, u7in-24tb, u7in-32tb, x1e, x2iedn, x8i; add new ones as EC2 releases them, or remove the list
# <stdin>:14: note: NodePool/dense: spec: kept Karpenter's consolidation with minSavingPercent 0 and consolidateAfter 0s; remove them for a calmer one
# <stdin>:14: note: NodePool/dense: spec: unlike Karpenter by default, Tenon replaces drifted nodes in checked waves with rollback, repairs unhealthy nodes, consolidates spot to spot, and terminates a node that is not usable within startupTimeout
# <stdin>:16: note: NodePool/dense: spec.template.spec.requirements: wrote out what Karpenter buys unasked and Tenon only by name: karpenter.sh/capacity-type In [reserved, spot, on-demand]; kubernetes.io/arch In [amd64, arm64]; karpenter.k8s.aws/instance-family In [a1, c1, c3, c4, c5 and 156 more]. The families are listed for the sake of c1, m1, t1, t2, t3, t3a, t4g, u-3tb1, u-6tb1, u7i-12tb, u7i-6tb, u7i-8tb, u7in-16tb, u7in-24tb, u7in-32tb, x1e, x2iedn, x8i; add new ones as EC2 releases them, or remove the list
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
  template:
    spec:
      expireAfter: 168h
      nodeClassRef:
        name: default
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - reserved
        - spot
        - on-demand
      - key: kubernetes.io/arch
        operator: In
        values:
        - amd64
        - arm64
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values:
        - a1
        - c1
        - c3
        - c4
        - c5
        - c5a
        - c5ad
        - c5d
        - c5n
        - c6a
        - c6g
        - c6gd
        - c6gn
        - c6i
        - c6id
        - c6in
        - c7a
        - c7g
        - c7gd
        - c7gn
        - c7i
        - c7i-flex
        - c8a
        - c8g
        - c8gb
        - c8gd
        - c8gn
        - c8i
        - c8i-flex
        - c8id
        - d2
        - d3
        - d3en
        - dl1
        - dl2q
        - f1
        - f2
        - g4ad
        - g4dn
        - g5
        - g5g
        - g6
        - g6e
        - g7e
        - gr6
        - h1
        - hpc6a
        - hpc6id
        - hpc7a
        - hpc7g
        - hpc8a
        - i2
        - i3
        - i3en
        - i4g
        - i4i
        - i7i
        - i7ie
        - i8g
        - i8ge
        - im4gn
        - inf1
        - inf2
        - is4gen
        - m1
        - m2
        - m3
        - m4
        - m5
        - m5a
        - m5ad
        - m5d
        - m5dn
        - m5n
        - m5zn
        - m6a
        - m6g
        - m6gd
        - m6i
        - m6id
        - m6idn
        - m6in
        - m7a
        - m7g
        - m7gd
        - m7i
        - m7i-flex
        - m8a
        - m8azn
        - m8g
        - m8gb
        - m8gd
        - m8gn
        - m8i
        - m8i-flex
        - m8id
        - p3
        - p3dn
        - p4d
        - p4de
        - p5
        - p5e
        - p5en
        - p6-b200
        - p6-b300
        - r3
        - r4
        - r5
        - r5a
        - r5ad
        - r5b
        - r5d
        - r5dn
        - r5n
        - r6a
        - r6g
        - r6gd
        - r6i
        - r6id
        - r6idn
        - r6in
        - r7a
        - r7g
        - r7gd
        - r7i
        - r7iz
        - r8a
        - r8g
        - r8gb
        - r8gd
        - r8gn
        - r8i
        - r8i-flex
        - r8id
        - t1
        - t2
        - t3
        - t3a
        - t4g
        - trn1
        - trn1n
        - trn2
        - u-3tb1
        - u-6tb1
        - u7i-12tb
        - u7i-6tb
        - u7i-8tb
        - u7in-16tb
        - u7in-24tb
        - u7in-32tb
        - vt1
        - x1
        - x1e
        - x2gd
        - x2idn
        - x2iedn
        - x2iezn
        - x8aedz
        - x8g
        - x8i
        - z1d
---
apiVersion: tenon.sh/v1
kind: NodePool
metadata:
  name: dense
spec:
  disruption:
    consolidateAfter: 0s
    minSavingPercent: 0
  template:
    spec:
      nodeClassRef:
        name: default-dense
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - reserved
        - spot
        - on-demand
      - key: kubernetes.io/arch
        operator: In
        values:
        - amd64
        - arm64
      - key: karpenter.k8s.aws/instance-family
        operator: In
        values:
        - a1
        - c1
        - c3
        - c4
        - c5
        - c5a
        - c5ad
        - c5d
        - c5n
        - c6a
        - c6g
        - c6gd
        - c6gn
        - c6i
        - c6id
        - c6in
        - c7a
        - c7g
        - c7gd
        - c7gn
        - c7i
        - c7i-flex
        - c8a
        - c8g
        - c8gb
        - c8gd
        - c8gn
        - c8i
        - c8i-flex
        - c8id
        - d2
        - d3
        - d3en
        - dl1
        - dl2q
        - f1
        - f2
        - g4ad
        - g4dn
        - g5
        - g5g
        - g6
        - g6e
        - g7e
        - gr6
        - h1
        - hpc6a
        - hpc6id
        - hpc7a
        - hpc7g
        - hpc8a
        - i2
        - i3
        - i3en
        - i4g
        - i4i
        - i7i
        - i7ie
        - i8g
        - i8ge
        - im4gn
        - inf1
        - inf2
        - is4gen
        - m1
        - m2
        - m3
        - m4
        - m5
        - m5a
        - m5ad
        - m5d
        - m5dn
        - m5n
        - m5zn
        - m6a
        - m6g
        - m6gd
        - m6i
        - m6id
        - m6idn
        - m6in
        - m7a
        - m7g
        - m7gd
        - m7i
        - m7i-flex
        - m8a
        - m8azn
        - m8g
        - m8gb
        - m8gd
        - m8gn
        - m8i
        - m8i-flex
        - m8id
        - p3
        - p3dn
        - p4d
        - p4de
        - p5
        - p5e
        - p5en
        - p6-b200
        - p6-b300
        - r3
        - r4
        - r5
        - r5a
        - r5ad
        - r5b
        - r5d
        - r5dn
        - r5n
        - r6a
        - r6g
        - r6gd
        - r6i
        - r6id
        - r6idn
        - r6in
        - r7a
        - r7g
        - r7gd
        - r7i
        - r7iz
        - r8a
        - r8g
        - r8gb
        - r8gd
        - r8gn
        - r8i
        - r8i-flex
        - r8id
        - t1
        - t2
        - t3
        - t3a
        - t4g
        - trn1
        - trn1n
        - trn2
        - u-3tb1
        - u-6tb1
        - u7i-12tb
        - u7i-6tb
        - u7i-8tb
        - u7in-16tb
        - u7in-24tb
        - u7in-32tb
        - vt1
        - x1
        - x1e
        - x2gd
        - x2idn
        - x2iedn
        - x2iezn
        - x8aedz
        - x8g
        - x8i
        - z1d
