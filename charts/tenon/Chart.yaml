apiVersion: v2
name: tenon
description: Runs Tenon's controller in the EKS cluster whose nodes it manages
type: application
# make dist sets both versions to the release's.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.34.0-0"
home: https://github.com/tenon-sh/tenon
keywords: [eks, autoscaling, nodes]
