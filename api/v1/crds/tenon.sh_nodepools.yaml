---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodepools.tenon.sh
spec:
  group: tenon.sh
  names:
    categories:
    - tenon
    kind: NodePool
    listKind: NodePoolList
    plural: nodepools
    shortNames:
    - tnp
    singular: nodepool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.nodeClassRef.name
      name: Class
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.upToDate
      name: Up-to-date
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="RolledOut")].status
      name: Rolled-out
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: 'NodePool declares a set of nodes: what they may be, how many,
          and when they may be replaced.'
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
            description: NodePoolSpec is what a user declares of a pool.
            properties:
              deletionProtection:
                description: While true, the cluster refuses to delete the pool.
                type: boolean
              disruption:
                default: {}
                description: When and how nodes may be removed.
                properties:
                  avoidZones:
                    description: Zones in which no node is launched. Nodes that already
                      run there stay.
                    items:
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: not the name of a zone; use one such as us-east-1a
                        rule: self.matches('^[a-z]+(-[a-z]+)+-[0-9]+[-a-z0-9]+$')
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: set
                  budgets:
                    default:
                    - nodes: 10%
                    description: |-
                      How many of the pool's nodes may be disrupted. Every budget that is active and covers the
                      reason must allow it; where none is, there is no limit.
                    items:
                      description: Budget limits how many nodes are disrupted.
                      properties:
                        duration:
                          description: How long the budget stays active each time.
                          maxLength: 21
                          pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                          type: string
                        nodes:
                          default: 10%
                          description: |-
                            How many nodes may be disrupted at once: a count, or a percentage, which rounds up.
                            Nodes that are not Ready or are leaving for any reason count against it.
                          maxLength: 9
                          type: string
                          x-kubernetes-validations:
                          - message: use a count such as 3, or a percentage from 0%
                              to 100%
                            rule: self.matches('^((100|[0-9]{1,2})%|[0-9]+)$')
                        oneZoneAtATime:
                          description: While nodes of one zone are leaving, no node
                            of another zone starts to.
                          type: boolean
                        per:
                          description: 'Makes the budget a rate as well: no more than
                            that many nodes start to leave in any period of this length.'
                          maxLength: 21
                          pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                          type: string
                        reasons:
                          description: The reasons that the budget covers. Unset means
                            all.
                          items:
                            description: DisruptionReason is why a node goes.
                            enum:
                            - Empty
                            - Underutilized
                            - Drifted
                            - Expired
                            - PoolDeleted
                            type: string
                          maxItems: 5
                          type: array
                          x-kubernetes-list-type: set
                        schedule:
                          description: |-
                            When the budget becomes active, in cron syntax. Unset means always. Outside its schedule a
                            budget limits nothing; to allow disruption only at certain times, use windows.
                          maxLength: 200
                          type: string
                          x-kubernetes-validations:
                          - message: not a cron schedule; use minute, hour, day, month
                              and weekday (0-6 or sun-sat) as in '0 22 * * mon-fri',
                              or a macro such as @daily
                            rule: self.matches('^(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|(?i)([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?(,([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?)*
                              +([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?)*
                              +([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?)*
                              +([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?)*
                              +([*?]|([0-6]|sun|mon|tue|wed|thu|fri|sat)(-([0-6]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?(,([*?]|([0-6]|sun|mon|tue|wed|thu|fri|sat)(-([0-6]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?)*)$')
                        timeZone:
                          description: The time zone of the schedule, such as Europe/Berlin.
                            Unset means UTC.
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: use an IANA time zone such as Europe/Berlin
                            rule: self.matches('^[A-Z][-+/_A-Za-z0-9]*$') && self
                              != 'Local' && timestamp('2026-01-01T00:00:00Z').getHours(self)
                              >= 0
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .duration
                        message: schedule and duration go together; set both or neither
                        rule: has(self.schedule) == has(self.duration)
                      - fieldPath: .timeZone
                        message: timeZone applies to a schedule; add one or remove
                          timeZone
                        rule: has(self.schedule) || !has(self.timeZone)
                      - fieldPath: .duration
                        message: must be longer than zero
                        rule: '!has(self.duration) || self.duration.matches(''[1-9]'')'
                    maxItems: 50
                    type: array
                  consolidateAfter:
                    default: 5m
                    description: |-
                      How long no pod must have arrived on a node or left it before it is consolidated.
                      Never turns consolidation off, for empty nodes too.
                    maxLength: 21
                    pattern: ^(([0-9]{1,6}(h|m|s)){1,3}|Never)$
                    type: string
                  consolidationPolicy:
                    default: WhenEmptyOrUnderutilized
                    description: |-
                      Which nodes may be removed to save money. WhenEmpty takes only nodes without work.
                      WhenEmptyOrUnderutilized also moves pods onto fewer or cheaper nodes. Balanced does so only
                      where the share of the pool's cost saved is at least half the share of its pods moved.
                    enum:
                    - WhenEmpty
                    - WhenEmptyOrUnderutilized
                    - Balanced
                    type: string
                  deregistrationDelay:
                    description: |-
                      The least time between a node's removal from load balancers and the end of its instance.
                      Set it to the deregistration delay of target groups that send traffic to instances.
                    maxLength: 21
                    pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                    type: string
                  freezes:
                    description: Dated periods without voluntary disruption.
                    items:
                      description: Freeze is a dated period without voluntary disruption.
                      properties:
                        description:
                          description: What the freeze is for. It is shown on the
                            nodes that it holds back.
                          maxLength: 200
                          type: string
                        end:
                          description: The last day, which is included, or the minute
                            at which the freeze is over.
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: use a day such as 2026-12-24, or a minute such
                              as 2026-12-24T18:00
                            rule: 'self.matches(''^[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2})?$'')
                              && !format.datetime().validate(self + (size(self) ==
                              10 ? ''T00:00:00Z'' : '':00Z'')).hasValue()'
                        reasons:
                          description: The reasons that the freeze covers. Unset means
                            all.
                          items:
                            description: DisruptionReason is why a node goes.
                            enum:
                            - Empty
                            - Underutilized
                            - Drifted
                            - Expired
                            - PoolDeleted
                            type: string
                          maxItems: 5
                          type: array
                          x-kubernetes-list-type: set
                        start:
                          description: The first day, such as 2026-12-24, or the first
                            minute, such as 2026-12-24T18:00.
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: use a day such as 2026-12-24, or a minute such
                              as 2026-12-24T18:00
                            rule: 'self.matches(''^[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2})?$'')
                              && !format.datetime().validate(self + (size(self) ==
                              10 ? ''T00:00:00Z'' : '':00Z'')).hasValue()'
                        timeZone:
                          description: The time zone of start and end, such as Europe/Berlin.
                            Unset means UTC.
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: use an IANA time zone such as Europe/Berlin
                            rule: self.matches('^[A-Z][-+/_A-Za-z0-9]*$') && self
                              != 'Local' && timestamp('2026-01-01T00:00:00Z').getHours(self)
                              >= 0
                      required:
                      - end
                      - start
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .end
                        message: the freeze ends before it starts
                        rule: self.start < self.end || self.start.startsWith(self.end)
                          && size(self.end) == 10
                    maxItems: 50
                    type: array
                  maxEvictionAttempts:
                    description: |-
                      How many times in a row, 10 seconds apart, a drain may have all its evictions refused.
                      Unset means that it keeps trying.
                    format: int32
                    maximum: 100000
                    minimum: 1
                    type: integer
                  minNodeAge:
                    description: |-
                      A node younger than this is not consolidated, expired or replaced for drift.
                      A rollback and the deletion of the pool do not wait for it.
                    maxLength: 21
                    pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                    type: string
                  minSavingPercent:
                    default: 5
                    description: Nodes are replaced by cheaper ones only if that saves
                      at least this percentage of their price.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  onEvictionFailure:
                    description: |-
                      What follows the last of maxEvictionAttempts. GiveUp, which applies when this is unset, makes
                      the node schedulable again and tries later. Force deletes the pods despite their disruption budgets.
                    enum:
                    - GiveUp
                    - Force
                    type: string
                  paused:
                    description: Stops voluntary disruption. Scale-up, interruptions
                      and repair go on.
                    type: boolean
                  protectJobs:
                    description: Lets running Jobs finish, as if their pods were annotated
                      do-not-disrupt.
                    type: boolean
                  repair:
                    description: When unhealthy nodes are replaced.
                    properties:
                      conditions:
                        description: Further node conditions that count as unhealthy,
                          or other tolerations for the built-in ones.
                        items:
                          description: UnhealthyCondition is a node condition that
                            calls for repair.
                          properties:
                            status:
                              description: The status that is unhealthy.
                              enum:
                              - "True"
                              - "False"
                              - Unknown
                              type: string
                            toleration:
                              description: How long the condition may last, or Never
                                to ignore it.
                              maxLength: 21
                              pattern: ^(([0-9]{1,6}(h|m|s)){1,3}|Never)$
                              type: string
                            type:
                              description: The condition's type, such as KernelDeadlock.
                              maxLength: 316
                              minLength: 1
                              type: string
                          required:
                          - status
                          - toleration
                          - type
                          type: object
                        maxItems: 50
                        type: array
                        x-kubernetes-list-map-keys:
                        - type
                        - status
                        x-kubernetes-list-type: map
                      toleration:
                        description: |-
                          How long a node may be not Ready, or have a fault reported by the EKS node monitoring agent.
                          Unset means 30m, and 10m for accelerators. Never leaves such nodes alone.
                        maxLength: 21
                        pattern: ^(([0-9]{1,6}(h|m|s)){1,3}|Never)$
                        type: string
                    type: object
                  scaleDownHalfLife:
                    description: |-
                      Capacity that departing pods set free is given up gradually, half of it in each such period.
                      Unset means that all of it may go after consolidateAfter.
                    maxLength: 21
                    pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                    type: string
                  surgeSingleReplicas:
                    description: |-
                      Starts the new pod of a single-replica Deployment, and waits until it is Ready, before the
                      old one is evicted. The Deployment is not edited. Pods with persistent volume claims and
                      Deployments with the Recreate strategy are evicted as usual.
                    type: boolean
                  windows:
                    description: Maintenance windows. A reason that any window covers
                      is acted on only while such a window is open.
                    items:
                      description: Window is a recurring time in which nodes may be
                        disrupted.
                      properties:
                        duration:
                          description: |-
                            How long it stays open, by the local clock: 8h from 22:00 ends at 06:00, also on a night
                            when the clocks change.
                          maxLength: 21
                          pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                          type: string
                        reasons:
                          description: The reasons that the window covers. Unset means
                            all.
                          items:
                            description: DisruptionReason is why a node goes.
                            enum:
                            - Empty
                            - Underutilized
                            - Drifted
                            - Expired
                            - PoolDeleted
                            type: string
                          maxItems: 5
                          type: array
                          x-kubernetes-list-type: set
                        schedule:
                          description: When the window opens, in cron syntax, such
                            as "0 22 * * mon-fri".
                          maxLength: 200
                          type: string
                          x-kubernetes-validations:
                          - message: not a cron schedule; use minute, hour, day, month
                              and weekday (0-6 or sun-sat) as in '0 22 * * mon-fri',
                              or a macro such as @daily
                            rule: self.matches('^(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|(?i)([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?(,([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?)*
                              +([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?)*
                              +([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?)*
                              +([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?)*
                              +([*?]|([0-6]|sun|mon|tue|wed|thu|fri|sat)(-([0-6]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?(,([*?]|([0-6]|sun|mon|tue|wed|thu|fri|sat)(-([0-6]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?)*)$')
                        timeZone:
                          description: The time zone of the schedule, such as Europe/Berlin.
                            Unset means UTC.
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: use an IANA time zone such as Europe/Berlin
                            rule: self.matches('^[A-Z][-+/_A-Za-z0-9]*$') && self
                              != 'Local' && timestamp('2026-01-01T00:00:00Z').getHours(self)
                              >= 0
                      required:
                      - duration
                      - schedule
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .duration
                        message: must be longer than zero
                        rule: self.duration.matches('[1-9]')
                    maxItems: 50
                    type: array
                type: object
              headroom:
                description: Spare room that the pool keeps ahead of demand.
                type: object
              limits:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: |-
                  The most capacity that the pool's nodes may have together, by resource name, such as cpu,
                  memory or nodes. Lowering a limit removes no node.
                maxProperties: 50
                type: object
              minNodes:
                description: |-
                  The pool keeps at least this many nodes, spread over its zones, even with no pods to run.
                  With an equal limits.nodes, it has a fixed size.
                format: int32
                maximum: 10000
                minimum: 0
                type: integer
              rollout:
                default: {}
                description: How a changed declaration reaches running nodes.
                type: object
              template:
                description: The pool's nodes.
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
              weight:
                description: Pools of higher weight are tried first. Unset ranks below
                  1.
                format: int32
                maximum: 100
                minimum: 1
                type: integer
            required:
            - template
            type: object
            x-kubernetes-validations:
            - fieldPath: .minNodes
              message: minNodes is above limits.nodes; lower it or raise the limit
              rule: '!has(self.minNodes) || !has(self.limits) || !(''nodes'' in self.limits)
                || (type(self.limits[''nodes'']) == int ? self.limits[''nodes''] >=
                self.minNodes : quantity(self.limits[''nodes'']).asApproximateFloat()
                >= double(self.minNodes))'
          status:
            default:
              observedGeneration: 0
            description: NodePoolStatus is what the controller observes of a pool.
            properties:
              blocked:
                description: Nodes that should go and are held back.
                format: int32
                type: integer
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drifted:
                description: Nodes that do not match it.
                format: int32
                type: integer
              launchRevisions:
                description: The revisions that new nodes are launched from. A later
                  one is used only for pods that no earlier one can serve.
                items:
                  type: string
                type: array
              nodeClassObservedGeneration:
                description: The generation of the class that this status reflects.
                format: int64
                type: integer
              nodes:
                description: All nodes, launching and draining ones included.
                format: int32
                type: integer
              observedGeneration:
                format: int64
                type: integer
              ready:
                description: Nodes that are initialized and Ready.
                format: int32
                type: integer
              resources:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: The capacity of the pool's nodes together.
                type: object
              upToDate:
                description: Nodes that match the declaration.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name becomes a label value; use at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
