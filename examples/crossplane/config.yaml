# The provider signs in to the EKS cluster prod with its own identity, and runs its controller.
apiVersion: compute.m.tenon.sh/v1
kind: ClusterProviderConfig
metadata:
  name: default
spec:
  cluster:
    source: EKS
    name: prod
  aws:
    source: InjectedIdentity
    region: eu-west-1
  runController: true
