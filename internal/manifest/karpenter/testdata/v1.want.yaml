# <stdin>:7: note: NodePool/general: spec: kept Karpenter's pace with rollout.strategy Immediate, minSavingPercent 0 and consolidateAfter 0s; remove them to get waves with rollback, and calmer consolidation
# <stdin>:7: note: NodePool/general: spec: unlike Karpenter by default, Tenon repairs unhealthy nodes, consolidates spot to spot, and terminates a node that is not usable within startupTimeout
# <stdin>:10: note: NodePool/general: spec.template.spec.expireAfter: Karpenter's expiry at 720h ignores budgets, so it became maxLifetime; set expireAfter to something shorter to have nodes replaced first, within budgets
# <stdin>:18: note: NodePool/static: spec: kept Karpenter's pace with rollout.strategy Immediate, minSavingPercent 0 and consolidateAfter Never; remove them to get waves with rollback, and calmer consolidation
# <stdin>:18: note: NodePool/static: spec: unlike Karpenter by default, Tenon repairs unhealthy nodes, consolidates spot to spot, and terminates a node that is not usable within startupTimeout
# <stdin>:19: note: NodePool/static: spec.replicas: became minNodes with an equal limits.nodes; rollout.maxSurge now says how far a rollout may exceed it, and lowering the two removes nodes only if consolidateAfter is not Never
# <stdin>:31: note: EC2NodeClass/default: spec.subnetSelectorTerms[0]: dropped tags, which Karpenter ignored beside an id or name
# <stdin>:37: note: NodeOverlay/savings-plan: spec: became an entry of spec.overlays in ClusterSettings
# <stdin>:42: note: CapacityBuffer/web: spec: became 4 slots of headroom in NodePool general, a number that no longer follows the workload, with the pod's requests and none of its other constraints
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
  rollout:
    strategy: Immediate
  template:
    spec:
      expireAfter: Never
      maxLifetime: 720h
      nodeClassRef:
        name: default
      requirements:
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - spot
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
  rollout:
    strategy: Immediate
  template:
    spec:
      expireAfter: Never
      nodeClassRef:
        name: default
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
