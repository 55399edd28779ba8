groups:
  - name: tenon
    rules:
      - alert: TenonHasNoLeader
        expr: max by (cluster) (tenon_leader) == 0 or absent(tenon_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Tenon controller is acting, so pending pods get no nodes.
          description: Read the controller's log, and see who holds the Lease kube-system/tenon-controller.
      - alert: TenonReconcilerStuck
        expr: tenon_reconcile_stuck == 1
        labels: {severity: critical}
        annotations:
          summary: Tenon's {{ $labels.controller }} reconciler has hung, or has failed every pass, for 10 minutes.
          description: Read the leader's log, where the reconciler's lines have its name as "controller".
      - alert: TenonLaunchesWaiting
        expr: sum by (cluster, nodepool) (tenon_launch_waiting_claims) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Claims of pool {{ $labels.nodepool }} are waiting for their launch.
          description: The Launched condition of each says why. Run kubectl describe nodeclaims.tenon.sh.
      - alert: TenonPoolNotReady
        expr: tenon_nodepool_condition{condition="Ready"} == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Pool {{ $labels.nodepool }} cannot launch nodes.
          description: Its Ready condition says why. Run tenon status.
      - alert: TenonPoolStalled
        expr: tenon_nodepool_condition{condition="Stalled"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.nodepool }} needs a person, for instance after a failed rollout.
          description: Run tenon rollout status {{ $labels.nodepool }}.
      - alert: TenonPodsFitNoPool
        expr: tenon_unplaceable_pods > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pending pods fit no pool."
          description: Run tenon explain pod NAME for the constraint that fails.
      - alert: TenonNodesFailToStart
        expr: sum by (cluster, nodepool, reason) (increase(tenon_node_startup_failures_total[1h])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Instances of pool {{ $labels.nodepool }} keep failing to become nodes ({{ $labels.reason }}).
          description: Check the node role's access entry, the security groups, the image and the user data.
      - alert: TenonPoolNearLimit
        expr: tenon_nodepool_usage / (tenon_nodepool_limit > 0) > 0.9
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Pool {{ $labels.nodepool }} uses over 90% of its {{ $labels.resource }} limit.
          description: Raise spec.limits, unless the pool is meant to have a fixed size.
      - alert: TenonNodesBlocked
        expr: tenon_nodepool_nodes{state="blocked"} > 0
        for: 24h
        labels: {severity: info}
        annotations:
          summary: Pool {{ $labels.nodepool }} has had nodes that should go and cannot for a day.
          description: Run tenon explain node NAME for what holds each.
      - alert: TenonRepairsHalted
        expr: tenon_repairs_halted > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Tenon does not replace unhealthy nodes, because there are so many or they hold local volumes.
          description: The RepairHalted events say which. For many, look for a common cause, such as the network, the CNI or a zone.
      - alert: TenonCleanUpHalted
        expr: tenon_orphans_halted > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: So much of the fleet looks orphaned that Tenon has stopped cleaning up.
          description: Compare the cluster's NodeClaims with the account's instances.
      - alert: TenonAWSCallsFailing
        expr: >-
          sum by (cluster, action) (rate(tenon_aws_requests_total{code!="OK"}[15m]))
          / sum by (cluster, action) (rate(tenon_aws_requests_total[15m])) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Most calls of {{ $labels.action }} fail.
          description: The dashboard shows the error codes. Check the controller's IAM policy and the account's request limits.
