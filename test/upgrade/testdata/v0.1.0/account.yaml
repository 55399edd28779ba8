CA: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJyekNDQVZXZ0F3SUJBZ0lVUWpQYi9pZ0RBem9TWmIxcTZlam11cjdRd0Rnd0NnWUlLb1pJemowRUF3SXcKR0RFV01CUUdBMVVFQXhNTmRHVnViMjR0YzJGdVpHSnZlREFlRncweU5qRXlNalV4T0RNME5EQmFGdzB5TnpFeQpNalV4T1RNME5EQmFNQmd4RmpBVUJnTlZCQU1URFhSbGJtOXVMWE5oYm1SaWIzZ3dXVEFUQmdjcWhrak9QUUlCCkJnZ3Foa2pPUFFNQkJ3TkNBQVFMaHdlY3dCZDhTaDdrV2c4aUcvM3lHZ2xzbWc5MDRvQzI4QWpmWVZkdXVuTjYKRzhwMzBkRFRSQzh6Tm5DWkJwTUpvUTdpeHhaZDk0L2ZRUXVaQzB6aW8zMHdlekFPQmdOVkhROEJBZjhFQkFNQwpBb1F3SFFZRFZSMGxCQll3RkFZSUt3WUJCUVVIQXdFR0NDc0dBUVVGQndNQ01BOEdBMVVkRXdFQi93UUZNQU1CCkFmOHdIUVlEVlIwT0JCWUVGQlZ6bzF5c0gxZmJ4VmNrK2d4ejIzMCtJU2kvTUJvR0ExVWRFUVFUTUJHQ0NXeHYKWTJGc2FHOXpkSWNFZndBQUFUQUtCZ2dxaGtqT1BRUURBZ05JQURCRkFpQko4VWx5Qk8xVHZsZklGZFM1dXFoMApzTGJwOXlTOE1pYUk4ODJmS2ZWR2V3SWhBTXZ3blo4djVmU1Zjc2VwTlRlOFJHMU9rRUJiaHNvbTR4b3pVc1BTCnkrWEgKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
Identity:
  Account: "111122223333"
  Endpoint: https://127.0.0.1:39599
  Name: sandbox
  Region: us-east-1
  UID: e054c316-7953-4c56-a15c-07925ea429f5
Instances:
- ID: i-06bdff9bd076ea6d5
  Image: ami-052887074aeb93c5f
  Node: ip-10-0-0-5.ec2.internal
  Profile: tenon-stored-c16d33bbf0ec21f08987
  SecurityGroups:
  - sg-0efc30031794a2743
  Subnet: subnet-064aef123a2ccf0fe
  Tags:
    Name: sandbox/stored
    eks:eks-cluster-name: sandbox
    kubernetes.io/cluster/sandbox: owned
    team: storage
    tenon.sh/cluster: sandbox
    tenon.sh/cluster-endpoint: https://127.0.0.1:39599
    tenon.sh/cluster-uid: e054c316-7953-4c56-a15c-07925ea429f5
    tenon.sh/launch: fef9640b-4497-44d2-911d-fd420d423a08
    tenon.sh/nodeclass: stored
    tenon.sh/nodepool: stored
    tenon.sh/revision: stored-e142699417
  Type: m5.large
  UserData: "MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=\"tenon-de922fb18a33613cb654bdce\"\r\n\r\n--tenon-de922fb18a33613cb654bdce\r\nContent-Type:
    text/x-shellscript; charset=\"utf-8\"\r\n\r\n#!/bin/bash\necho ready\n\r\n--tenon-de922fb18a33613cb654bdce\r\nContent-Type:
    application/node.eks.aws\r\n\r\napiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n
    \ cluster:\n    apiServerEndpoint: https://127.0.0.1:39599\n    certificateAuthority:
    LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJyekNDQVZXZ0F3SUJBZ0lVUWpQYi9pZ0RBem9TWmIxcTZlam11cjdRd0Rnd0NnWUlLb1pJemowRUF3SXcKR0RFV01CUUdBMVVFQXhNTmRHVnViMjR0YzJGdVpHSnZlREFlRncweU5qRXlNalV4T0RNME5EQmFGdzB5TnpFeQpNalV4T1RNME5EQmFNQmd4RmpBVUJnTlZCQU1URFhSbGJtOXVMWE5oYm1SaWIzZ3dXVEFUQmdjcWhrak9QUUlCCkJnZ3Foa2pPUFFNQkJ3TkNBQVFMaHdlY3dCZDhTaDdrV2c4aUcvM3lHZ2xzbWc5MDRvQzI4QWpmWVZkdXVuTjYKRzhwMzBkRFRSQzh6Tm5DWkJwTUpvUTdpeHhaZDk0L2ZRUXVaQzB6aW8zMHdlekFPQmdOVkhROEJBZjhFQkFNQwpBb1F3SFFZRFZSMGxCQll3RkFZSUt3WUJCUVVIQXdFR0NDc0dBUVVGQndNQ01BOEdBMVVkRXdFQi93UUZNQU1CCkFmOHdIUVlEVlIwT0JCWUVGQlZ6bzF5c0gxZmJ4VmNrK2d4ejIzMCtJU2kvTUJvR0ExVWRFUVFUTUJHQ0NXeHYKWTJGc2FHOXpkSWNFZndBQUFUQUtCZ2dxaGtqT1BRUURBZ05JQURCRkFpQko4VWx5Qk8xVHZsZklGZFM1dXFoMApzTGJwOXlTOE1pYUk4ODJmS2ZWR2V3SWhBTXZ3blo4djVmU1Zjc2VwTlRlOFJHMU9rRUJiaHNvbTR4b3pVc1BTCnkrWEgKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=\n
    \   cidr: 10.100.0.0/16\n    name: sandbox\n  kubelet:\n    config:\n      maxPods:
    20\n      registerWithTaints:\n      - effect: NoSchedule\n        key: tenon.sh/unregistered\n
    \     - effect: NoSchedule\n        key: team\n        value: storage\n      systemReserved:\n
    \       cpu: 100m\n    flags:\n    - --node-labels=karpenter.sh/nodepool=stored,team=storage,tenon.sh/nodepool=stored\n\r\n--tenon-de922fb18a33613cb654bdce--\r\n"
- ID: i-06a4084a83146317d
  Image: ami-052887074aeb93c5f
  Node: ip-10-0-16-5.ec2.internal
  Profile: tenon-stored-c16d33bbf0ec21f08987
  SecurityGroups:
  - sg-0efc30031794a2743
  Subnet: subnet-02a692b464bab35fb
  Tags:
    Name: sandbox/stored
    eks:eks-cluster-name: sandbox
    kubernetes.io/cluster/sandbox: owned
    team: storage
    tenon.sh/cluster: sandbox
    tenon.sh/cluster-endpoint: https://127.0.0.1:39599
    tenon.sh/cluster-uid: e054c316-7953-4c56-a15c-07925ea429f5
    tenon.sh/launch: 3bd74b71-b857-4274-9d5e-07cbcbb4987d
    tenon.sh/nodeclass: stored
    tenon.sh/nodepool: stored
    tenon.sh/revision: stored-e142699417
  Type: m5.large
  UserData: "MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=\"tenon-de922fb18a33613cb654bdce\"\r\n\r\n--tenon-de922fb18a33613cb654bdce\r\nContent-Type:
    text/x-shellscript; charset=\"utf-8\"\r\n\r\n#!/bin/bash\necho ready\n\r\n--tenon-de922fb18a33613cb654bdce\r\nContent-Type:
    application/node.eks.aws\r\n\r\napiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n
    \ cluster:\n    apiServerEndpoint: https://127.0.0.1:39599\n    certificateAuthority:
    LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJyekNDQVZXZ0F3SUJBZ0lVUWpQYi9pZ0RBem9TWmIxcTZlam11cjdRd0Rnd0NnWUlLb1pJemowRUF3SXcKR0RFV01CUUdBMVVFQXhNTmRHVnViMjR0YzJGdVpHSnZlREFlRncweU5qRXlNalV4T0RNME5EQmFGdzB5TnpFeQpNalV4T1RNME5EQmFNQmd4RmpBVUJnTlZCQU1URFhSbGJtOXVMWE5oYm1SaWIzZ3dXVEFUQmdjcWhrak9QUUlCCkJnZ3Foa2pPUFFNQkJ3TkNBQVFMaHdlY3dCZDhTaDdrV2c4aUcvM3lHZ2xzbWc5MDRvQzI4QWpmWVZkdXVuTjYKRzhwMzBkRFRSQzh6Tm5DWkJwTUpvUTdpeHhaZDk0L2ZRUXVaQzB6aW8zMHdlekFPQmdOVkhROEJBZjhFQkFNQwpBb1F3SFFZRFZSMGxCQll3RkFZSUt3WUJCUVVIQXdFR0NDc0dBUVVGQndNQ01BOEdBMVVkRXdFQi93UUZNQU1CCkFmOHdIUVlEVlIwT0JCWUVGQlZ6bzF5c0gxZmJ4VmNrK2d4ejIzMCtJU2kvTUJvR0ExVWRFUVFUTUJHQ0NXeHYKWTJGc2FHOXpkSWNFZndBQUFUQUtCZ2dxaGtqT1BRUURBZ05JQURCRkFpQko4VWx5Qk8xVHZsZklGZFM1dXFoMApzTGJwOXlTOE1pYUk4ODJmS2ZWR2V3SWhBTXZ3blo4djVmU1Zjc2VwTlRlOFJHMU9rRUJiaHNvbTR4b3pVc1BTCnkrWEgKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=\n
    \   cidr: 10.100.0.0/16\n    name: sandbox\n  kubelet:\n    config:\n      maxPods:
    20\n      registerWithTaints:\n      - effect: NoSchedule\n        key: tenon.sh/unregistered\n
    \     - effect: NoSchedule\n        key: team\n        value: storage\n      systemReserved:\n
    \       cpu: 100m\n    flags:\n    - --node-labels=karpenter.sh/nodepool=stored,team=storage,tenon.sh/nodepool=stored\n\r\n--tenon-de922fb18a33613cb654bdce--\r\n"
