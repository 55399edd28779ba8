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
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonHasNoLeader.md
      - alert: TenonReconcilerStuck
        expr: tenon_reconcile_stuck == 1
        labels: {severity: critical}
        annotations:
          summary: Tenon's {{ $labels.controller }} reconciler has hung, or has failed every pass, for 10 minutes.
          description: Run `tenon status` for its error.
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonReconcilerStuck.md
      - alert: TenonLaunchesWaiting
        expr: sum by (cluster, nodepool) (tenon_launch_waiting_claims) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Claims of pool {{ $labels.nodepool }} are waiting for their launch.
          description: Run `tenon status` for what they wait for.
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonLaunchesWaiting.md
      - alert: TenonPoolNotReady
        expr: tenon_nodepool_condition{condition="Ready"} == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Pool {{ $labels.nodepool }} cannot launch nodes.
          description: Its Ready condition says why. Run `tenon status`.
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonPoolNotReady.md
      - alert: TenonPoolStalled
        expr: tenon_nodepool_condition{condition="Stalled"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pool {{ $labels.nodepool }} needs a person, for instance after a failed rollout.
          description: Run `tenon rollout status {{ $labels.nodepool }}`.
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonPoolStalled.md
      - alert: TenonPodsFitNoPool
        expr: tenon_unplaceable_pods > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pending pods fit no pool."
          description: Run `tenon explain pod` for the causes.
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonPodsFitNoPool.md
      - alert: TenonNodesFailToStart
        expr: sum by (cluster, nodepool, reason) (increase(tenon_node_startup_failures_total[1h])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Instances of pool {{ $labels.nodepool }} keep failing to become nodes ({{ $labels.reason }}).
          description: Check the node role's access entry, the security groups, the image and the user data.
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonNodesFailToStart.md
      - alert: TenonPoolNearLimit
        expr: tenon_nodepool_usage / (tenon_nodepool_limit > 0) > 0.9
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Pool {{ $labels.nodepool }} uses over 90% of its {{ $labels.resource }} limit.
          description: Raise spec.limits, unless the pool is meant to have a fixed size.
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonPoolNearLimit.md
      - alert: TenonNodesBlocked
        expr: tenon_nodepool_nodes{state="blocked"} > 0
        for: 24h
        labels: {severity: info}
        annotations:
          summary: Pool {{ $labels.nodepool }} has had nodes that should go and cannot for a day.
          description: Run `tenon status` for the nodes, and what holds them.
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonNodesBlocked.md
      - alert: TenonRepairsHalted
        expr: tenon_repairs_halted > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Tenon does not replace unhealthy nodes, because there are so many or they hold local volumes.
          description: Run `tenon status` for which. For many, look for a common cause, such as the network, the CNI or a zone.
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonRepairsHalted.md
      - alert: TenonCleanUpHalted
        expr: tenon_orphans_halted > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: So much of the fleet looks orphaned that Tenon has stopped cleaning up.
          description: Compare the cluster's NodeClaims with the account's instances.
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonCleanUpHalted.md
      - alert: TenonAWSCallsFailing
        expr: >-
          sum by (cluster, action) (rate(tenon_aws_requests_total{code!="OK"}[15m]))
          / sum by (cluster, action) (rate(tenon_aws_requests_total[15m])) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Most calls of {{ $labels.action }} fail.
          description: The dashboard shows the error codes. Check the controller's IAM policy and the account's request limits.
          runbook_url: https://github.com/tenon-sh/tenon/blob/main/docs/runbooks/TenonAWSCallsFailing.md
