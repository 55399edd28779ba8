---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodepools.compute.m.tenon.sh
spec:
  group: compute.m.tenon.sh
  names:
    categories:
    - crossplane
    - managed
    kind: NodePool
    listKind: NodePoolList
    plural: nodepools
    singular: nodepool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Synced")].status
      name: Synced
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.atProvider.counts.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.atProvider.counts.upToDate
      name: Up-to-date
      type: integer
    - jsonPath: .status.atProvider.rollout.phase
      name: Rollout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: NodePool manages a tenon.sh NodePool in a target cluster.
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
            description: ResourceSpec declares an object in a target cluster.
            properties:
              forProvider:
                description: NodePoolSpec is what a user declares of a pool.
                properties:
                  deletionProtection:
                    description: While true, the cluster refuses to delete the pool.
                    type: boolean
                  disruption:
                    description: When and how nodes may be removed.
                    properties:
                      avoidZones:
                        description: Zones in which no node is launched. Nodes that
                          already run there stay.
                        items:
                          maxLength: 63
                          type: string
                        maxItems: 20
                        type: array
                      budgets:
                        description: |-
                          How many of the pool's nodes may be disrupted. Every budget that is active and covers the
                          reason must allow it; where none is, 10% may go.
                        items:
                          description: Budget limits how many nodes are disrupted.
                          properties:
                            duration:
                              description: How long the budget stays active each time.
                              maxLength: 21
                              pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                              type: string
                            nodes:
                              description: |-
                                How many nodes may be disrupted at once: a count, or a percentage, which rounds up.
                                Nodes that are not Ready or are leaving for any reason count against it.
                              maxLength: 9
                              type: string
                            oneZoneAtATime:
                              description: While nodes of one zone are leaving, no
                                node of another zone starts to.
                              type: boolean
                            per:
                              description: 'Makes the budget a rate as well: no more
                                than that many nodes start to leave in any period
                                of this length.'
                              maxLength: 21
                              pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                              type: string
                            reasons:
                              description: The reasons that the budget covers. Unset
                                means all.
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
                            schedule:
                              description: |-
                                When the budget becomes active, in cron syntax. Unset means always. Outside its schedule a
                                budget does not apply; to allow disruption only at certain times, use windows.
                              maxLength: 200
                              type: string
                            timeZone:
                              description: The time zone of the schedule, such as
                                Europe/Berlin. Unset means UTC.
                              maxLength: 64
                              type: string
                          type: object
                        maxItems: 50
                        type: array
                      consolidateAfter:
                        description: |-
                          How long no pod must have arrived on a node or left it before it is consolidated.
                          Never turns consolidation off, for empty nodes too.
                        maxLength: 21
                        pattern: ^(([0-9]{1,6}(h|m|s)){1,3}|Never)$
                        type: string
                      consolidationPolicy:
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
                          Set it to the deregistration delay of target groups that send traffic to instances. Unset means 90s if
                          any Service has a node port and does not target pods, and otherwise none.
                        maxLength: 21
                        pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                        type: string
                      freezes:
                        description: Dated periods without voluntary disruption.
                        items:
                          description: Freeze is a dated period without voluntary
                            disruption.
                          properties:
                            description:
                              description: What the freeze is for. It is shown on
                                the nodes that it holds back.
                              maxLength: 200
                              type: string
                            end:
                              description: The last day, which is included, or the
                                minute at which the freeze is over.
                              maxLength: 16
                              type: string
                            reasons:
                              description: The reasons that the freeze covers. Unset
                                means all.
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
                            start:
                              description: The first day, such as 2026-12-24, or the
                                first minute, such as 2026-12-24T18:00.
                              maxLength: 16
                              type: string
                            timeZone:
                              description: The time zone of start and end, such as
                                Europe/Berlin. Unset means UTC.
                              maxLength: 64
                              type: string
                          required:
                          - end
                          - start
                          type: object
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
                        description: Nodes are replaced by cheaper ones only if that
                          saves at least this percentage of their price.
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
                        description: |-
                          Makes a node that cannot stay wait for its running Jobs too, up to its deadline: one that is
                          deleted, interrupted, repaired or at its maxLifetime. Voluntary disruption waits for them either way.
                        type: boolean
                      repair:
                        description: When unhealthy nodes are replaced.
                        properties:
                          conditions:
                            description: Further node conditions that count as unhealthy,
                              or other tolerations for the built-in ones.
                            items:
                              description: UnhealthyCondition is a node condition
                                that calls for repair.
                              properties:
                                status:
                                  description: The status that is unhealthy.
                                  enum:
                                  - "True"
                                  - "False"
                                  - Unknown
                                  type: string
                                toleration:
                                  description: How long the condition may last, or
                                    Never to ignore it.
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
                          old one is evicted. Unset, it does so wherever the Deployment's own strategy would surge; true includes
                          rolling updates with a maxSurge of 0. The Deployment is not edited. Pods with a volume that
                          only one node can mount, and Deployments with the strategy Recreate, are evicted as usual.
                        type: boolean
                      windows:
                        description: Maintenance windows. A reason that any window
                          covers is acted on only while such a window is open.
                        items:
                          description: Window is a recurring time in which nodes may
                            be disrupted.
                          properties:
                            duration:
                              description: |-
                                How long it stays open, by the local clock: 8h from 22:00 ends at 06:00, also on a night
                                when the clocks change.
                              maxLength: 21
                              pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                              type: string
                            reasons:
                              description: The reasons that the window covers. Unset
                                means all.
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
                            schedule:
                              description: When the window opens, in cron syntax,
                                such as "0 22 * * mon-fri".
                              maxLength: 200
                              type: string
                            timeZone:
                              description: The time zone of the schedule, such as
                                Europe/Berlin. Unset means UTC.
                              maxLength: 64
                              type: string
                          required:
                          - duration
                          - schedule
                          type: object
                        maxItems: 50
                        type: array
                    type: object
                  headroom:
                    description: Spare room that the pool keeps ahead of demand.
                    properties:
                      percent:
                        description: |-
                          Keeps room for this many percent more pods than the pool runs, rounded up, each of their average size.
                          DaemonSet pods do not count.
                        format: int32
                        maximum: 1000
                        minimum: 1
                        type: integer
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The size of one slot, by resource name, such
                          as cpu and memory.
                        maxProperties: 10
                        type: object
                      slots:
                        description: How many more pods, each as large as requests,
                          the pool keeps room for.
                        format: int32
                        maximum: 10000
                        minimum: 1
                        type: integer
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
                      memory, nodes or nvidia.com/gpu. Lowering a limit removes no node.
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
                  nodeClassRef:
                    description: The EC2NodeClass managed resource whose external
                      name fills template.spec.nodeClassRef.name.
                    properties:
                      name:
                        type: string
                      namespace:
                        description: The default is the pool's own.
                        type: string
                      policy:
                        properties:
                          resolution:
                            description: Required, the default, fails while there
                              is no such class.
                            enum:
                            - Required
                            - Optional
                            type: string
                          resolve:
                            description: IfNotPresent, the default, resolves once.
                              Always follows later changes.
                            enum:
                            - Always
                            - IfNotPresent
                            type: string
                        type: object
                    required:
                    - name
                    type: object
                  nodeClassSelector:
                    description: Selects the EC2NodeClass managed resource that fills
                      nodeClassRef.
                    properties:
                      matchControllerRef:
                        description: Selects only a class that is part of the same
                          composite resource.
                        type: boolean
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                      namespace:
                        description: The default is the pool's own.
                        type: string
                      policy:
                        properties:
                          resolution:
                            description: Required, the default, fails while there
                              is no such class.
                            enum:
                            - Required
                            - Optional
                            type: string
                          resolve:
                            description: IfNotPresent, the default, resolves once.
                              Always follows later changes.
                            enum:
                            - Always
                            - IfNotPresent
                            type: string
                        type: object
                    type: object
                  rollout:
                    description: How a changed declaration reaches running nodes.
                    properties:
                      approvedRevision:
                        description: |-
                          Lets the rollout to this revision start, where strategy Manual or maxReplacedNodes holds it.
                          The name is in status.rollout.targetRevision.
                        maxLength: 253
                        type: string
                      bakeTime:
                        description: How long each wave must stay healthy after its
                          displaced pods have landed. Unset means 5m, unless duration
                          is set.
                        maxLength: 21
                        pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                        type: string
                      duration:
                        description: The time over which the waves are spread evenly.
                          A slow wave still bakes for half of its share.
                        maxLength: 21
                        pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                        type: string
                      factor:
                        description: Each wave multiplies the number of nodes released
                          so far by this. With 1, every wave is as large as the first.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                      firstWave:
                        description: How many nodes the first wave releases. It releases
                          more if that is needed to try each new image.
                        format: int32
                        maximum: 10000
                        minimum: 1
                        type: integer
                      gates:
                        description: What a wave is judged on.
                        properties:
                          checks:
                            description: Prometheus queries and HTTP checks that must
                              pass as well. One that cannot be read holds the rollout.
                            items:
                              description: Check is a gate outside the cluster's API.
                              properties:
                                failureThreshold:
                                  description: How many readings in a row must fail
                                    to fail the rollout. It waits meanwhile.
                                  format: int32
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                                http:
                                  description: Passes while a GET answers with a 2xx
                                    status. No answer, a redirect, and 401, 403, 404
                                    and 429 count as unreadable.
                                  properties:
                                    secretName:
                                      description: |-
                                        A Secret in the namespace tenon-system that is labelled tenon.sh/credentials=true. Its key token is
                                        sent as a bearer token, or its keys username and password as basic authentication. Its key url, if
                                        present, is called in place of url, and its key ca.crt is trusted. Credentials go over plain HTTP
                                        only to the Secret's own url.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                      type: string
                                    url:
                                      description: An http or https URL without a
                                        user name or password.
                                      maxLength: 2048
                                      pattern: ^https?://[^/?#@\s]+([/?][^\s]*)?$
                                      type: string
                                  type: object
                                interval:
                                  description: The time between two readings.
                                  maxLength: 21
                                  pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                                  type: string
                                name:
                                  description: Names the check in status and events.
                                  maxLength: 63
                                  minLength: 1
                                  type: string
                                prometheus:
                                  description: Passes while every value of an instant
                                    query is within bounds.
                                  properties:
                                    max:
                                      description: The highest value that passes,
                                        such as "0.01".
                                      maxLength: 32
                                      pattern: ^-?[0-9]+(\.[0-9]+)?$
                                      type: string
                                    min:
                                      description: The lowest value that passes, such
                                        as "0.99".
                                      maxLength: 32
                                      pattern: ^-?[0-9]+(\.[0-9]+)?$
                                      type: string
                                    query:
                                      description: The PromQL query, which is sent
                                        as written. An empty result counts as unreadable.
                                      maxLength: 4096
                                      minLength: 1
                                      type: string
                                    server:
                                      description: The server, without /api/v1/query.
                                      properties:
                                        secretName:
                                          description: |-
                                            A Secret in the namespace tenon-system that is labelled tenon.sh/credentials=true. Its key token is
                                            sent as a bearer token, or its keys username and password as basic authentication. Its key url, if
                                            present, is called in place of url, and its key ca.crt is trusted. Credentials go over plain HTTP
                                            only to the Secret's own url.
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                          type: string
                                        url:
                                          description: An http or https URL without
                                            a user name or password.
                                          maxLength: 2048
                                          pattern: ^https?://[^/?#@\s]+([/?][^\s]*)?$
                                          type: string
                                      type: object
                                  required:
                                  - query
                                  - server
                                  type: object
                              required:
                              - name
                              type: object
                            maxItems: 10
                            type: array
                          maxUnhealthyNodes:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              How many new nodes may be unhealthy or fail to join, as a count or a percentage of the new
                              nodes, rounded down. One more fails the rollout.
                            maxLength: 6
                            pattern: ^([0-9]{1,6}|(100|[0-9]{1,2})%)$
                            x-kubernetes-int-or-string: true
                          podReadyTimeout:
                            description: |-
                              How long a pod on a new node, or one that Tenon has moved, may stay unready without crashing
                              before it counts as failed. The time that its own probes declare is added.
                            maxLength: 21
                            pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                            type: string
                          toleration:
                            description: |-
                              How long a new node may be unhealthy, or a pod that Tenon has moved may crash, before it counts
                              as failed. The rollout waits meanwhile. Unset means the bake time, but at least 10s and at most 2m.
                            maxLength: 21
                            pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                            type: string
                        type: object
                      ignore:
                        description: Fields whose changes reach new nodes only.
                        items:
                          description: DriftField names a part of a pool's or class's
                            declaration that nodes can differ in.
                          enum:
                          - image
                          - subnets
                          - securityGroups
                          - capacityReservations
                          - placementGroup
                          - instanceProfile
                          - amiFamily
                          - userData
                          - kubelet
                          - blockDeviceMappings
                          - instanceStorePolicy
                          - metadataOptions
                          - detailedMonitoring
                          - associatePublicIPAddress
                          - ipPrefixCount
                          - context
                          - networkInterfaces
                          - connectionTracking
                          - cpuOptions
                          - launchTemplate
                          - cluster
                          - networking
                          - requirements
                          - taints
                          - startupTaints
                          - labels
                          - annotations
                          - tags
                          type: string
                        maxItems: 50
                        type: array
                      maxReplacedNodes:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          A rollout that would replace more nodes than this, as a count or a percentage of the pool's
                          nodes, waits for approval, and a plan that would cause it is an error. Unset means no such limit.
                        maxLength: 6
                        pattern: ^([0-9]{1,6}|(100|[0-9]{1,2})%)$
                        x-kubernetes-int-or-string: true
                      maxSurge:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          How many replacements may run beyond the pool's limits, as a count or a percentage of its
                          nodes, rounded up. With 0, a node is drained before its replacement is launched.
                        maxLength: 6
                        pattern: ^([0-9]{1,6}|(100|[0-9]{1,2})%)$
                        x-kubernetes-int-or-string: true
                      onFailure:
                        description: Rollback returns the nodes of a failed rollout
                          to the stable revision. Pause leaves them as they are.
                        enum:
                        - Rollback
                        - Pause
                        type: string
                      oneZoneAtATime:
                        description: Each wave takes nodes from one zone, and a zone
                          is finished before the next is begun.
                        type: boolean
                      pauseAfterWave:
                        description: The wave after which the rollout waits for `tenon
                          rollout promote` or promotedRevision.
                        format: int32
                        minimum: 1
                        type: integer
                      paused:
                        description: While true, no further node is released. Gates
                          and rollback stay active. The same as `tenon rollout pause`.
                        type: boolean
                      promotedRevision:
                        description: Lets the rollout to this revision go on past
                          pauseAfterWave. The same as `tenon rollout promote`.
                        maxLength: 253
                        type: string
                      rejectedRevision:
                        description: Takes back the rollout to this revision, for
                          as long as it is named here. The same as `tenon rollout
                          undo`.
                        maxLength: 253
                        type: string
                      restartAt:
                        description: |-
                          Once this time has passed, the nodes created until then are replaced in waves. It is written
                          as in 2027-01-31T02:00:00Z. The same as `tenon rollout restart`.
                        format: date-time
                        maxLength: 40
                        type: string
                      retryToken:
                        description: Any new value tries a failed rollout again. The
                          same as `tenon rollout retry`.
                        maxLength: 253
                        type: string
                      startDelay:
                        description: |-
                          How long a declaration must stay unchanged before its first wave, so that edits to a pool
                          and its class replace each node once.
                        maxLength: 21
                        pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                        type: string
                      steps:
                        description: |-
                          How many nodes are released in all by each wave, as counts or percentages of the drifted
                          nodes, such as 1, 10% and 50%. A last wave takes the rest. When set, firstWave and factor are not used.
                        items:
                          anyOf:
                          - type: integer
                          - type: string
                          maxLength: 6
                          pattern: ^([1-9][0-9]{0,5}|(100|[1-9][0-9]?)%)$
                          x-kubernetes-int-or-string: true
                        maxItems: 50
                        type: array
                      strategy:
                        description: |-
                          Waves releases drifted nodes in growing waves, each of which must pass the gates.
                          Immediate releases them all at once, with no gates and no rollback, so that only budgets
                          and windows set the pace. Manual reports drift, and goes on as Waves once it is approved.
                        enum:
                        - Waves
                        - Immediate
                        - Manual
                        type: string
                      webhook:
                        description: Receives a POST with a JSON body when a rollout
                          starts, fails and finishes.
                        properties:
                          secretName:
                            description: |-
                              A Secret in the namespace tenon-system that is labelled tenon.sh/credentials=true. Its key token is
                              sent as a bearer token, or its keys username and password as basic authentication. Its key url, if
                              present, is called in place of url, and its key ca.crt is trusted. Credentials go over plain HTTP
                              only to the Secret's own url.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          url:
                            description: An http or https URL without a user name
                              or password.
                            maxLength: 2048
                            pattern: ^https?://[^/?#@\s]+([/?][^\s]*)?$
                            type: string
                        type: object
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
                          labels:
                            additionalProperties:
                              description: LabelValue is the value of a Kubernetes
                                label.
                              maxLength: 63
                              pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                              type: string
                            description: Labels of each node. Edits reach running
                              nodes in place.
                            maxProperties: 100
                            type: object
                        type: object
                      spec:
                        description: What each node is launched from, and how long
                          it lives.
                        properties:
                          expireAfter:
                            description: The age at which a node is replaced, within
                              budgets and windows. At least 1m, or Never.
                            maxLength: 21
                            pattern: ^(([0-9]{1,6}(h|m|s)){1,3}|Never)$
                            type: string
                          expiryJitter:
                            description: Each node expires up to this much earlier,
                              so that nodes launched together do not expire together.
                            maxLength: 21
                            pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                            type: string
                          maxLifetime:
                            description: The age at which a node is drained whatever
                              budgets, windows and pauses say. At least 1m. Unset
                              means no such age.
                            maxLength: 21
                            pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                            type: string
                          nodeClassRef:
                            description: The EC2NodeClass that nodes are launched
                              from.
                            properties:
                              group:
                                description: The class's API group, which can only
                                  be tenon.sh.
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
                              A well-known label that is not named may take any value, but spot, arm64, burstable types, types under 2 GiB,
                              slices of a GPU and high-memory giants are bought only where a requirement or a pod names them with In.
                            items:
                              description: Requirement constrains one label of a node.
                              properties:
                                key:
                                  description: The label, such as karpenter.sh/capacity-type.
                                  maxLength: 316
                                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9]$
                                  type: string
                                minValues:
                                  description: The fewest distinct values of this
                                    label that the instance types of a launch must
                                    span.
                                  format: int32
                                  maximum: 50
                                  minimum: 1
                                  type: integer
                                operator:
                                  description: How the label is compared with the
                                    values.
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
                            maxItems: 100
                            type: array
                          startupTaints:
                            description: |-
                              Taints that each node starts with and that something else, such as a DaemonSet, removes.
                              Pods need not tolerate them to get a node.
                            items:
                              description: Taint keeps pods that do not tolerate it
                                off a node.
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
                          startupTimeout:
                            description: |-
                              How long after its launch a node may take to join the cluster and become usable.
                              A node that takes longer is terminated. At least 1m.
                            maxLength: 21
                            pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                            type: string
                          taints:
                            description: Taints of each node.
                            items:
                              description: Taint keeps pods that do not tolerate it
                                off a node.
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
                          terminationGracePeriod:
                            description: |-
                              How long a drain may take before the remaining pods are deleted, whatever their
                              disruption budgets and annotations say. Unset means that a drain waits.
                            maxLength: 21
                            pattern: ^([0-9]{1,6}(h|m|s)){1,3}$
                            type: string
                        type: object
                    type: object
                  weight:
                    description: Pools of higher weight are tried first. Unset ranks
                      below 1.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                type: object
              managementPolicies:
                default:
                - '*'
                description: |-
                  THIS IS A BETA FIELD. It is on by default but can be opted out
                  through a Crossplane feature flag.
                  ManagementPolicies specify the array of actions Crossplane is allowed to
                  take on the managed and external resources.
                  See the design doc for more information: https://github.com/crossplane/crossplane/blob/499895a25d1a1a0ba1604944ef98ac7a1a71f197/design/design-doc-observe-only-resources.md?plain=1#L223
                  and this one: https://github.com/crossplane/crossplane/blob/444267e84783136daa93568b364a5f01228cacbe/design/one-pager-ignore-changes.md
                items:
                  description: |-
                    A ManagementAction represents an action that the Crossplane controllers
                    can take on an external resource.
                  enum:
                  - Observe
                  - Create
                  - Update
                  - Delete
                  - LateInitialize
                  - '*'
                  type: string
                type: array
              providerConfigRef:
                default:
                  kind: ClusterProviderConfig
                  name: default
                description: |-
                  ProviderConfigReference specifies how the provider that will be used to
                  create, observe, update, and delete this managed resource should be
                  configured.
                properties:
                  kind:
                    description: Kind of the referenced object.
                    type: string
                  name:
                    description: Name of the referenced object.
                    type: string
                required:
                - kind
                - name
                type: object
              writeConnectionSecretToRef:
                description: |-
                  WriteConnectionSecretToReference specifies the namespace and name of a
                  Secret to which any connection details for this managed resource should
                  be written. Connection details frequently include the endpoint, username,
                  and password required to connect to the managed resource.
                properties:
                  name:
                    description: Name of the secret.
                    type: string
                required:
                - name
                type: object
            type: object
          status:
            description: ResourceStatus is what the provider observes.
            properties:
              atProvider:
                description: Observation is the state of the object in the target
                  cluster.
                properties:
                  costPerHour:
                    description: What a pool's nodes cost together, in dollars an
                      hour.
                    type: string
                  counts:
                    description: The nodes of a pool or class.
                    properties:
                      blocked:
                        description: Nodes that should go and are held back.
                        format: int32
                        type: integer
                      drifted:
                        description: Nodes that do not match it.
                        format: int32
                        type: integer
                      nodes:
                        description: All nodes, launching and draining ones included.
                        format: int32
                        type: integer
                      ready:
                        description: Nodes that are initialized and Ready.
                        format: int32
                        type: integer
                      upToDate:
                        description: Nodes that match the declaration.
                        format: int32
                        type: integer
                    type: object
                  nodeClass:
                    description: The name of a pool's class in the target cluster.
                    type: string
                  rollout:
                    description: How far a pool's rollout has got.
                    properties:
                      estimatedEnd:
                        description: When the rollout is expected to end.
                        format: date-time
                        type: string
                      nextStep:
                        description: What happens next, or what is waited for.
                        type: string
                      phase:
                        type: string
                      stableRevision:
                        description: The revision that a rollback returns to.
                        type: string
                      targetRevision:
                        description: The revision that the declaration resolves to.
                        type: string
                      wave:
                        description: The current wave, from 1.
                        format: int32
                        type: integer
                      waves:
                        description: How many waves are planned.
                        format: int32
                        type: integer
                    type: object
                  warnings:
                    description: What is valid in a pool or class and unlikely to
                      be meant.
                    items:
                      type: string
                    type: array
                type: object
              conditions:
                description: Conditions of the resource.
                items:
                  description: A Condition that may apply to a resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        LastTransitionTime is the last time this condition transitioned from one
                        status to another.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        A Message containing details about this condition's last transition from
                        one status to another, if any.
                      type: string
                    observedGeneration:
                      description: |-
                        ObservedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: A Reason for this condition's last transition from
                        one status to another.
                      type: string
                    status:
                      description: Status of this condition; is it currently True,
                        False, or Unknown?
                      type: string
                    type:
                      description: |-
                        Type of this condition. At most one of each condition type may apply to
                        a resource at any point in time.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt holds the value of the most recent
                  reconcile-requested-at annotation token that the controller has
                  processed. Users can compare this to the annotation to determine
                  whether a reconcile request has been handled.
                type: string
              observedGeneration:
                description: |-
                  ObservedGeneration is the latest metadata.generation
                  which resulted in either a ready state, or stalled due to error
                  it can not recover from without human intervention.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
