apiVersion: tenon.sh/v1
kind: NodePool
metadata:
  annotations:
    tenon.sh/owner: terraform
    tenon.sh/rollout-restart: "2026-12-25T19:34:47Z"
  creationTimestamp: "2026-12-25T19:34:46Z"
  finalizers:
  - tenon.sh/termination
  generation: 1
  name: stored
spec:
  disruption:
    budgets:
    - nodes: "10"
      per: 1h
    consolidateAfter: 5m
    consolidationPolicy: WhenEmptyOrUnderutilized
    minSavingPercent: 5
    scaleDownHalfLife: 1h
  limits:
    cpu: "100"
  minNodes: 2
  rollout:
    bakeTime: 1s
    factor: 2
    firstWave: 1
    gates:
      maxUnhealthyNodes: 10%
      podReadyTimeout: 10m
    maxSurge: 10%
    onFailure: Rollback
    startDelay: 0s
    strategy: Waves
  template:
    metadata:
      annotations:
        owner: storage
      labels:
        team: storage
    spec:
      expireAfter: Never
      nodeClassRef:
        name: stored
      requirements:
      - key: node.kubernetes.io/instance-type
        operator: In
        values:
        - m5.large
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - on-demand
      startupTimeout: 15m
      taints:
      - effect: NoSchedule
        key: team
        value: storage
status:
  bakedImages:
  - bakedAt: "2026-12-25T19:34:49Z"
    id: ami-052887074aeb93c5f
    release: al2023@v20261101
  blocked: 0
  conditions:
  - lastTransitionTime: "2026-12-25T19:34:46Z"
    message: Nodes can be launched
    observedGeneration: 1
    reason: CanLaunch
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-25T19:34:50Z"
    message: Every node matches the declaration
    observedGeneration: 1
    reason: Complete
    status: "True"
    type: RolledOut
  costPerHour: "0.192"
  drifted: 0
  history:
  - change: restart changed
    endedAt: "2026-12-25T19:34:50Z"
    nodes: 2
    outcome: Complete
    revision: stored-e142699417
    startedAt: "2026-12-25T19:34:48Z"
  launchRevisions:
  - stored-e142699417
  nodeClassObservedGeneration: 1
  nodes: 2
  observedGeneration: 1
  ready: 2
  resources:
    cpu: "4"
    ephemeral-storage: 209690584Ki
    memory: 15896448Ki
    nodes: "2"
    pods: "40"
  rollout:
    handled:
      restart: "2026-12-25T19:34:47Z"
    phase: Complete
    stableRevision: stored-e142699417
    targetRevision: stored-e142699417
  upToDate: 2
---
apiVersion: tenon.sh/v1
kind: EC2NodeClass
metadata:
  annotations:
    tenon.sh/owner: terraform
  creationTimestamp: "2026-12-25T19:34:46Z"
  finalizers:
  - tenon.sh/termination
  generation: 1
  name: stored
spec:
  amiSelectorTerms:
  - alias: al2023@v20261101
  blockDeviceMappings:
  - deviceName: /dev/xvda
    ebs:
      volumeSize: 100Gi
      volumeType: gp3
  kubelet:
    maxPods: 20
    systemReserved:
      cpu: 100m
  kubernetesVersion: "1.34"
  metadataOptions:
    httpPutResponseHopLimit: 2
  role: sandbox-node
  securityGroupSelectorTerms:
  - tags:
      karpenter.sh/discovery: sandbox
  subnetSelectorTerms:
  - tags:
      karpenter.sh/discovery: sandbox
  tags:
    team: storage
  userData: |
    #!/bin/bash
    echo ready
status:
  blocked: 0
  conditions:
  - lastTransitionTime: "2026-12-25T19:34:46Z"
    message: ""
    observedGeneration: 1
    reason: Resolved
    status: "True"
    type: Resolved
  - lastTransitionTime: "2026-12-25T19:34:46Z"
    message: ""
    observedGeneration: 1
    reason: Resolved
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-25T19:34:50Z"
    message: Every node matches the declaration
    observedGeneration: 1
    reason: Complete
    status: "True"
    type: RolledOut
  - lastTransitionTime: "2026-12-25T19:34:46Z"
    message: ""
    observedGeneration: 1
    reason: Settled
    status: "False"
    type: Stalled
  - lastTransitionTime: "2026-12-25T19:34:50Z"
    message: ""
    observedGeneration: 1
    reason: Settled
    status: "False"
    type: Reconciling
  drifted: 0
  nodes: 2
  observedGeneration: 1
  prices:
    onDemand: Live
    spot: Live
  ready: 2
  resolved:
    amis:
    - architecture: amd64
      id: ami-052887074aeb93c5f
      kubeletVersion: "1.34"
      name: amazon-eks-node-al2023-x86_64-standard-1.34-v20261101
      release: al2023@v20261101
      rootDeviceName: /dev/xvda
      rootVolumeGiB: 20
      selectedBy: al2023@v20261101
      variant: standard
    - architecture: amd64
      id: ami-079ab615225cb629d
      kubeletVersion: "1.34"
      name: amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261101
      release: al2023@v20261101
      rootDeviceName: /dev/xvda
      rootVolumeGiB: 20
      selectedBy: al2023@v20261101
      variant: nvidia
    - architecture: amd64
      id: ami-0d4438e8f47c109e4
      kubeletVersion: "1.34"
      name: amazon-eks-node-al2023-x86_64-neuron-1.34-v20261101
      release: al2023@v20261101
      rootDeviceName: /dev/xvda
      rootVolumeGiB: 20
      selectedBy: al2023@v20261101
      variant: neuron
    - architecture: arm64
      id: ami-0afff986d1116b0c4
      kubeletVersion: "1.34"
      name: amazon-eks-node-al2023-arm64-standard-1.34-v20261101
      release: al2023@v20261101
      rootDeviceName: /dev/xvda
      rootVolumeGiB: 20
      selectedBy: al2023@v20261101
      variant: standard
    - architecture: arm64
      id: ami-033dc332e9677432f
      kubeletVersion: "1.34"
      name: amazon-eks-node-al2023-arm64-nvidia-1.34-v20261101
      release: al2023@v20261101
      rootDeviceName: /dev/xvda
      rootVolumeGiB: 20
      selectedBy: al2023@v20261101
      variant: nvidia
    cluster:
      certificateAuthority: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJyekNDQVZXZ0F3SUJBZ0lVUWpQYi9pZ0RBem9TWmIxcTZlam11cjdRd0Rnd0NnWUlLb1pJemowRUF3SXcKR0RFV01CUUdBMVVFQXhNTmRHVnViMjR0YzJGdVpHSnZlREFlRncweU5qRXlNalV4T0RNME5EQmFGdzB5TnpFeQpNalV4T1RNME5EQmFNQmd4RmpBVUJnTlZCQU1URFhSbGJtOXVMWE5oYm1SaWIzZ3dXVEFUQmdjcWhrak9QUUlCCkJnZ3Foa2pPUFFNQkJ3TkNBQVFMaHdlY3dCZDhTaDdrV2c4aUcvM3lHZ2xzbWc5MDRvQzI4QWpmWVZkdXVuTjYKRzhwMzBkRFRSQzh6Tm5DWkJwTUpvUTdpeHhaZDk0L2ZRUXVaQzB6aW8zMHdlekFPQmdOVkhROEJBZjhFQkFNQwpBb1F3SFFZRFZSMGxCQll3RkFZSUt3WUJCUVVIQXdFR0NDc0dBUVVGQndNQ01BOEdBMVVkRXdFQi93UUZNQU1CCkFmOHdIUVlEVlIwT0JCWUVGQlZ6bzF5c0gxZmJ4VmNrK2d4ejIzMCtJU2kvTUJvR0ExVWRFUVFUTUJHQ0NXeHYKWTJGc2FHOXpkSWNFZndBQUFUQUtCZ2dxaGtqT1BRUURBZ05JQURCRkFpQko4VWx5Qk8xVHZsZklGZFM1dXFoMApzTGJwOXlTOE1pYUk4ODJmS2ZWR2V3SWhBTXZ3blo4djVmU1Zjc2VwTlRlOFJHMU9rRUJiaHNvbTR4b3pVc1BTCnkrWEgKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
      endpoint: https://127.0.0.1:39599
      name: sandbox
      serviceCIDR: 10.100.0.0/16
    instanceProfile: tenon-stored-c16d33bbf0ec21f08987
    networking:
      reservedInterfaces: 1
    securityGroupIDs:
    - sg-0efc30031794a2743
    subnets:
    - id: subnet-02a692b464bab35fb
      zone: us-east-1b
      zoneID: use1-az1
    - id: subnet-064aef123a2ccf0fe
      zone: us-east-1a
      zoneID: use1-az6
    - id: subnet-090398a9f6bf3b6c8
      zone: us-east-1c
      zoneID: use1-az2
  resolvedGeneration: 1
  upToDate: 2
---
apiVersion: tenon.sh/v1
kind: ClusterSettings
metadata:
  annotations:
    tenon.sh/owner: terraform
  creationTimestamp: "2026-12-25T19:34:46Z"
  generation: 1
  name: default
spec:
  disruption:
    budgets:
    - nodes: 50%
  interruption:
    queue: sandbox
  limits:
    cpu: 1k
  networking:
    reservedInterfaces: 1
status:
  conditions:
  - lastTransitionTime: "2026-12-25T19:34:46Z"
    message: ""
    reason: Valid
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-25T19:34:47Z"
    message: ""
    reason: Receiving
    status: "True"
    type: QueueReadable
  observedGeneration: 1
---
apiVersion: tenon.sh/v1
kind: NodePoolRevision
metadata:
  creationTimestamp: "2026-12-25T19:34:46Z"
  generation: 1
  labels:
    tenon.sh/nodepool: stored
  name: stored-e142699417
spec:
  class:
    amiSelectorTerms:
    - alias: al2023@v20261101
    blockDeviceMappings:
    - deviceName: /dev/xvda
      ebs:
        volumeSize: 100Gi
        volumeType: gp3
    kubelet:
      maxPods: 20
      systemReserved:
        cpu: 100m
    kubernetesVersion: "1.34"
    metadataOptions:
      httpPutResponseHopLimit: 2
    role: sandbox-node
    securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
    subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
    tags:
      team: storage
    userData: |
      #!/bin/bash
      echo ready
  nodePool: stored
  number: 1
  resolved:
    amis:
    - architecture: amd64
      id: ami-052887074aeb93c5f
      kubeletVersion: "1.34"
      name: amazon-eks-node-al2023-x86_64-standard-1.34-v20261101
      release: al2023@v20261101
      rootDeviceName: /dev/xvda
      rootVolumeGiB: 20
      selectedBy: al2023@v20261101
      variant: standard
    - architecture: amd64
      id: ami-079ab615225cb629d
      kubeletVersion: "1.34"
      name: amazon-eks-node-al2023-x86_64-nvidia-1.34-v20261101
      release: al2023@v20261101
      rootDeviceName: /dev/xvda
      rootVolumeGiB: 20
      selectedBy: al2023@v20261101
      variant: nvidia
    - architecture: amd64
      id: ami-0d4438e8f47c109e4
      kubeletVersion: "1.34"
      name: amazon-eks-node-al2023-x86_64-neuron-1.34-v20261101
      release: al2023@v20261101
      rootDeviceName: /dev/xvda
      rootVolumeGiB: 20
      selectedBy: al2023@v20261101
      variant: neuron
    - architecture: arm64
      id: ami-0afff986d1116b0c4
      kubeletVersion: "1.34"
      name: amazon-eks-node-al2023-arm64-standard-1.34-v20261101
      release: al2023@v20261101
      rootDeviceName: /dev/xvda
      rootVolumeGiB: 20
      selectedBy: al2023@v20261101
      variant: standard
    - architecture: arm64
      id: ami-033dc332e9677432f
      kubeletVersion: "1.34"
      name: amazon-eks-node-al2023-arm64-nvidia-1.34-v20261101
      release: al2023@v20261101
      rootDeviceName: /dev/xvda
      rootVolumeGiB: 20
      selectedBy: al2023@v20261101
      variant: nvidia
    cluster:
      certificateAuthority: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJyekNDQVZXZ0F3SUJBZ0lVUWpQYi9pZ0RBem9TWmIxcTZlam11cjdRd0Rnd0NnWUlLb1pJemowRUF3SXcKR0RFV01CUUdBMVVFQXhNTmRHVnViMjR0YzJGdVpHSnZlREFlRncweU5qRXlNalV4T0RNME5EQmFGdzB5TnpFeQpNalV4T1RNME5EQmFNQmd4RmpBVUJnTlZCQU1URFhSbGJtOXVMWE5oYm1SaWIzZ3dXVEFUQmdjcWhrak9QUUlCCkJnZ3Foa2pPUFFNQkJ3TkNBQVFMaHdlY3dCZDhTaDdrV2c4aUcvM3lHZ2xzbWc5MDRvQzI4QWpmWVZkdXVuTjYKRzhwMzBkRFRSQzh6Tm5DWkJwTUpvUTdpeHhaZDk0L2ZRUXVaQzB6aW8zMHdlekFPQmdOVkhROEJBZjhFQkFNQwpBb1F3SFFZRFZSMGxCQll3RkFZSUt3WUJCUVVIQXdFR0NDc0dBUVVGQndNQ01BOEdBMVVkRXdFQi93UUZNQU1CCkFmOHdIUVlEVlIwT0JCWUVGQlZ6bzF5c0gxZmJ4VmNrK2d4ejIzMCtJU2kvTUJvR0ExVWRFUVFUTUJHQ0NXeHYKWTJGc2FHOXpkSWNFZndBQUFUQUtCZ2dxaGtqT1BRUURBZ05JQURCRkFpQko4VWx5Qk8xVHZsZklGZFM1dXFoMApzTGJwOXlTOE1pYUk4ODJmS2ZWR2V3SWhBTXZ3blo4djVmU1Zjc2VwTlRlOFJHMU9rRUJiaHNvbTR4b3pVc1BTCnkrWEgKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
      endpoint: https://127.0.0.1:39599
      name: sandbox
      serviceCIDR: 10.100.0.0/16
    instanceProfile: tenon-stored-c16d33bbf0ec21f08987
    networking:
      reservedInterfaces: 1
    securityGroupIDs:
    - sg-0efc30031794a2743
    subnets:
    - id: subnet-02a692b464bab35fb
      zone: us-east-1b
      zoneID: use1-az1
    - id: subnet-064aef123a2ccf0fe
      zone: us-east-1a
      zoneID: use1-az6
    - id: subnet-090398a9f6bf3b6c8
      zone: us-east-1c
      zoneID: use1-az2
  template:
    metadata:
      annotations:
        owner: storage
      labels:
        team: storage
    spec:
      expireAfter: Never
      nodeClassRef:
        name: stored
      requirements:
      - key: node.kubernetes.io/instance-type
        operator: In
        values:
        - m5.large
      - key: karpenter.sh/capacity-type
        operator: In
        values:
        - on-demand
      startupTimeout: 15m
      taints:
      - effect: NoSchedule
        key: team
        value: storage
---
apiVersion: tenon.sh/v1
kind: NodeClaim
metadata:
  creationTimestamp: "2026-12-25T19:34:48Z"
  finalizers:
  - tenon.sh/termination
  generation: 1
  labels:
    tenon.sh/nodepool: stored
  name: stored-ttqw8cpw
spec:
  capacityTypes:
  - on-demand
  instanceTypes:
  - m5.large
  nodePool: stored
  replaces:
  - stored-tv72gxsb
  revision: stored-e142699417
  zones:
  - us-east-1a
status:
  conditions:
  - lastTransitionTime: "2026-12-25T19:34:48Z"
    message: i-06bdff9bd076ea6d5, on-demand m5.large in us-east-1a
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-25T19:34:48Z"
    message: ""
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-25T19:34:48Z"
    message: ""
    reason: Initialized
    status: "True"
    type: Initialized
  instance:
    allocatable:
      cpu: 1830m
      ephemeral-storage: "95551679124"
      memory: 7258048Ki
      pods: "20"
    capacity:
      cpu: "2"
      ephemeral-storage: 104845292Ki
      memory: 7948224Ki
      pods: "20"
    capacityType: on-demand
    id: i-06bdff9bd076ea6d5
    imageID: ami-052887074aeb93c5f
    labels:
      karpenter.k8s.aws/instance-capability-flex: "false"
      karpenter.k8s.aws/instance-category: m
      karpenter.k8s.aws/instance-cpu: "2"
      karpenter.k8s.aws/instance-cpu-manufacturer: intel
      karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "3100"
      karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
      karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
      karpenter.k8s.aws/instance-family: m5
      karpenter.k8s.aws/instance-generation: "5"
      karpenter.k8s.aws/instance-hypervisor: nitro
      karpenter.k8s.aws/instance-memory: "8192"
      karpenter.k8s.aws/instance-network-bandwidth: "750"
      karpenter.k8s.aws/instance-size: large
      karpenter.k8s.aws/instance-tenancy: default
      karpenter.sh/capacity-type: on-demand
      kubernetes.io/arch: amd64
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m5.large
      topology.k8s.aws/zone-id: use1-az6
      topology.kubernetes.io/region: us-east-1
      topology.kubernetes.io/zone: us-east-1a
    launchedAt: "2026-12-25T19:34:48Z"
    pricePerHour: "0.096"
    subnetID: subnet-064aef123a2ccf0fe
    type: m5.large
    zone: us-east-1a
  nodeName: ip-10-0-0-5.ec2.internal
---
apiVersion: tenon.sh/v1
kind: NodeClaim
metadata:
  creationTimestamp: "2026-12-25T19:34:49Z"
  finalizers:
  - tenon.sh/termination
  generation: 1
  labels:
    tenon.sh/nodepool: stored
  name: stored-zppzvwxm
spec:
  capacityTypes:
  - on-demand
  instanceTypes:
  - m5.large
  nodePool: stored
  replaces:
  - stored-7b64pccl
  revision: stored-e142699417
  zones:
  - us-east-1b
status:
  conditions:
  - lastTransitionTime: "2026-12-25T19:34:49Z"
    message: i-06a4084a83146317d, on-demand m5.large in us-east-1b
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-25T19:34:49Z"
    message: ""
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-25T19:34:49Z"
    message: ""
    reason: Initialized
    status: "True"
    type: Initialized
  instance:
    allocatable:
      cpu: 1830m
      ephemeral-storage: "95551679124"
      memory: 7258048Ki
      pods: "20"
    capacity:
      cpu: "2"
      ephemeral-storage: 104845292Ki
      memory: 7948224Ki
      pods: "20"
    capacityType: on-demand
    id: i-06a4084a83146317d
    imageID: ami-052887074aeb93c5f
    labels:
      karpenter.k8s.aws/instance-capability-flex: "false"
      karpenter.k8s.aws/instance-category: m
      karpenter.k8s.aws/instance-cpu: "2"
      karpenter.k8s.aws/instance-cpu-manufacturer: intel
      karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "3100"
      karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
      karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
      karpenter.k8s.aws/instance-family: m5
      karpenter.k8s.aws/instance-generation: "5"
      karpenter.k8s.aws/instance-hypervisor: nitro
      karpenter.k8s.aws/instance-memory: "8192"
      karpenter.k8s.aws/instance-network-bandwidth: "750"
      karpenter.k8s.aws/instance-size: large
      karpenter.k8s.aws/instance-tenancy: default
      karpenter.sh/capacity-type: on-demand
      kubernetes.io/arch: amd64
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m5.large
      topology.k8s.aws/zone-id: use1-az1
      topology.kubernetes.io/region: us-east-1
      topology.kubernetes.io/zone: us-east-1b
    launchedAt: "2026-12-25T19:34:49Z"
    pricePerHour: "0.096"
    subnetID: subnet-02a692b464bab35fb
    type: m5.large
    zone: us-east-1b
  nodeName: ip-10-0-16-5.ec2.internal
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    owner: storage
  creationTimestamp: "2026-12-25T19:34:48Z"
  finalizers:
  - tenon.sh/termination
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/instance-type: m5.large
    beta.kubernetes.io/os: linux
    failure-domain.beta.kubernetes.io/region: us-east-1
    failure-domain.beta.kubernetes.io/zone: us-east-1a
    karpenter.k8s.aws/instance-capability-flex: "false"
    karpenter.k8s.aws/instance-category: m
    karpenter.k8s.aws/instance-cpu: "2"
    karpenter.k8s.aws/instance-cpu-manufacturer: intel
    karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "3100"
    karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
    karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
    karpenter.k8s.aws/instance-family: m5
    karpenter.k8s.aws/instance-generation: "5"
    karpenter.k8s.aws/instance-hypervisor: nitro
    karpenter.k8s.aws/instance-memory: "8192"
    karpenter.k8s.aws/instance-network-bandwidth: "750"
    karpenter.k8s.aws/instance-size: large
    karpenter.k8s.aws/instance-tenancy: default
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/initialized: "true"
    karpenter.sh/nodepool: stored
    karpenter.sh/registered: "true"
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: ip-10-0-0-5.ec2.internal
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m5.large
    team: storage
    tenon.sh/nodepool: stored
    topology.k8s.aws/zone-id: use1-az6
    topology.kubernetes.io/region: us-east-1
    topology.kubernetes.io/zone: us-east-1a
  name: ip-10-0-0-5.ec2.internal
spec:
  providerID: aws:///us-east-1a/i-06bdff9bd076ea6d5
  taints:
  - effect: NoSchedule
    key: team
    value: storage
status:
  addresses:
  - address: 10.0.0.5
    type: InternalIP
  - address: ip-10-0-0-5.ec2.internal
    type: InternalDNS
  allocatable:
    cpu: 1830m
    ephemeral-storage: "95551679124"
    memory: 7258048Ki
    pods: "20"
  capacity:
    cpu: "2"
    ephemeral-storage: 104845292Ki
    memory: 7948224Ki
    pods: "20"
  conditions:
  - lastHeartbeatTime: "2026-12-25T19:34:48Z"
    lastTransitionTime: "2026-12-25T19:34:48Z"
    message: The kubelet is ready.
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: amd64
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.0-eks-sandbox
    machineID: ""
    operatingSystem: linux
    osImage: AL2023 v20261101
    systemUUID: ""
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    owner: storage
  creationTimestamp: "2026-12-25T19:34:49Z"
  finalizers:
  - tenon.sh/termination
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/instance-type: m5.large
    beta.kubernetes.io/os: linux
    failure-domain.beta.kubernetes.io/region: us-east-1
    failure-domain.beta.kubernetes.io/zone: us-east-1b
    karpenter.k8s.aws/instance-capability-flex: "false"
    karpenter.k8s.aws/instance-category: m
    karpenter.k8s.aws/instance-cpu: "2"
    karpenter.k8s.aws/instance-cpu-manufacturer: intel
    karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz: "3100"
    karpenter.k8s.aws/instance-ebs-bandwidth: "4750"
    karpenter.k8s.aws/instance-encryption-in-transit-supported: "false"
    karpenter.k8s.aws/instance-family: m5
    karpenter.k8s.aws/instance-generation: "5"
    karpenter.k8s.aws/instance-hypervisor: nitro
    karpenter.k8s.aws/instance-memory: "8192"
    karpenter.k8s.aws/instance-network-bandwidth: "750"
    karpenter.k8s.aws/instance-size: large
    karpenter.k8s.aws/instance-tenancy: default
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/initialized: "true"
    karpenter.sh/nodepool: stored
    karpenter.sh/registered: "true"
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: ip-10-0-16-5.ec2.internal
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m5.large
    team: storage
    tenon.sh/nodepool: stored
    topology.k8s.aws/zone-id: use1-az1
    topology.kubernetes.io/region: us-east-1
    topology.kubernetes.io/zone: us-east-1b
  name: ip-10-0-16-5.ec2.internal
spec:
  providerID: aws:///us-east-1b/i-06a4084a83146317d
  taints:
  - effect: NoSchedule
    key: team
    value: storage
status:
  addresses:
  - address: 10.0.16.5
    type: InternalIP
  - address: ip-10-0-16-5.ec2.internal
    type: InternalDNS
  allocatable:
    cpu: 1830m
    ephemeral-storage: "95551679124"
    memory: 7258048Ki
    pods: "20"
  capacity:
    cpu: "2"
    ephemeral-storage: 104845292Ki
    memory: 7948224Ki
    pods: "20"
  conditions:
  - lastHeartbeatTime: "2026-12-25T19:34:49Z"
    lastTransitionTime: "2026-12-25T19:34:49Z"
    message: The kubelet is ready.
    reason: KubeletReady
    status: "True"
    type: Ready
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: amd64
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.0-eks-sandbox
    machineID: ""
    operatingSystem: linux
    osImage: AL2023 v20261101
    systemUUID: ""
---
apiVersion: v1
data:
  account: "111122223333"
  name: sandbox
  region: us-east-1
immutable: true
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-25T19:34:44Z"
  name: tenon-cluster
  namespace: kube-system
---
apiVersion: v1
data:
  ledger.json: '{"starts":[{"at":"2026-12-25T19:34:48.091153762Z","pool":"stored","reason":"Drifted","claim":"stored-tv72gxsb","nodes":1},{"at":"2026-12-25T19:34:49.153606657Z","pool":"stored","reason":"Drifted","claim":"stored-7b64pccl","nodes":1}],"turns":["stored/Drifted"],"spare":{"stored":{"at":"0001-01-01T00:00:00Z","demand":[0,0],"kept":[0,0]}}}'
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-25T19:34:46Z"
  name: tenon-disruptions
  namespace: kube-system
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-25T19:34:46Z"
  name: tenon-launches
  namespace: kube-system
