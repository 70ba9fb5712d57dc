apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: unjam
  namespace: unjam-system
spec:
  groups:
  - name: unjam
    rules:
    # This fires for a target that fails and for one that is gone, but not while any replica answers.
    - alert: UnjamDown
      expr: absent(up{job="unjam-metrics"} == 1)
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: unjam is down, so no jam is found or repaired
        description: "To see why: kubectl -n unjam-system describe pods"

    # Only the leader has this gauge, with a series for each check of a valid policy.
    - alert: UnjamNotChecking
      expr: absent(unjam_check_blind) and on () up{job="unjam-metrics"} == 1
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: unjam runs no check, since no policy is valid or no replica leads
        description: "To see which: kubectl -n unjam-system get remediationpolicies,leases"

    - alert: UnjamCheckBlind
      expr: max by (check) (unjam_check_blind) == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.check }} cannot read all that it needs, and may miss a jam"
        description: "To see why: kubectl describe remediationpolicies"

    # The reason is summed away, so that a Jam which goes from one attempt to the next does not restart the wait.
    - alert: UnjamUpgradeBlocked
      expr: sum by (check) (unjam_open_jams{severity="Blocking", reason!="Held"}) > 0
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: "Something waits on a jam that {{ $labels.check }} has found"
        description: "To see what: kubectl get jams"

    - alert: UnjamRepairNeedsPerson
      expr: sum by (check, reason) (unjam_open_jams{reason=~"AwaitingApproval|Forbidden|GaveUp|Refused"}) > 0
      for: 1h
      labels: {severity: info}
      annotations:
        summary: "A repair for {{ $labels.check }} cannot go on without a person: {{ $labels.reason }}"
        description: "To see what to do: kubectl describe jams"

    - alert: UnjamRepairFailed
      expr: sum by (check) (increase(unjam_attempts_total{result="Failed"}[1h])) > 0
      labels: {severity: warning}
      annotations:
        summary: "A repair for {{ $labels.check }} has failed in the last hour"
        description: "To see why: kubectl describe jams"
