---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clustersettings.tenon.sh
spec:
  group: tenon.sh
  names:
    categories:
    - tenon
    kind: ClusterSettings
    listKind: ClusterSettingsList
    plural: clustersettings
    shortNames:
    - tcs
    singular: clustersettings
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: ClusterSettings holds the settings that apply to all pools. It
          is optional, and its name must be default.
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
            description: ClusterSettingsSpec is what a user declares for the whole
              cluster.
            properties:
              cluster:
                description: How nodes reach the cluster. Unset fields are read from
                  EKS. For a cluster that is not on EKS, set them all.
                properties:
                  certificateAuthority:
                    description: The cluster's certificate authority, as PEM in base64.
                    maxLength: 16384
                    type: string
                    x-kubernetes-validations:
                    - message: encode the PEM certificate in base64, on one line
                      rule: self.matches('^[A-Za-z0-9+/]+={0,2}$')
                  endpoint:
                    description: The URL at which nodes reach the API server.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: give a URL that starts with https://
                      rule: isURL(self) && url(self).getScheme() == 'https'
                  kubernetesVersion:
                    description: The control plane's minor version, such as 1.33.
                    maxLength: 5
                    pattern: ^1\.[1-9][0-9]{1,2}$
                    type: string
                  serviceCIDR:
                    description: The address range of the cluster's services, such
                      as 10.100.0.0/16.
                    maxLength: 49
                    type: string
                    x-kubernetes-validations:
                    - message: give an address range such as 10.100.0.0/16
                      rule: isCIDR(self)
                type: object
              disruption:
                description: Limits on voluntary disruption across all pools.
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
                    description: How many nodes of all pools together may be disrupted.
                      Each pool's own budgets apply as well.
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
                            How many nodes may be disrupted at once: a count such as 3, or a percentage, rounded up. Nodes that are not
                            Ready, or are leaving for any reason, count against it.
                          maxLength: 9
                          type: string
                          x-kubernetes-validations:
                          - message: use a count such as 3, or a percentage from 0%
                              to 100%
                            rule: self.matches('^((100|[0-9]{1,2})%|[0-9]+)$')
                        oneZoneAtATime:
                          description: 'Disrupts one zone at a time: while nodes of
                            one zone are leaving, those of other zones wait.'
                          type: boolean
                        per:
                          description: Also limits the rate. With nodes 3 and per
                            1h, at most 3 nodes start to leave in any hour.
                          maxLength: 21
                          pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                          type: string
                        reasons:
                          description: The reasons that the budget covers. Unset means
                            all.
                          items:
                            description: DisruptionReason is why a node is removed.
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
                            When the budget becomes active, in cron syntax. Unset means always. At other times the budget limits
                            nothing. To allow disruption only at certain times, use windows.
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
                      - fieldPath: .per
                        message: must be longer than zero
                        rule: '!has(self.per) || self.per.matches(''[1-9]'')'
                    maxItems: 50
                    type: array
                  freezes:
                    description: Dated periods without voluntary disruption.
                    items:
                      description: Freeze is a dated period without voluntary disruption.
                      properties:
                        description:
                          description: What the freeze is for. It is shown in the
                            status of the nodes that the freeze blocks.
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
                            description: DisruptionReason is why a node is removed.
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
                  paused:
                    description: Stops voluntary disruption. Scale-up, interruptions
                      and repair go on.
                    type: boolean
                  windows:
                    description: |-
                      Maintenance windows. If any window covers a reason, nodes are disrupted for that reason only while one of
                      those windows is open.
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
                            description: DisruptionReason is why a node is removed.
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
              interruption:
                description: Where spot warnings and other notices from EC2 arrive.
                properties:
                  queue:
                    description: |-
                      The name or URL of the SQS queue that EventBridge sends EC2 and AWS Health events to.
                      Tenon deletes every message that it reads, so each cluster needs a queue of its own.
                    maxLength: 400
                    pattern: ^(https?://[^/\s]+/[0-9]{12}/)?[A-Za-z0-9_-]{1,80}(\.fifo)?$
                    type: string
                  replaceOnRebalance:
                    description: Replaces a spot node as soon as EC2 advises that
                      it is at risk, ahead of the two-minute warning.
                    type: boolean
                required:
                - queue
                type: object
              limits:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: Caps the total capacity of all pools' nodes, by resource
                  name, such as cpu, memory, nodes or nvidia.com/gpu.
                maxProperties: 50
                type: object
                x-kubernetes-validations:
                - messageExpression: '''no node has a resource named %s; did you mean
                    cpu?''.format([self.filter(k, k != ''cpu'' && k.matches(''(?i)^[^/]*(cpu|core)[^/]*$''))[0]])'
                  reason: FieldValueForbidden
                  rule: '!self.exists(k, k != ''cpu'' && k.matches(''(?i)^[^/]*(cpu|core)[^/]*$''))'
                - messageExpression: '''no node has a resource named %s; did you mean
                    memory?''.format([self.filter(k, k != ''memory'' && k.matches(''(?i)^[^/]*(mem|ram)[^/]*$''))[0]])'
                  reason: FieldValueForbidden
                  rule: '!self.exists(k, k != ''memory'' && k.matches(''(?i)^[^/]*(mem|ram)[^/]*$''))'
                - messageExpression: '''no node has a resource named %s; did you mean
                    nodes?''.format([self.filter(k, k != ''nodes'' && k.matches(''(?i)^(count/)?[^/]*(node|instance)[^/]*$''))[0]])'
                  reason: FieldValueForbidden
                  rule: '!self.exists(k, k != ''nodes'' && k.matches(''(?i)^(count/)?[^/]*(node|instance)[^/]*$''))'
                - messageExpression: '''no node has a resource named %s; did you mean
                    nvidia.com/gpu?''.format([self.filter(k, k != ''nvidia.com/gpu''
                    && k.matches(''(?i)^([^/]*gpu[^/]*|[^/]*nvidia[^/]*/gpus?)$''))[0]])'
                  reason: FieldValueForbidden
                  rule: '!self.exists(k, k != ''nvidia.com/gpu'' && k.matches(''(?i)^([^/]*gpu[^/]*|[^/]*nvidia[^/]*/gpus?)$''))'
                - messageExpression: '''no node has a resource named %s; use cpu,
                    memory, nodes, pods, ephemeral-storage, hugepages-2Mi, or a name
                    with its domain, such as aws.amazon.com/neuron''.format([self.filter(k,
                    !k.matches(''^(pods|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]+/.+)$|(?i)cpu|core|mem|ram|node|instance|gpu''))[0]])'
                  reason: FieldValueForbidden
                  rule: '!self.exists(k, !k.matches(''^(pods|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]+/.+)$|(?i)cpu|core|mem|ram|node|instance|gpu''))'
              networking:
                description: |-
                  How the VPC CNI gives pods their addresses, which decides how many pods a node holds.
                  A change replaces nodes.
                properties:
                  prefixDelegation:
                    description: Whether prefix delegation is on. A Nitro node then
                      holds up to 110 pods, or 250 if it has over 30 vCPUs.
                    type: boolean
                  reservedInterfaces:
                    description: How many of a node's network interfaces are not used
                      for pod addresses. Set it to 1 for custom networking.
                    format: int32
                    maximum: 14
                    minimum: 0
                    type: integer
                type: object
              overlays:
                description: Corrections to the prices and extended resources of instance
                  types.
                items:
                  description: Overlay corrects the price or the extended resources
                    of the instance types that it matches.
                  properties:
                    capacity:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: Extended resources to add or override, such as
                        nvidia.com/gpu under time-slicing.
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: cpu, memory, ephemeral-storage and pods follow from
                          the class; set only extended resources
                        rule: self.all(k, !(k in ['cpu','memory','ephemeral-storage','pods']))
                      - message: an amount cannot be negative
                        rule: 'self.all(k, type(self[k]) == int ? self[k] >= 0 : self[k]
                          >= ''.'')'
                      - messageExpression: '''no node has a resource named %s; did
                          you mean nvidia.com/gpu?''.format([self.filter(k, k != ''nvidia.com/gpu''
                          && k.matches(''(?i)^([^/]*gpu[^/]*|[^/]*nvidia[^/]*/gpus?)$''))[0]])'
                        reason: FieldValueForbidden
                        rule: '!self.exists(k, k != ''nvidia.com/gpu'' && k.matches(''(?i)^([^/]*gpu[^/]*|[^/]*nvidia[^/]*/gpus?)$''))'
                      - messageExpression: '''no node has a resource named %s; use
                          hugepages-2Mi, or a name with its domain, such as aws.amazon.com/neuron''.format([self.filter(k,
                          !k.matches(''^(cpu|memory|pods|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]+/.+)$|(?i)gpu''))[0]])'
                        reason: FieldValueForbidden
                        rule: '!self.exists(k, !k.matches(''^(cpu|memory|pods|ephemeral-storage|hugepages-[0-9]+[KMG]i|[a-z0-9.-]+/.+)$|(?i)gpu''))'
                    name:
                      description: A name for the overlay.
                      maxLength: 63
                      minLength: 1
                      type: string
                    price:
                      description: The price per hour, such as 0.25.
                      pattern: ^[0-9]{1,6}(\.[0-9]{1,10})?$
                      type: string
                    priceAdjustment:
                      description: A signed change to the price, in percent such as
                        -28% or as an amount such as +0.05.
                      pattern: ^([+-][0-9]{1,6}(\.[0-9]{1,10})?|\+[0-9]{1,6}(\.[0-9]{1,10})?%|-(100|[0-9]{1,2}(\.[0-9]{1,10})?)%)$
                      type: string
                    requirements:
                      description: Selects what the overlay applies to, by well-known
                        labels and pool labels. Unset means everything.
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
                              rule: '!self.startsWith(''karpenter.sh/'') || self in
                                [''karpenter.sh/capacity-type'',''karpenter.sh/nodepool'']'
                            - message: not a well-known label under karpenter.k8s.aws/;
                                check the spelling, as in karpenter.k8s.aws/instance-family
                              rule: '!self.startsWith(''karpenter.k8s.aws/'') || self.substring(18)
                                in [''instance-family'',''instance-size'',''instance-category'',''instance-generation'',''instance-capability-flex'',''instance-cpu'',''instance-memory'',''instance-cpu-manufacturer'',''instance-cpu-sustained-clock-speed-mhz'',''instance-hypervisor'',''instance-encryption-in-transit-supported'',''instance-local-nvme'',''instance-network-bandwidth'',''instance-ebs-bandwidth'',''instance-gpu-name'',''instance-gpu-manufacturer'',''instance-gpu-count'',''instance-gpu-memory'',''instance-accelerator-name'',''instance-accelerator-manufacturer'',''instance-accelerator-count'',''instance-tenancy'',''capacity-reservation-id'',''capacity-reservation-type'',''capacity-reservation-interruptible'',''placement-group-id'',''placement-group-partition'']'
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
                            description: The values to compare with. Their order has
                              no meaning.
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
                          message: minValues is more than the number of values; lower
                            it or add values
                          rule: '!has(self.minValues) || self.operator != ''In'' ||
                            !has(self.values) || self.minValues <= size(self.values)'
                        - fieldPath: .values
                          message: capacity types are on-demand, spot and reserved
                          rule: self.key != 'karpenter.sh/capacity-type' || !has(self.values)
                            || self.values.all(v, v in ['on-demand','spot','reserved'])
                        - fieldPath: .values
                          message: tenancies are default and dedicated
                          rule: self.key != 'karpenter.k8s.aws/instance-tenancy' ||
                            !has(self.values) || self.values.all(v, v in ['default','dedicated'])
                      maxItems: 10
                      type: array
                    weight:
                      description: |-
                        Decides between overlays that set a price or the same resource. The highest weight wins, and among equals
                        the first by name.
                      format: int32
                      maximum: 10000
                      minimum: 1
                      type: integer
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .priceAdjustment
                    message: set price or priceAdjustment, not both
                    rule: '!(has(self.price) && has(self.priceAdjustment))'
                  - message: set price, priceAdjustment or capacity
                    rule: has(self.price) || has(self.priceAdjustment) || has(self.capacity)
                  - fieldPath: .requirements
                    message: capacity belongs to an instance type, wherever and however
                      it is bought; move the requirements on zone, capacity type,
                      tenancy or reservation to an overlay for prices
                    rule: '!has(self.capacity) || !has(self.requirements) || self.requirements.all(r,
                      !(r.key in [''karpenter.sh/capacity-type'',''topology.kubernetes.io/zone'',''topology.k8s.aws/zone-id'',''karpenter.k8s.aws/instance-tenancy''])
                      && !r.key.startsWith(''karpenter.k8s.aws/capacity-reservation-''))'
                maxItems: 30
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            default:
              observedGeneration: 0
            description: ClusterSettingsStatus is what the controller observes of
              the settings.
            properties:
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
              observedGeneration:
                format: int64
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: there is one ClusterSettings; name it default
          rule: self.metadata.name == 'default'
    served: true
    storage: true
    subresources:
      status: {}
