---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodeclaims.tenon.sh
spec:
  group: tenon.sh
  names:
    categories:
    - tenon
    kind: NodeClaim
    listKind: NodeClaimList
    plural: nodeclaims
    shortNames:
    - tclaim
    singular: nodeclaim
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodePool
      name: Pool
      type: string
    - jsonPath: .status.instance.type
      name: Type
      type: string
    - jsonPath: .status.instance.capacityType
      name: Capacity
      type: string
    - jsonPath: .status.instance.zone
      name: Zone
      type: string
    - jsonPath: .status.nodeName
      name: Node
      type: string
    - jsonPath: .status.conditions[?(@.type=="Initialized")].status
      name: Initialized
      type: string
    - jsonPath: .status.departure.reason
      name: Leaving
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.instance.id
      name: Instance
      priority: 1
      type: string
    - jsonPath: .spec.revision
      name: Revision
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          NodeClaim stands for one instance, from before its launch until it is gone. The controller
          writes it. Deleting it drains the node and terminates the instance.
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
            description: |-
              NodeClaimSpec says what to launch. Any of its instance types, in any of its zones and
              capacity types, holds its pods.
            properties:
              capacityTypes:
                description: The capacity types to choose from. Reserved is tried
                  first, then spot, then on-demand.
                items:
                  type: string
                maxItems: 3
                minItems: 1
                type: array
              instanceTypes:
                description: The instance types to choose from, cheapest first.
                items:
                  type: string
                maxItems: 100
                minItems: 1
                type: array
              labels:
                additionalProperties:
                  type: string
                description: The values chosen for labels that the pool leaves open,
                  other than type, zone and capacity type.
                type: object
              nodePool:
                description: The pool's name.
                type: string
              pods:
                description: The pods that the node is launched for, as namespace/name.
                items:
                  type: string
                type: array
              replaces:
                description: The claims whose nodes this one takes over from.
                items:
                  type: string
                type: array
              requests:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: What the planned pods and DaemonSets request together.
                type: object
              revision:
                description: The NodePoolRevision that the instance is launched from.
                type: string
              zones:
                description: The zones to choose from. The first is preferred, to
                  balance the pool.
                items:
                  type: string
                maxItems: 100
                minItems: 1
                type: array
            required:
            - capacityTypes
            - instanceTypes
            - nodePool
            - revision
            - zones
            type: object
            x-kubernetes-validations:
            - message: a claim cannot be changed; delete it to get another
              rule: self == oldSelf
          status:
            description: NodeClaimStatus is what has become of a claim.
            properties:
              abandoned:
                description: The last departure that was called off.
                properties:
                  cause:
                    description: Why the removal was called off, in CamelCase.
                    type: string
                  count:
                    description: How many of the node's departures have been called
                      off.
                    format: int32
                    type: integer
                  message:
                    description: Details, in human-readable form.
                    type: string
                  moves:
                    description: The moves that had not finished. The node stays while
                      their pods may have to return to it.
                    items:
                      description: Move records that a drain has removed Ready pods
                        of a workload. It ends when their successors are Ready.
                      properties:
                        lastPodAt:
                          description: When one of the workload's old pods was last
                            seen, to within a few minutes.
                          format: date-time
                          type: string
                        pods:
                          description: The UIDs of the pods that were last chosen
                            for eviction. They no longer count as Ready.
                          items:
                            description: |-
                              UID is a type that holds unique ID values, including UUIDs.  Because we
                              don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                              intent and helps make sure that UIDs and names do not get conflated.
                            type: string
                          type: array
                        ready:
                          description: How many Ready pods the workload had, and must
                            have again.
                          format: int32
                          type: integer
                        startedAt:
                          description: When the first pod was chosen. Pods created
                            since then count as successors.
                          format: date-time
                          type: string
                        workload:
                          description: Whose pods they are.
                          properties:
                            kind:
                              description: Such as Deployment or StatefulSet.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                      required:
                      - lastPodAt
                      - ready
                      - startedAt
                      - workload
                      type: object
                    type: array
                  reason:
                    description: Why the node was being removed.
                    type: string
                  retryAt:
                    description: The node is not chosen again before this time.
                    format: date-time
                    type: string
                required:
                - cause
                - count
                - message
                - reason
                - retryAt
                type: object
              appliedRevision:
                description: The revision last applied in place. Empty means the one
                  it was launched from.
                type: string
              blocker:
                description: What blocks the node's removal.
                properties:
                  message:
                    description: What blocks the node, and until when if that is known.
                    type: string
                  reason:
                    description: The kind of blocker, in CamelCase.
                    type: string
                required:
                - message
                - reason
                type: object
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
              departure:
                description: Why the node is being removed, and how far that has got.
                properties:
                  action:
                    description: Identifies a group of nodes that were chosen together.
                      One check decides whether they start to drain.
                    type: string
                  deadline:
                    description: When the instance is terminated, drained or not.
                    format: date-time
                    type: string
                  drainFirst:
                    description: The replacements are launched once this node is gone,
                      instead of before its drain.
                    type: boolean
                  drainStartedAt:
                    description: When the drain started.
                    format: date-time
                    type: string
                  drainedAt:
                    description: When the last pod had left.
                    format: date-time
                    type: string
                  evictionAttempts:
                    description: How many times in a row all evictions were refused.
                    format: int32
                    type: integer
                  lastAttemptAt:
                    description: When the last of those attempts was made.
                    format: date-time
                    type: string
                  message:
                    description: Details, in human-readable form.
                    type: string
                  moves:
                    description: |-
                      The workloads that have lost pods here and whose new pods are not Ready yet. The instance is kept until they
                      are.
                    items:
                      description: Move records that a drain has removed Ready pods
                        of a workload. It ends when their successors are Ready.
                      properties:
                        lastPodAt:
                          description: When one of the workload's old pods was last
                            seen, to within a few minutes.
                          format: date-time
                          type: string
                        pods:
                          description: The UIDs of the pods that were last chosen
                            for eviction. They no longer count as Ready.
                          items:
                            description: |-
                              UID is a type that holds unique ID values, including UUIDs.  Because we
                              don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                              intent and helps make sure that UIDs and names do not get conflated.
                            type: string
                          type: array
                        ready:
                          description: How many Ready pods the workload had, and must
                            have again.
                          format: int32
                          type: integer
                        startedAt:
                          description: When the first pod was chosen. Pods created
                            since then count as successors.
                          format: date-time
                          type: string
                        workload:
                          description: Whose pods they are.
                          properties:
                            kind:
                              description: Such as Deployment or StatefulSet.
                              type: string
                            name:
                              description: Its name.
                              type: string
                            namespace:
                              description: Its namespace.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                      required:
                      - lastPodAt
                      - ready
                      - startedAt
                      - workload
                      type: object
                    type: array
                  phase:
                    description: Replacing, Draining or Terminating. Empty means that
                      the drain is about to start.
                    type: string
                  reason:
                    description: DisruptionReason is why a node is removed.
                    type: string
                  replacements:
                    description: The claims that take over the node's pods.
                    items:
                      type: string
                    type: array
                  rollback:
                    description: The node's revision is being rolled back, so pods
                      that are not ready are deleted directly.
                    type: boolean
                  startedAt:
                    format: date-time
                    type: string
                  waiting:
                    description: What the phase is waiting for.
                    type: string
                required:
                - reason
                - startedAt
                type: object
              drift:
                description: How the node differs from its pool's declaration.
                items:
                  description: Difference is one way in which a node differs from
                    its pool's declaration.
                  properties:
                    action:
                      description: 'What it takes to remove the difference: None,
                        InPlace, InPlaceGated or Replace.'
                      type: string
                    field:
                      description: The field, such as image, tags[team] or kubelet.maxPods.
                      type: string
                    new:
                      description: The declared value.
                      type: string
                    old:
                      description: The node's value. User data is never shown.
                      type: string
                  required:
                  - action
                  - field
                  type: object
                type: array
              inPlace:
                description: In-place updates that are partial or unfinished.
                properties:
                  applying:
                    description: The revisions of updates that were begun and not
                      finished. Their keys may be on the node.
                    items:
                      type: string
                    type: array
                  kept:
                    additionalProperties:
                      type: string
                    description: The fields that were left out of an update, each
                      with the revision whose value it still has.
                    type: object
                type: object
              instance:
                description: The instance, once it is launched.
                properties:
                  allocatable:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: The estimate of its node's allocatable resources.
                    type: object
                  capacity:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: The estimate of its node's capacity, which stands
                      in until the node reports its own.
                    type: object
                  capacityType:
                    type: string
                  id:
                    type: string
                  imageID:
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: The well-known labels of its type and offering.
                    type: object
                  launchedAt:
                    format: date-time
                    type: string
                  pricePerHour:
                    description: Its price when launched, in dollars an hour.
                    type: string
                  reservationID:
                    description: The capacity reservation that it runs in.
                    type: string
                  subnetID:
                    type: string
                  type:
                    type: string
                  zone:
                    type: string
                required:
                - capacityType
                - id
                - imageID
                - launchedAt
                - subnetID
                - type
                - zone
                type: object
              lastPodLeftAt:
                description: When a pod other than a DaemonSet's last left the node.
                format: date-time
                type: string
              nodeName:
                description: The Node, once it has registered.
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .status.instance.id
    served: true
    storage: true
    subresources:
      status: {}
