---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodepoolrevisions.tenon.sh
spec:
  group: tenon.sh
  names:
    categories:
    - tenon
    kind: NodePoolRevision
    listKind: NodePoolRevisionList
    plural: nodepoolrevisions
    shortNames:
    - trev
    singular: nodepoolrevision
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodePool
      name: Pool
      type: string
    - jsonPath: .spec.number
      name: Number
      type: integer
    - jsonPath: .spec.template.spec.nodeClassRef.name
      name: Class
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          NodePoolRevision is an immutable snapshot of a pool's template and its class, with every selector resolved.
          The controller writes it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: NodePoolRevisionSpec is all that a launch needs besides its
              claim.
            properties:
              class:
                description: The class's spec, as declared.
                properties:
                  amiFamily:
                    description: |-
                      The image's family, which decides the format of its user data. An alias implies it. With Custom, userData is
                      passed on untouched and must join the node to the cluster.
                    enum:
                    - AL2023
                    - AL2
                    - Bottlerocket
                    - Windows2019
                    - Windows2022
                    - Windows2025
                    - Custom
                    maxLength: 16
                    type: string
                  amiSelectorTerms:
                    description: |-
                      The images to choose from. Each instance type gets the newest one that suits it and the
                      control plane. Required unless the launch template has an image.
                    items:
                      description: AMISelectorTerm selects images by alias, by ID,
                        by SSM parameter, or by name and tags.
                      properties:
                        alias:
                          description: |-
                            A family of EKS-optimized images and a release of it, such as al2023@latest, al2023@v20250821
                            or bottlerocket@v1.46.0. The families are al2023, al2, bottlerocket, windows2019, windows2022 and windows2025.
                          maxLength: 30
                          type: string
                          x-kubernetes-validations:
                          - message: use al2023@latest, al2023@v20250821, the same
                              for al2, bottlerocket@latest, bottlerocket@v1.46.0,
                              or windows2019, windows2022 or windows2025 with @latest
                            rule: self.matches('^((al2|al2023)@(latest|v[0-9]{8})|bottlerocket@(latest|v?[0-9]+[.][0-9]+[.][0-9]+)|windows(2019|2022|2025)@latest)$')
                        id:
                          description: The ID of an image.
                          maxLength: 64
                          pattern: ^ami-[0-9a-z]+$
                          type: string
                        name:
                          description: The name of an image, in which * matches any
                            text.
                          maxLength: 128
                          minLength: 1
                          type: string
                        owner:
                          description: 'The image''s owner: an account ID, self, amazon
                            or aws-marketplace. With name, unset means self and amazon.'
                          maxLength: 32
                          pattern: ^([0-9]{12}|self|amazon|aws-marketplace)$
                          type: string
                        ssmParameter:
                          description: The name or ARN of an SSM parameter that holds
                            an image's ID.
                          maxLength: 2048
                          minLength: 1
                          type: string
                        tags:
                          additionalProperties:
                            type: string
                          description: Tags that an image must all have. The value
                            * matches any value.
                          maxProperties: 20
                          minProperties: 1
                          type: object
                          x-kubernetes-validations:
                          - message: a tag needs a key and a value; use * for any
                              value
                            rule: self.all(k, k != '' && self[k] != '')
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of alias, id and ssmParameter, or
                          else name, tags or both
                        rule: '[has(self.alias), has(self.id), has(self.ssmParameter),
                          has(self.name) || has(self.tags)].exists_one(set, set)'
                      - fieldPath: .owner
                        message: owner only narrows a search by name or tags; remove
                          it
                        rule: '!has(self.owner) || has(self.name) || has(self.tags)'
                    maxItems: 30
                    minItems: 1
                    type: array
                    x-kubernetes-validations:
                    - message: an alias must be the only term; remove the others
                      rule: size(self) == 1 || !self.exists(t, has(t.alias))
                  associatePublicIPAddress:
                    description: Whether instances get a public IPv4 address. Unset
                      follows the subnet.
                    type: boolean
                  blockDeviceMappings:
                    description: The EBS volumes of each node. Unset means the family's
                      usual devices, as encrypted gp3 volumes.
                    items:
                      description: BlockDeviceMapping attaches an EBS volume to each
                        node.
                      properties:
                        deviceName:
                          description: The device, such as /dev/xvda.
                          maxLength: 64
                          minLength: 1
                          type: string
                        ebs:
                          description: The volume.
                          properties:
                            deleteOnTermination:
                              description: Whether the volume is deleted with its
                                instance. Unset means true.
                              type: boolean
                            encrypted:
                              description: 'Whether the volume is encrypted. Unset
                                means true, unless snapshotID is set: the snapshot
                                then decides.'
                              type: boolean
                            iops:
                              description: The I/O operations a second of a gp3, io1
                                or io2 volume.
                              format: int32
                              minimum: 1
                              type: integer
                            kmsKeyID:
                              description: The ID, alias or ARN of the KMS key that
                                encrypts the volume.
                              maxLength: 2048
                              type: string
                            snapshotID:
                              description: The snapshot that the volume is made from.
                              maxLength: 64
                              pattern: ^snap-[0-9a-z]+$
                              type: string
                            throughput:
                              description: The throughput of a gp3 volume, in MiB
                                a second.
                              format: int32
                              minimum: 1
                              type: integer
                            volumeInitializationRate:
                              description: How fast the snapshot is copied to the
                                volume, in MiB a second.
                              format: int32
                              maximum: 300
                              minimum: 100
                              type: integer
                            volumeSize:
                              description: The volume's size in Gi, G, Ti or T, such
                                as 100Gi. It is rounded up to whole GiB.
                              pattern: ^[1-9][0-9]{0,4}(Gi|G|Ti|T)$
                              type: string
                            volumeType:
                              description: The volume's type, such as gp3.
                              enum:
                              - standard
                              - io1
                              - io2
                              - gp2
                              - gp3
                              - sc1
                              - st1
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .volumeSize
                            message: set volumeSize, snapshotID or both
                            rule: has(self.volumeSize) || has(self.snapshotID)
                          - fieldPath: .volumeInitializationRate
                            message: volumeInitializationRate applies only to a volume
                              made from a snapshot; remove it or set snapshotID
                            rule: '!has(self.volumeInitializationRate) || has(self.snapshotID)'
                        rootVolume:
                          description: Marks the volume that holds pods' ephemeral
                            storage. Needed only if that is not the family's usual
                            device.
                          type: boolean
                      required:
                      - deviceName
                      - ebs
                      type: object
                    maxItems: 50
                    type: array
                    x-kubernetes-validations:
                    - message: set rootVolume on at most one mapping
                      rule: self.filter(m, has(m.rootVolume) && m.rootVolume).size()
                        <= 1
                    - message: two mappings have the same deviceName; remove one
                      rule: self.all(m, self.exists_one(n, n.deviceName == m.deviceName))
                  capacityReservationSelectorTerms:
                    description: The on-demand capacity reservations that nodes use
                      first, in pools that allow the capacity type reserved.
                    items:
                      description: CapacityReservationSelectorTerm selects on-demand
                        capacity reservations.
                      properties:
                        id:
                          description: The ID of a reservation.
                          maxLength: 64
                          pattern: ^cr-[0-9a-z]+$
                          type: string
                        instanceMatchCriteria:
                          description: Whether the reservation is open or targeted.
                          enum:
                          - open
                          - targeted
                          type: string
                        ownerID:
                          description: The account that owns the reservation.
                          pattern: ^[0-9]{12}$
                          type: string
                        tags:
                          additionalProperties:
                            type: string
                          description: Tags that a reservation must all have. The
                            value * matches any value.
                          maxProperties: 20
                          minProperties: 1
                          type: object
                          x-kubernetes-validations:
                          - message: a tag needs a key and a value; use * for any
                              value
                            rule: self.all(k, k != '' && self[k] != '')
                      type: object
                      x-kubernetes-validations:
                      - message: set id, or else tags, instanceMatchCriteria or both
                        rule: has(self.id) != (has(self.tags) || has(self.instanceMatchCriteria))
                    maxItems: 30
                    type: array
                  connectionTracking:
                    description: How long security groups track idle connections.
                    minProperties: 1
                    properties:
                      tcpEstablishedTimeout:
                        description: The seconds after which an idle TCP connection
                          is forgotten.
                        format: int32
                        maximum: 432000
                        minimum: 60
                        type: integer
                      udpStreamTimeout:
                        description: The seconds after which an idle UDP flow of several
                          exchanges is forgotten.
                        format: int32
                        maximum: 180
                        minimum: 60
                        type: integer
                      udpTimeout:
                        description: The seconds after which any other idle UDP flow
                          is forgotten.
                        format: int32
                        maximum: 60
                        minimum: 30
                        type: integer
                    type: object
                  context:
                    description: A value that AWS gave you to pass to EC2 Fleet as
                      its context.
                    maxLength: 1024
                    type: string
                  cpuOptions:
                    description: Processor settings.
                    properties:
                      nestedVirtualization:
                        description: Whether nested virtualization is enabled or disabled.
                          The pool must allow only instance types that support it.
                        enum:
                        - enabled
                        - disabled
                        type: string
                    type: object
                  declaredFeatures:
                    description: |-
                      Features that the image's nodes declare, such as UserNamespacesHostNetworkSupport, so that Tenon can launch
                      a first node for pods that need one. Those that follow from the kubelet's version and feature gates need not
                      be listed.
                    items:
                      maxLength: 253
                      pattern: ^[A-Z][A-Za-z0-9]*(/[A-Za-z][A-Za-z0-9]*)?$
                      type: string
                    maxItems: 50
                    type: array
                    x-kubernetes-list-type: set
                  detailedMonitoring:
                    description: Whether instances send metrics to CloudWatch every
                      minute.
                    type: boolean
                  instanceProfile:
                    description: The name of an existing instance profile, instead
                      of role.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: give the instance profile's name, not its ARN; a name
                        has only letters, digits and characters of _+=,.@-
                      rule: self.matches('^[A-Za-z0-9_+=,.@-]+$')
                  instanceStorePolicy:
                    description: With RAID0, an instance's local NVMe disks form one
                      array, which holds its pods' ephemeral storage.
                    enum:
                    - RAID0
                    type: string
                  ipPrefixCount:
                    description: How many address prefixes the primary interface is
                      launched with.
                    format: int32
                    minimum: 0
                    type: integer
                  kubelet:
                    description: Settings of each node's kubelet. With the Custom
                      family they only describe what your user data sets.
                    properties:
                      clusterDNS:
                        description: The addresses of the cluster's DNS service. Unset
                          means the tenth address of the service range.
                        items:
                          maxLength: 45
                          type: string
                        maxItems: 3
                        type: array
                        x-kubernetes-validations:
                        - message: give IP addresses, such as 10.100.0.10
                          rule: self.all(a, isIP(a))
                      cpuCFSQuota:
                        description: Whether the CPU limits of containers are enforced.
                        type: boolean
                      evictionHard:
                        additionalProperties:
                          description: EvictionThreshold is a quantity such as 500Mi,
                            or a percentage such as 10%.
                          maxLength: 24
                          pattern: ^((100|[0-9]{1,2}(\.[0-9]+)?)%|[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])?)$
                          type: string
                        description: The thresholds, by signal such as memory.available,
                          below which pods are evicted at once.
                        maxProperties: 6
                        type: object
                        x-kubernetes-validations:
                        - message: the signals are memory.available, pid.available,
                            nodefs.available, nodefs.inodesFree, imagefs.available
                            and imagefs.inodesFree
                          rule: self.all(k, k in ['memory.available','pid.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree'])
                      evictionMaxPodGracePeriod:
                        description: The maximum grace period of a pod in a soft eviction,
                          in seconds.
                        format: int32
                        minimum: 0
                        type: integer
                      evictionSoft:
                        additionalProperties:
                          description: EvictionThreshold is a quantity such as 500Mi,
                            or a percentage such as 10%.
                          maxLength: 24
                          pattern: ^((100|[0-9]{1,2}(\.[0-9]+)?)%|[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])?)$
                          type: string
                        description: The thresholds, by signal, below which pods are
                          evicted after a grace period.
                        maxProperties: 6
                        type: object
                        x-kubernetes-validations:
                        - message: the signals are memory.available, pid.available,
                            nodefs.available, nodefs.inodesFree, imagefs.available
                            and imagefs.inodesFree
                          rule: self.all(k, k in ['memory.available','pid.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree'])
                      evictionSoftGracePeriod:
                        additionalProperties:
                          description: Duration is whole hours, minutes and seconds,
                            such as 90s or 1h30m. It is stored as written.
                          maxLength: 21
                          pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                          type: string
                        description: How long each signal of evictionSoft must stay
                          below its threshold.
                        maxProperties: 6
                        type: object
                        x-kubernetes-validations:
                        - message: the signals are memory.available, pid.available,
                            nodefs.available, nodefs.inodesFree, imagefs.available
                            and imagefs.inodesFree
                          rule: self.all(k, k in ['memory.available','pid.available','nodefs.available','nodefs.inodesFree','imagefs.available','imagefs.inodesFree'])
                      featureGates:
                        additionalProperties:
                          type: boolean
                        description: The kubelet's feature gates, by name. Bottlerocket
                          has no such setting.
                        maxProperties: 100
                        type: object
                      imageGCHighThresholdPercent:
                        description: The disk usage, in percent, above which unused
                          images are removed.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                      imageGCLowThresholdPercent:
                        description: The disk usage, in percent, down to which unused
                          images are removed.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                      kubeReserved:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          What is set aside for the kubelet and the container runtime: cpu, memory, ephemeral-storage and pid.
                          A resource that is not named keeps the image's default.
                        maxProperties: 4
                        type: object
                        x-kubernetes-validations:
                        - message: the resources are cpu, memory, ephemeral-storage
                            and pid
                          rule: self.all(k, k in ['cpu','memory','ephemeral-storage','pid'])
                        - message: a reserved amount cannot be negative
                          rule: 'self.all(k, type(self[k]) == int ? self[k] >= 0 :
                            self[k] >= ''.'')'
                      maxPods:
                        description: The maximum number of pods on a node. Unset means
                          as many as the instance type has IP addresses for.
                        format: int32
                        minimum: 0
                        type: integer
                      podsPerCore:
                        description: The maximum number of pods for each vCPU of a
                          node. The lower of this and maxPods applies.
                        format: int32
                        minimum: 0
                        type: integer
                      systemReserved:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: 'What is set aside for the operating system:
                          cpu, memory, ephemeral-storage and pid.'
                        maxProperties: 4
                        type: object
                        x-kubernetes-validations:
                        - message: the resources are cpu, memory, ephemeral-storage
                            and pid
                          rule: self.all(k, k in ['cpu','memory','ephemeral-storage','pid'])
                        - message: a reserved amount cannot be negative
                          rule: 'self.all(k, type(self[k]) == int ? self[k] >= 0 :
                            self[k] >= ''.'')'
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .imageGCHighThresholdPercent
                      message: set imageGCHighThresholdPercent above imageGCLowThresholdPercent
                      rule: '!has(self.imageGCHighThresholdPercent) || !has(self.imageGCLowThresholdPercent)
                        || self.imageGCHighThresholdPercent > self.imageGCLowThresholdPercent'
                    - fieldPath: .evictionSoftGracePeriod
                      message: give each signal of evictionSoft a grace period
                      rule: '!has(self.evictionSoft) || self.evictionSoft.all(k, has(self.evictionSoftGracePeriod)
                        && k in self.evictionSoftGracePeriod)'
                    - fieldPath: .evictionSoft
                      message: give each signal of evictionSoftGracePeriod a threshold
                      rule: '!has(self.evictionSoftGracePeriod) || self.evictionSoftGracePeriod.all(k,
                        has(self.evictionSoft) && k in self.evictionSoft)'
                  kubernetesVersion:
                    description: |-
                      The newest Kubernetes minor version that nodes may run, such as 1.33. It holds nodes back
                      when the control plane is upgraded. Unset means the control plane's version.
                    maxLength: 5
                    pattern: ^1\.[1-9][0-9]{1,2}$
                    type: string
                  launchTemplate:
                    description: |-
                      Your own launch template, as the base of the class. Tenon launches from a copy of it. Fields that are set on
                      the class override the template's.
                    properties:
                      id:
                        description: The template's ID.
                        maxLength: 64
                        pattern: ^lt-[0-9a-z]+$
                        type: string
                      name:
                        description: The template's name.
                        pattern: ^[A-Za-z0-9().\-/_]{3,128}$
                        type: string
                      version:
                        description: |-
                          A version number, $Latest or $Default. Unset means $Default. Nodes drift when $Latest or $Default moves to
                          another version.
                        pattern: ^([1-9][0-9]{0,8}|\$Latest|\$Default)$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of id and name
                      rule: has(self.id) != has(self.name)
                  metadataOptions:
                    description: Access to the instance metadata service.
                    properties:
                      httpEndpoint:
                        description: Whether the service is enabled or disabled. The
                          default is enabled.
                        enum:
                        - enabled
                        - disabled
                        type: string
                      httpProtocolIPv6:
                        description: Whether its IPv6 address is enabled or disabled.
                          The default is disabled.
                        enum:
                        - enabled
                        - disabled
                        type: string
                      httpPutResponseHopLimit:
                        description: How many network hops its answers may travel.
                          The default of 1 keeps it from pods that are not on the
                          host's network.
                        format: int32
                        maximum: 64
                        minimum: 1
                        type: integer
                      httpTokens:
                        description: Whether session tokens (IMDSv2) are required
                          or optional. The default is required.
                        enum:
                        - required
                        - optional
                        type: string
                    type: object
                  minImageAge:
                    description: |-
                      How old a newly published image must be before nodes move to it, such as 168h.
                      It does not hold back a pinned release or an image selected by ID.
                    maxLength: 21
                    pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                    type: string
                  networkInterfaces:
                    description: |-
                      The network interfaces of each node, for a fixed EFA layout. Instance types that cannot
                      have them are not launched. Unset means one interface, or all EFA interfaces for pods that request them.
                    items:
                      description: NetworkInterface is a network interface that an
                        instance is launched with.
                      properties:
                        deviceIndex:
                          description: Its place on that card, from 0.
                          format: int32
                          minimum: 0
                          type: integer
                        interfaceType:
                          description: Either interface, which has addresses, or efa-only,
                            which has none.
                          enum:
                          - interface
                          - efa-only
                          maxLength: 16
                          type: string
                        networkCardIndex:
                          description: The network card that it is on, from 0.
                          format: int32
                          minimum: 0
                          type: integer
                      required:
                      - deviceIndex
                      - interfaceType
                      - networkCardIndex
                      type: object
                    maxItems: 150
                    minItems: 1
                    type: array
                    x-kubernetes-validations:
                    - message: 'add the primary interface: networkCardIndex 0, deviceIndex
                        0, interfaceType interface'
                      rule: self.exists(i, i.networkCardIndex == 0 && i.deviceIndex
                        == 0 && i.interfaceType == 'interface')
                    - message: two interfaces have the same networkCardIndex and deviceIndex;
                        change one
                      rule: self.all(i, self.exists_one(j, j.networkCardIndex == i.networkCardIndex
                        && j.deviceIndex == i.deviceIndex))
                    - message: a network card takes at most one efa-only interface
                      rule: self.all(i, i.interfaceType != 'efa-only' || self.exists_one(j,
                        j.networkCardIndex == i.networkCardIndex && j.interfaceType
                        == 'efa-only'))
                  placementGroupSelector:
                    description: The placement group that instances are launched into.
                    properties:
                      id:
                        description: The group's ID.
                        maxLength: 64
                        pattern: ^pg-[0-9a-z]+$
                        type: string
                      name:
                        description: The group's name.
                        maxLength: 255
                        minLength: 1
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of id and name
                      rule: has(self.id) != has(self.name)
                  role:
                    description: The name of the nodes' IAM role. Tenon keeps an instance
                      profile for it.
                    maxLength: 576
                    type: string
                    x-kubernetes-validations:
                    - message: give the role's name, not its ARN; a name has at most
                        64 letters, digits and characters of _+=,.@-
                      rule: self.matches('^([^:]*/)?[A-Za-z0-9_+=,.@-]{1,64}$')
                  securityGroupSelectorTerms:
                    description: |-
                      The security groups of each node. A group is selected if any term matches it.
                      Required unless the launch template has security groups.
                    items:
                      description: SecurityGroupSelectorTerm selects security groups
                        by ID, by name or by tags.
                      properties:
                        id:
                          description: The ID of a security group.
                          maxLength: 64
                          pattern: ^sg-[0-9a-z]+$
                          type: string
                        name:
                          description: The name of a security group, in which * matches
                            any text.
                          maxLength: 255
                          minLength: 1
                          type: string
                        tags:
                          additionalProperties:
                            type: string
                          description: Tags that a group must all have. The value
                            * matches any value.
                          maxProperties: 20
                          minProperties: 1
                          type: object
                          x-kubernetes-validations:
                          - message: a tag needs a key and a value; use * for any
                              value
                            rule: self.all(k, k != '' && self[k] != '')
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of id, name and tags
                        rule: '[has(self.id), has(self.name), has(self.tags)].exists_one(set,
                          set)'
                    maxItems: 30
                    minItems: 1
                    type: array
                  subnetSelectorTerms:
                    description: The subnets that nodes may be launched in. A subnet
                      is selected if any term matches it.
                    items:
                      description: SubnetSelectorTerm selects subnets by ID or by
                        tags.
                      properties:
                        id:
                          description: The ID of a subnet.
                          maxLength: 64
                          pattern: ^subnet-[0-9a-z]+$
                          type: string
                        tags:
                          additionalProperties:
                            type: string
                          description: Tags that a subnet must all have. The value
                            * matches any value.
                          maxProperties: 20
                          minProperties: 1
                          type: object
                          x-kubernetes-validations:
                          - message: a tag needs a key and a value; use * for any
                              value
                            rule: self.all(k, k != '' && self[k] != '')
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of id and tags
                        rule: has(self.id) != has(self.tags)
                    maxItems: 30
                    minItems: 1
                    type: array
                  tags:
                    additionalProperties:
                      type: string
                    description: Tags of instances, their volumes and their network
                      interfaces. Edits reach running instances in place.
                    maxProperties: 40
                    type: object
                    x-kubernetes-validations:
                    - message: a tag's key takes 1 to 128 characters and its value
                        at most 256
                      rule: self.all(k, k != '' && size(k) <= 128 && size(self[k])
                        <= 256)
                    - message: tags under aws:, tenon.sh/ and kubernetes.io/cluster,
                        eks:eks-cluster-name and Karpenter's ownership tags are reserved;
                        choose another key
                      rule: self.all(k, !k.startsWith('aws:') && !k.startsWith('tenon.sh/')
                        && !k.startsWith('kubernetes.io/cluster') && !(k in ['eks:eks-cluster-name','karpenter.sh/nodepool','karpenter.sh/nodeclaim','karpenter.k8s.aws/ec2nodeclass']))
                  userData:
                    description: User data in the family's own format. Tenon merges
                      it with the settings that join the node to the cluster.
                    maxLength: 131072
                    type: string
                required:
                - subnetSelectorTerms
                type: object
                x-kubernetes-validations:
                - fieldPath: .instanceProfile
                  message: set role or instanceProfile, not both
                  rule: '!(has(self.role) && has(self.instanceProfile))'
                - fieldPath: .role
                  message: set role to the nodes' IAM role, or instanceProfile to
                    a profile that holds it
                  rule: has(self.role) || has(self.instanceProfile) || has(self.launchTemplate)
                - fieldPath: .securityGroupSelectorTerms
                  message: select at least one security group, or name a launchTemplate
                    that has some
                  rule: has(self.securityGroupSelectorTerms) || has(self.launchTemplate)
                - fieldPath: .amiSelectorTerms
                  message: select an image, for example with alias al2023@latest,
                    or name a launchTemplate that has one
                  rule: has(self.amiSelectorTerms) || has(self.launchTemplate)
                - fieldPath: .amiFamily
                  message: without an alias, set amiFamily to say how the image joins
                    the cluster
                  rule: has(self.amiFamily) || (has(self.amiSelectorTerms) && self.amiSelectorTerms.exists(t,
                    has(t.alias))) || (!has(self.amiSelectorTerms) && !has(self.launchTemplate))
                - fieldPath: .amiFamily
                  message: amiFamily disagrees with the alias; remove it, or set it
                    to Custom
                  rule: '!has(self.amiFamily) || self.amiFamily == ''Custom'' || !has(self.amiSelectorTerms)
                    || self.amiSelectorTerms.all(t, !has(t.alias) || t.alias.startsWith(self.amiFamily.lowerAscii()
                    + ''@''))'
              nodePool:
                description: The pool's name.
                type: string
              number:
                description: Counts the pool's revisions, from 1.
                format: int64
                type: integer
              resolved:
                description: What the class resolved to.
                properties:
                  amis:
                    description: At most one image for each architecture and variant.
                    items:
                      description: AMI is an image and the instance types that it
                        serves. An image that serves several variants is listed once
                        for each.
                      properties:
                        architecture:
                          description: 'The architecture that it serves: amd64 or
                            arm64.'
                          type: string
                        id:
                          description: The image's ID.
                          type: string
                        kubeletVersion:
                          description: The minor version of its kubelet, such as 1.37,
                            where it is known.
                          type: string
                        name:
                          description: The image's name.
                          type: string
                        release:
                          description: The alias that pins this image, such as al2023@v20261101,
                            where there is one.
                          type: string
                        rootDeviceName:
                          description: The device that it boots from.
                          type: string
                        rootVolumeGiB:
                          description: The size of that device, in GiB, unless a mapping
                            gives another.
                          format: int64
                          type: integer
                        selectedBy:
                          description: The term that selected it.
                          type: string
                        variant:
                          description: 'The hardware that it serves: standard, nvidia
                            or neuron.'
                          type: string
                      required:
                      - architecture
                      - id
                      - variant
                      type: object
                    type: array
                  capacityReservations:
                    description: The selected reservations that are active.
                    items:
                      description: CapacityReservation is a selected on-demand capacity
                        reservation.
                      properties:
                        block:
                          description: Whether it is a Capacity Block.
                          type: boolean
                        id:
                          description: The reservation's ID.
                          type: string
                        instanceType:
                          description: The instance type that it holds.
                          type: string
                        interruptible:
                          description: Whether its owner may take it back.
                          type: boolean
                        tenancy:
                          description: 'Its tenancy: default or dedicated.'
                          type: string
                        zone:
                          description: The name of its zone.
                          type: string
                      required:
                      - id
                      - instanceType
                      - tenancy
                      - zone
                      type: object
                    type: array
                  cluster:
                    description: The cluster that nodes join.
                    properties:
                      certificateAuthority:
                        description: Its certificate authority, as PEM in base64.
                        type: string
                      endpoint:
                        description: The URL of its API server.
                        type: string
                      name:
                        description: The cluster's name.
                        type: string
                      serviceCIDR:
                        description: The address range of its services, which also
                          says whether it is an IPv6 cluster.
                        type: string
                    required:
                    - certificateAuthority
                    - endpoint
                    - name
                    - serviceCIDR
                    type: object
                  instanceProfile:
                    description: The name of the nodes' instance profile.
                    type: string
                  launchTemplate:
                    description: The version of the launch template that is the class's
                      base.
                    properties:
                      id:
                        description: The template's ID.
                        type: string
                      tenancy:
                        description: Its tenancy, where it sets one.
                        type: string
                      version:
                        description: The version's number.
                        format: int64
                        type: integer
                      volumeGiB:
                        additionalProperties:
                          format: int64
                          type: integer
                        description: The sizes of its EBS volumes, in GiB, by device
                          name.
                        type: object
                    required:
                    - id
                    - version
                    type: object
                  networking:
                    description: How the cluster gives pods their addresses.
                    properties:
                      prefixDelegation:
                        description: Whether prefix delegation is on. A Nitro node
                          then holds up to 110 pods, or 250 if it has over 30 vCPUs.
                        type: boolean
                      reservedInterfaces:
                        description: How many of a node's network interfaces are not
                          used for pod addresses. Set it to 1 for custom networking.
                        format: int32
                        maximum: 14
                        minimum: 0
                        type: integer
                    type: object
                  placementGroup:
                    description: The placement group.
                    properties:
                      id:
                        description: The group's ID.
                        type: string
                      partitions:
                        description: How many partitions it has.
                        format: int32
                        type: integer
                      strategy:
                        description: 'Its strategy: cluster, partition or spread.'
                        type: string
                    required:
                    - id
                    - strategy
                    type: object
                  securityGroupIDs:
                    description: The security groups of each node.
                    items:
                      type: string
                    type: array
                  subnets:
                    description: The selected subnets.
                    items:
                      description: Subnet is a selected subnet.
                      properties:
                        id:
                          description: The subnet's ID.
                          type: string
                        zone:
                          description: The name of its zone.
                          type: string
                        zoneID:
                          description: The ID of its zone.
                          type: string
                      required:
                      - id
                      - zone
                      - zoneID
                      type: object
                    type: array
                type: object
              template:
                description: The pool's template.
                properties:
                  metadata:
                    description: Labels and annotations of each node.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations of each node. Edits reach running
                          nodes in place.
                        maxProperties: 100
                        type: object
                        x-kubernetes-validations:
                        - message: a key is not a valid annotation name; use a form
                            such as example.com/owner
                          rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                      labels:
                        additionalProperties:
                          description: LabelValue is the value of a Kubernetes label.
                          maxLength: 63
                          pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                          type: string
                        description: Labels of each node. Edits reach running nodes
                          in place.
                        maxProperties: 100
                        type: object
                        x-kubernetes-validations:
                        - message: a key is not a valid label name; use a form such
                            as example.com/team
                          rule: self.all(k, !format.qualifiedName().validate(k).hasValue())
                        - message: kubernetes.io/hostname and labels under tenon.sh/
                            and karpenter.sh/ are set by Tenon or the kubelet; choose
                            another key
                          rule: self.all(k, k != 'kubernetes.io/hostname' && !k.startsWith('tenon.sh/')
                            && k != 'karpenter.k8s.aws/ec2nodeclass' && (!k.startsWith('karpenter.sh/')
                            || k == 'karpenter.sh/capacity-type'))
                    type: object
                  spec:
                    description: What each node is launched from, and how long it
                      lives.
                    properties:
                      expireAfter:
                        default: 720h
                        description: The age at which a node is replaced, within budgets
                          and windows. At least 1m, or Never.
                        maxLength: 21
                        pattern: ^(([0-9]{1,6}(h|m|s)){1,3}|Never)$
                        type: string
                      expiryJitter:
                        description: Each node expires up to this much earlier, so
                          that nodes launched together do not expire together.
                        maxLength: 21
                        pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                        type: string
                      maxLifetime:
                        description: |-
                          The age at which a node is drained regardless of budgets, windows and pauses. At least 1m. Unset means no
                          limit.
                        maxLength: 21
                        pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                        type: string
                      nodeClassRef:
                        description: The EC2NodeClass that nodes are launched from.
                        properties:
                          group:
                            description: The class's API group, which can only be
                              tenon.sh.
                            enum:
                            - tenon.sh
                            type: string
                          kind:
                            description: The class's kind, which can only be EC2NodeClass.
                            enum:
                            - EC2NodeClass
                            type: string
                          name:
                            description: The class's name.
                            maxLength: 63
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      requirements:
                        description: |-
                          Constraints on the nodes' labels, such as instance family, zone and capacity type. A well-known label that
                          is not named may take any value, except for opt-in capacity. That is launched only if a requirement or a pod
                          names it with In: spot, arm64, burstable types, types under 2 GiB, fractional GPUs and high-memory types.
                        items:
                          description: Requirement constrains one label of a node.
                          properties:
                            key:
                              description: The label, such as karpenter.sh/capacity-type.
                              maxLength: 316
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9]$
                              type: string
                              x-kubernetes-validations:
                              - message: this label is set by Tenon or the kubelet;
                                  choose another key
                                rule: '!(self in [''kubernetes.io/hostname'',''karpenter.sh/nodepool''])
                                  && !self.startsWith(''tenon.sh/'')'
                              - message: the only well-known label under karpenter.sh/
                                  is karpenter.sh/capacity-type
                                rule: '!self.startsWith(''karpenter.sh/'') || self
                                  in [''karpenter.sh/capacity-type'',''karpenter.sh/nodepool'']'
                              - message: not a well-known label under karpenter.k8s.aws/;
                                  check the spelling, as in karpenter.k8s.aws/instance-family
                                rule: '!self.startsWith(''karpenter.k8s.aws/'') ||
                                  self.substring(18) in [''instance-family'',''instance-size'',''instance-category'',''instance-generation'',''instance-capability-flex'',''instance-cpu'',''instance-memory'',''instance-cpu-manufacturer'',''instance-cpu-sustained-clock-speed-mhz'',''instance-hypervisor'',''instance-encryption-in-transit-supported'',''instance-local-nvme'',''instance-network-bandwidth'',''instance-ebs-bandwidth'',''instance-gpu-name'',''instance-gpu-manufacturer'',''instance-gpu-count'',''instance-gpu-memory'',''instance-accelerator-name'',''instance-accelerator-manufacturer'',''instance-accelerator-count'',''instance-tenancy'',''capacity-reservation-id'',''capacity-reservation-type'',''capacity-reservation-interruptible'',''placement-group-id'',''placement-group-partition'']'
                            minValues:
                              description: |-
                                Keeps launches flexible. With 3 on instance-family, each launch must offer EC2 instance types of at least 3
                                families.
                              format: int32
                              maximum: 50
                              minimum: 1
                              type: integer
                            operator:
                              description: How the label is compared with the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              - Gt
                              - Lt
                              - Gte
                              - Lte
                              type: string
                            values:
                              description: The values to compare with. Their order
                                has no meaning.
                              items:
                                maxLength: 63
                                pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                                type: string
                              maxItems: 1500
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: operator In needs at least one value
                            rule: self.operator != 'In' || (has(self.values) && size(self.values)
                              > 0)
                          - fieldPath: .values
                            message: operators Exists and DoesNotExist take no values;
                              remove them, or use In or NotIn
                            rule: '!(self.operator in [''Exists'',''DoesNotExist''])
                              || !has(self.values) || size(self.values) == 0'
                          - fieldPath: .values
                            message: operators Gt, Lt, Gte and Lte need exactly one
                              value, a whole number of 0 or more
                            rule: '!(self.operator in [''Gt'',''Lt'',''Gte'',''Lte''])
                              || (has(self.values) && size(self.values) == 1 && self.values[0].matches(''^[0-9]{1,18}$''))'
                          - fieldPath: .minValues
                            message: minValues is more than the number of values;
                              lower it or add values
                            rule: '!has(self.minValues) || self.operator != ''In''
                              || !has(self.values) || self.minValues <= size(self.values)'
                          - fieldPath: .values
                            message: capacity types are on-demand, spot and reserved
                            rule: self.key != 'karpenter.sh/capacity-type' || !has(self.values)
                              || self.values.all(v, v in ['on-demand','spot','reserved'])
                          - fieldPath: .values
                            message: tenancies are default and dedicated
                            rule: self.key != 'karpenter.k8s.aws/instance-tenancy'
                              || !has(self.values) || self.values.all(v, v in ['default','dedicated'])
                        maxItems: 100
                        type: array
                      startupTaints:
                        description: |-
                          Taints that each node starts with and that something else, such as a DaemonSet, removes. Tenon launches
                          nodes for pods that do not tolerate them.
                        items:
                          description: Taint keeps pods that do not tolerate it off
                            a node.
                          properties:
                            effect:
                              description: What happens to pods that do not tolerate
                                the taint.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              maxLength: 16
                              type: string
                            key:
                              description: The taint's key.
                              maxLength: 316
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9]$
                              type: string
                            value:
                              description: The taint's value.
                              maxLength: 63
                              pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        maxItems: 50
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        - effect
                        x-kubernetes-list-type: map
                      startupTimeout:
                        default: 15m
                        description: |-
                          How long after its launch a node may take to join the cluster and become usable.
                          A node that takes longer is terminated. At least 1m.
                        maxLength: 21
                        pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                        type: string
                      taints:
                        description: Taints of each node.
                        items:
                          description: Taint keeps pods that do not tolerate it off
                            a node.
                          properties:
                            effect:
                              description: What happens to pods that do not tolerate
                                the taint.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              maxLength: 16
                              type: string
                            key:
                              description: The taint's key.
                              maxLength: 316
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9]$
                              type: string
                            value:
                              description: The taint's value.
                              maxLength: 63
                              pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        maxItems: 50
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        - effect
                        x-kubernetes-list-type: map
                      terminationGracePeriod:
                        description: |-
                          How long a drain may take before the remaining pods are deleted, regardless of their disruption budgets and
                          annotations. Unset means no limit.
                        maxLength: 21
                        pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                        type: string
                    required:
                    - nodeClassRef
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .startupTaints
                      message: a taint with the same key and effect is also in taints;
                        keep it in one list
                      rule: '!has(self.taints) || !has(self.startupTaints) || self.startupTaints.all(s,
                        !self.taints.exists(t, t.key == s.key && t.effect == s.effect))'
                required:
                - spec
                type: object
            required:
            - class
            - nodePool
            - number
            - resolved
            - template
            type: object
            x-kubernetes-validations:
            - message: a revision cannot be changed; edit its pool or class
              rule: self == oldSelf
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
