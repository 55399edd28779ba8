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
        description: ClusterSettings holds what applies to all pools. It is optional,
          and there is at most one.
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
                  paused:
                    description: Stops voluntary disruption. Scale-up, interruptions
                      and repair go on.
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
                description: |-
                  The most capacity that the nodes of all pools may have together, by resource name,
                  such as cpu, memory or nodes.
                maxProperties: 50
                type: object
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
