---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ec2nodeclasses.tenon.sh
spec:
  group: tenon.sh
  names:
    categories:
    - tenon
    kind: EC2NodeClass
    listKind: EC2NodeClassList
    plural: ec2nodeclasses
    shortNames:
    - tnc
    singular: ec2nodeclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: 'EC2NodeClass declares how instances are launched: image, network,
          disks and identity.'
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
            description: EC2NodeClassSpec is what a user declares of a class.
            properties:
              tags:
                additionalProperties:
                  type: string
                description: Tags of instances, their volumes and their network interfaces.
                type: object
            type: object
          status:
            default:
              observedGeneration: 0
            description: EC2NodeClassStatus is what the controller observes of a class.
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
              resolved:
                description: What the class last resolved to. A failed or empty answer
                  from AWS leaves it as it was.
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
              upToDate:
                description: Nodes that match the declaration.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: use a name of at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
