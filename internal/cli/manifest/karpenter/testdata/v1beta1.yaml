apiVersion: karpenter.sh/v1beta1
kind: NodePool
metadata: {name: plain}
spec:
  disruption: {consolidationPolicy: WhenUnderutilized, consolidateAfter: Never, expireAfter: 168h}
  template:
    spec:
      nodeClassRef: {apiVersion: karpenter.k8s.aws/v1beta1, name: default}
      resources: {}
---
apiVersion: karpenter.sh/v1beta1
kind: NodePool
metadata: {name: dense}
spec:
  template:
    spec:
      nodeClassRef: {name: default}
      kubelet: {maxPods: 110}
---
apiVersion: karpenter.k8s.aws/v1beta1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: node
  amiFamily: Bottlerocket
  subnetSelectorTerms: [{tags: {cluster: prod}}]
  securityGroupSelectorTerms: [{tags: {cluster: prod}}]
---
apiVersion: karpenter.k8s.aws/v1beta1
kind: EC2NodeClass
metadata: {name: ubuntu}
spec:
  role: node
  amiFamily: Ubuntu
  amiSelectorTerms: [{id: ami-0a}]
  metadataOptions: {httpPutResponseHopLimit: 1}
  subnetSelectorTerms: [{tags: {cluster: prod}}]
  securityGroupSelectorTerms: [{tags: {cluster: prod}}]
