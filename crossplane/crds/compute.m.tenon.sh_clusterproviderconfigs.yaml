---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterproviderconfigs.compute.m.tenon.sh
spec:
  group: compute.m.tenon.sh
  names:
    categories:
    - crossplane
    - provider
    kind: ClusterProviderConfig
    listKind: ClusterProviderConfigList
    plural: clusterproviderconfigs
    singular: clusterproviderconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Controller")].status
      name: Controller
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: ClusterProviderConfig names a target cluster for the managed
          resources of every namespace.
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
            description: ConfigSpec says how to reach a target cluster and its AWS
              account.
            properties:
              aws:
                description: AWS names an account and region.
                properties:
                  assumeRoles:
                    description: Roles to assume in turn, each with the credentials
                      of the one before.
                    items:
                      description: AssumeRole is an IAM role to assume.
                      properties:
                        externalID:
                          type: string
                        roleARN:
                          pattern: '^arn:'
                          type: string
                      required:
                      - roleARN
                      type: object
                    type: array
                  region:
                    pattern: ^[a-z]+(-[a-z]+)+-[0-9]+$
                    type: string
                  secretRef:
                    description: A Secret with the keys AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
                      and, if needed, AWS_SESSION_TOKEN.
                    properties:
                      name:
                        minLength: 1
                        type: string
                      namespace:
                        description: Required in a ClusterProviderConfig. A ProviderConfig
                          reads its own namespace only.
                        type: string
                    required:
                    - name
                    type: object
                  source:
                    description: |-
                      Where AWS credentials come from. InjectedIdentity uses the provider's own, such as its pod identity, and is
                      allowed only in a ClusterProviderConfig. Secret uses secretRef.
                    enum:
                    - InjectedIdentity
                    - Secret
                    type: string
                required:
                - region
                - source
                type: object
                x-kubernetes-validations:
                - message: set secretRef if, and only if, source is Secret
                  rule: (self.source == 'Secret') == has(self.secretRef)
              cluster:
                description: Cluster names a target cluster.
                properties:
                  name:
                    description: The EKS cluster's name. The first controller to run
                      in a cluster needs it too.
                    minLength: 1
                    type: string
                  secretRef:
                    description: |-
                      A Secret that holds a kubeconfig. The kubeconfig must embed its credentials: it may not run commands or name
                      files.
                    properties:
                      key:
                        default: kubeconfig
                        type: string
                      name:
                        minLength: 1
                        type: string
                      namespace:
                        description: Required in a ClusterProviderConfig. A ProviderConfig
                          reads its own namespace only.
                        type: string
                    required:
                    - name
                    type: object
                  source:
                    description: |-
                      How to connect. InjectedIdentity uses the cluster that the provider runs in, and is allowed only in a
                      ClusterProviderConfig. Secret uses the kubeconfig in secretRef. EKS looks up name and signs in with the AWS
                      credentials.
                    enum:
                    - InjectedIdentity
                    - Secret
                    - EKS
                    type: string
                required:
                - source
                type: object
                x-kubernetes-validations:
                - message: set secretRef if, and only if, source is Secret
                  rule: (self.source == 'Secret') == has(self.secretRef)
                - message: set name to the EKS cluster's name
                  rule: self.source != 'EKS' || has(self.name)
              runController:
                description: Runs Tenon's controller for the cluster inside the provider,
                  for as long as this config exists.
                type: boolean
            required:
            - cluster
            type: object
            x-kubernetes-validations:
            - message: set aws, which the source EKS and runController need
              rule: has(self.aws) || (self.cluster.source != 'EKS' && !(has(self.runController)
                && self.runController))
          status:
            description: A ProviderConfigStatus defines the observed status of a ProviderConfig.
            properties:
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
              users:
                description: Users of this provider configuration.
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
