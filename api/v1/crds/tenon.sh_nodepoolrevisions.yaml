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
        description: NodePoolRevision holds every resolved launch input of one pool
          at one time. The controller writes it.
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
                  tags:
                    additionalProperties:
                      type: string
                    description: Tags of instances, their volumes and their network
                      interfaces.
                    type: object
                type: object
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
                    items:
                      description: AMI is an image and the instance types that it
                        serves.
                      properties:
                        id:
                          type: string
                        kubeletVersion:
                          description: The minor version of its kubelet, such as 1.37,
                            where it is known.
                          type: string
                        name:
                          type: string
                        release:
                          description: The alias that pins this image, such as al2023@v20261101,
                            where there is one.
                          type: string
                      required:
                      - id
                      type: object
                    type: array
                  instanceProfile:
                    type: string
                  securityGroupIDs:
                    items:
                      type: string
                    type: array
                  subnets:
                    items:
                      description: Subnet is a selected subnet.
                      properties:
                        id:
                          type: string
                        zone:
                          type: string
                        zoneID:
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
                          and windows.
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
                        description: The age at which a node is drained whatever budgets,
                          windows and pauses say. Unset means no such age.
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
                          Constraints on the nodes' labels, such as instance family, zone and capacity type.
                          A well-known label that is not named may take any value.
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
                              description: The fewest distinct values of this label
                                that the instance types of a launch must span.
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
                          Taints that each node starts with and that something else, such as a DaemonSet, removes.
                          Pods need not tolerate them to get a node.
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
                          A node that takes longer is terminated.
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
                          How long a drain may take before the remaining pods are deleted, whatever their
                          disruption budgets and annotations say. Unset means that a drain waits.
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
