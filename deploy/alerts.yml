# Prometheus alert rules. They expect the workers to be scraped under the job name "paidan",
# and the sidecars under "paidan-sidecar".
groups:
  - name: paidan
    rules:
      - alert: PaidanNoWorker
        expr: absent(up{job="paidan"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is running. Messages wait in Kafka until its retention deletes them.

      - alert: PaidanWorkerRestarting
        expr: changes(process_start_time_seconds{job="paidan"}[30m]) > 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps exiting. The end of its log says why."

      - alert: PaidanStalled
        expr: >
          sum by (stream) (paidan_lag) > 0
          unless sum by (stream) (rate(paidan_messages_total[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Messages wait in {{ $labels.stream }} and none is being routed.

      - alert: PaidanMessagesExpired
        expr: max by (stream) (paidan_expired_offsets) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted unread messages of {{ $labels.stream }}. Ask the portal to send them again.

      - alert: PaidanFallingBehind
        expr: max by (stream) (paidan_oldest_waiting_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A message in {{ $labels.stream }} has waited over 15 minutes. Add workers.

      - alert: PaidanDeadLetters
        expr: sum by (stream, cause) (increase(paidan_dead_letters_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} has new dead letters ({{ $labels.cause }}). Fix the cause, then replay."

      - alert: PaidanMostlyReview
        expr: >
          sum by (stream) (increase(paidan_messages_total{outcome="review"}[1h]))
          / (sum by (stream) (increase(paidan_messages_total[1h])) > 100) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The model doubts over half of {{ $labels.stream }}. Its subjects may have changed.

      - alert: PaidanModelRefused
        expr: max by (stream) (paidan_model_refused) > 0
        labels: {severity: critical}
        annotations:
          summary: The current version of {{ $labels.stream }} cannot be served, so an earlier one is. The log says why.

  - name: paidan-sidecar
    rules:
      - alert: PaidanNotLearning
        expr: absent(time() - paidan_sidecar_last_success_seconds < 600)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No sidecar is reaching Kafka and Redis. Routing and corrections are not affected.

      - alert: PaidanDrift
        expr: max by (stream, measure) (paidan_drifted) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} has drifted in {{ $labels.measure }}. See paidan pool."

      - alert: PaidanUnknownLabels
        expr: max by (stream) (paidan_unknown_label_rows) > 0
        labels: {severity: warning}
        annotations:
          summary: Corrections to {{ $labels.stream }} name a label with no route. See paidan pool.

      - alert: PaidanRetrainingNeedsAPerson
        expr: max by (stream, outcome) (paidan_last_retraining{outcome=~"failed|manual|refused"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "The last retraining of {{ $labels.stream }} ended as {{ $labels.outcome }}. Its report says why."
