# <stdin>:4: note: Provisioner/idle: spec.requirements: wrote out what a Provisioner implied: kubernetes.io/os In [linux]; kubernetes.io/arch In [amd64]; karpenter.sh/capacity-type In [on-demand]; karpenter.k8s.aws/instance-category In [c m r]; karpenter.k8s.aws/instance-generation Gt [2]
# <stdin>:4: note: Provisioner/idle: spec: kept Karpenter's consolidation with minSavingPercent 0 and consolidateAfter Never; remove them for a calmer one
# <stdin>:4: note: Provisioner/idle: spec: the pool gains drift replacement and a budget of 10%, and its nodes are labelled karpenter.sh/nodepool instead of karpenter.sh/provisioner-name; check pods that select on the old label
# <stdin>:4: note: Provisioner/idle: spec: unlike Karpenter by default, Tenon replaces drifted nodes in checked waves with rollback, repairs unhealthy nodes, consolidates spot to spot, and terminates a node that is not usable within startupTimeout
# <stdin>:8: note: Provisioner/idle: spec.kubeletConfiguration.containerRuntime: dropped: every supported image runs containerd
# <stdin>:8: note: Provisioner/idle: spec.kubeletConfiguration: the kubelet settings moved to EC2NodeClass default
# <stdin>:14: note: Provisioner/inline: spec: kept Karpenter's consolidation with minSavingPercent 0 and consolidateAfter 30s; remove them for a calmer one
# <stdin>:14: note: Provisioner/inline: spec: the pool gains drift replacement and a budget of 10%, and its nodes are labelled karpenter.sh/nodepool instead of karpenter.sh/provisioner-name; check pods that select on the old label
# <stdin>:14: note: Provisioner/inline: spec: unlike Karpenter by default, Tenon replaces drifted nodes in checked waves with rollback, repairs unhealthy nodes, consolidates spot to spot, and terminates a node that is not usable within startupTimeout
# <stdin>:18: note: Provisioner/inline: spec.requirements: wrote out what a Provisioner implied: kubernetes.io/os In [linux]; karpenter.sh/capacity-type In [on-demand]
# <stdin>:23: note: Provisioner/inline: spec.provider.launchTemplate: the template is now the base of the class, with its user data untouched; a new version of it replaces nodes. Set amiFamily to have Tenon write the bootstrap
# <stdin>:29: note: AWSNodeTemplate/default: spec.metadataOptions.httpPutResponseHopLimit: wrote out the old default of 2, which lets pods reach instance metadata; today's is 1
# <stdin>:29: note: AWSNodeTemplate/default: spec.metadataOptions: in an IPv6 cluster, set httpProtocolIPv6 to enabled, which used to be implied
# <stdin>:33: note: AWSNodeTemplate/default: spec.amiSelector: tags on an image no longer choose its instance types; its architecture and name do
# <stdin>:39: note: ConfigMap/karpenter-global-settings: data.aws.clusterName: dropped aws.clusterName: Tenon's controller, provider and command are each told their cluster
# <stdin>:42: note: ConfigMap/karpenter-global-settings: data.aws.interruptionQueueName: became interruption.queue in ClusterSettings; while Karpenter still runs, name another queue there, because each controller deletes the messages that it reads
---
apiVersion: tenon.sh/v1
kind: EC2NodeClass
metadata:
  name: inline
spec:
  amiFamily: Custom
  kubelet:
    maxPods: 110
  launchTemplate:
    name: nodes
    version: $Latest
  subnetSelectorTerms:
  - id: subnet-0a
  - id: subnet-0b
  tags:
    env: prod
    team: all
---
apiVersion: tenon.sh/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  amiFamily: AL2
  amiSelectorTerms:
  - name: nodes-*
    owner: self
  - name: nodes-*
    owner: amazon
  instanceProfile: nodes
  kubelet:
    maxPods: 110
    podsPerCore: 4
  metadataOptions:
    httpPutResponseHopLimit: 2
  securityGroupSelectorTerms:
  - tags:
      cluster: prod
  subnetSelectorTerms:
  - tags:
      Name: private-a
      cluster: '*'
  - tags:
      Name: private-b
      cluster: '*'
  tags:
    env: prod
    team: a
---
apiVersion: tenon.sh/v1
kind: NodePool
metadata:
  name: idle
spec:
  disruption:
    consolidateAfter: Never
    consolidationPolicy: WhenEmpty
    minSavingPercent: 0
  limits:
    cpu: 100
  template:
    metadata:
      labels:
        team: a
    spec:
      expireAfter: Never
      nodeClassRef:
        name: default
      requirements:
      - key: kubernetes.io/os
        operator: In
        values:
        - linux
      - key: kubernetes.io/arch
        operator: In
        values:
        - amd64
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - on-demand
      - key: karpenter.k8s.aws/instance-category
        operator: In
        values:
        - c
        - m
        - r
      - key: karpenter.k8s.aws/instance-generation
        operator: Gt
        values:
        - "2"
---
apiVersion: tenon.sh/v1
kind: NodePool
metadata:
  name: inline
spec:
  disruption:
    consolidateAfter: 30s
    consolidationPolicy: WhenEmpty
    minSavingPercent: 0
  template:
    spec:
      expireAfter: 720h
      nodeClassRef:
        name: inline
      requirements:
      - key: beta.kubernetes.io/instance-type
        operator: In
        values:
        - m6g.large
      - key: kubernetes.io/arch
        operator: In
        values:
        - arm64
      - key: kubernetes.io/os
        operator: In
        values:
        - linux
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - on-demand
      taints:
      - effect: NoSchedule
        key: team
---
apiVersion: tenon.sh/v1
kind: ClusterSettings
metadata:
  name: default
spec:
  interruption:
    queue: prod
