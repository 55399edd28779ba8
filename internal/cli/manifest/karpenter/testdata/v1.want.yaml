# <stdin>:7: note: NodePool/general: spec: kept Karpenter's consolidation with minSavingPercent 0 and consolidateAfter 0s; remove them for a calmer one
# <stdin>:7: note: NodePool/general: spec: unlike Karpenter by default, Tenon replaces drifted nodes in checked waves with rollback, repairs unhealthy nodes, consolidates spot to spot, and terminates a node that is not usable within startupTimeout
# <stdin>:12: note: NodePool/general: spec.template.spec.requirements: wrote out what Karpenter buys unasked and Tenon only by name: kubernetes.io/arch In [amd64, arm64]; karpenter.k8s.aws/instance-family In [a1, c1, c3, c4, c5 and 156 more]. The families are listed for the sake of c1, m1, t1, t2, t3, t3a, t4g, u-3tb1, u-6tb1, u7i-12tb, u7i-6tb, u7i-8tb, u7in-16tb, u7in-24tb, u7in-32tb, x1e, x2iedn, x8i; add new ones as EC2 releases them, or remove the list
# <stdin>:14: note: NodePool/general: spec.template.spec.expireAfter: Karpenter's expiry at 168h ignores budgets, so it became maxLifetime; set expireAfter to something shorter to have nodes replaced first, within budgets
# <stdin>:19: note: NodePool/static: spec: kept Karpenter's consolidation with minSavingPercent 0 and consolidateAfter Never; remove them for a calmer one
# <stdin>:19: note: NodePool/static: spec: unlike Karpenter by default, Tenon replaces drifted nodes in checked waves with rollback, repairs unhealthy nodes, consolidates spot to spot, and terminates a node that is not usable within startupTimeout
# <stdin>:20: note: NodePool/static: spec.replicas: became minNodes with an equal limits.nodes; rollout.maxSurge now says how far a rollout may exceed it, and lowering the two removes nodes only if consolidateAfter is not Never
# <stdin>:22: note: NodePool/static: spec.template.spec.requirements: wrote out what Karpenter buys unasked and Tenon only by name: karpenter.sh/capacity-type In [reserved, spot, on-demand]; kubernetes.io/arch In [amd64, arm64]; karpenter.k8s.aws/instance-family In [a1, c1, c3, c4, c5 and 156 more]. The families are listed for the sake of c1, m1, t1, t2, t3, t3a, t4g, u-3tb1, u-6tb1, u7i-12tb, u7i-6tb, u7i-8tb, u7in-16tb, u7in-24tb, u7in-32tb, x1e, x2iedn, x8i; add new ones as EC2 releases them, or remove the list
# <stdin>:32: note: EC2NodeClass/default: spec.subnetSelectorTerms[0]: dropped tags, which Karpenter ignored beside an id or name
# <stdin>:38: note: NodeOverlay/savings-plan: spec: became an entry of spec.overlays in ClusterSettings
# <stdin>:43: note: CapacityBuffer/web: spec: became 4 slots of headroom in NodePool general, a number that no longer follows the workload, with the pod's requests and none of its other constraints
---
apiVersion: tenon.sh/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  amiSelectorTerms:
  - alias: al2023@latest
  role: node
  securityGroupSelectorTerms:
  - name: nodes
  subnetSelectorTerms:
  - id: subnet-0a
  - tags:
      cluster: prod
---
apiVersion: tenon.sh/v1
kind: NodePool
metadata:
  labels:
    team: platform
  name: general
spec:
  disruption:
    consolidateAfter: 0s
    minSavingPercent: 0
  headroom:
    requests:
      cpu: 500m
      memory: 1Gi
    slots: 4
  limits:
    cpu: "1000"
  template:
    spec:
      expireAfter: Never
      maxLifetime: 168h
      nodeClassRef:
        name: default
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - spot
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
  name: static
spec:
  disruption:
    consolidateAfter: Never
    minSavingPercent: 0
  limits:
    nodes: 3
  minNodes: 3
  template:
    spec:
      expireAfter: Never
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
kind: ClusterSettings
metadata:
  name: default
spec:
  overlays:
  - name: savings-plan
    priceAdjustment: -28%
    weight: 10
