# The fields by which a pool refers to its class's managed resource, in Crossplane's usual shape.
nodeClassRef:
  description: The EC2NodeClass managed resource whose external name fills template.spec.nodeClassRef.name.
  type: object
  required: [name]
  properties:
    name: {type: string}
    namespace: &namespace
      description: The default is the pool's own.
      type: string
    policy: &policy
      type: object
      properties:
        resolution:
          description: Required, the default, fails while there is no such class.
          type: string
          enum: [Required, Optional]
        resolve:
          description: IfNotPresent, the default, resolves once. Always follows later changes.
          type: string
          enum: [Always, IfNotPresent]
nodeClassSelector:
  description: Selects the EC2NodeClass managed resource that fills nodeClassRef.
  type: object
  properties:
    matchLabels:
      type: object
      additionalProperties: {type: string}
    matchControllerRef:
      description: Selects only a class that is part of the same composite resource.
      type: boolean
    namespace: *namespace
    policy: *policy
