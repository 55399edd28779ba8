apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata: {name: idle}
spec:
  labels: {team: a}
  limits:
    resources: {cpu: 100}
  kubeletConfiguration: {containerRuntime: containerd, podsPerCore: 4}
  providerRef: {name: default}
---
apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata: {name: inline}
spec:
  ttlSecondsUntilExpired: 2592000
  ttlSecondsAfterEmpty: 30
  taints: [{key: team, effect: NoSchedule}]
  requirements:
    - {key: beta.kubernetes.io/instance-type, operator: In, values: [m6g.large]}
    - {key: kubernetes.io/arch, operator: In, values: [arm64]}
  provider:
    kind: AWS
    launchTemplate: nodes
    subnetSelector: {aws-ids: "subnet-0a, subnet-0b"}
---
apiVersion: karpenter.k8s.aws/v1alpha1
kind: AWSNodeTemplate
metadata: {name: default}
spec:
  tags: {team: a}
  subnetSelector: {Name: "private-a,private-b", cluster: "*"}
  securityGroupSelector: {cluster: prod}
  amiSelector: {"aws::name": "nodes-*"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: karpenter-global-settings}
data:
  aws.clusterName: prod
  aws.defaultInstanceProfile: nodes
  aws.enableENILimitedPodDensity: "false"
  aws.interruptionQueueName: prod
  aws.tags: '{"team": "all", "env": "prod"}'
