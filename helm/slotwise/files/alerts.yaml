# Compose loads this file as it is. The chart puts its own job label in place of "slotwise".
# tests/deploy/alerts.test.yaml fires and clears each alert.
groups:
  - name: slotwise-platform
    rules:
      - alert: SlotwiseServiceDown
        # `slotwise serve` is all five at once: give its target the label component="all".
        expr: |
          (
            absent(slotwise_ready{job="slotwise", component="gateway"})
            or absent(slotwise_ready{job="slotwise", component="patient"})
            or absent(slotwise_ready{job="slotwise", component="policy"})
            or absent(slotwise_ready{job="slotwise", component="consent"})
            or absent(slotwise_ready{job="slotwise", component="explanation"})
          ) unless on (job) slotwise_ready{job="slotwise", component="all"}
        for: 3m
        labels: {severity: critical, team: platform}
        annotations:
          summary: No {{ $labels.component }} process is answering.
          runbook_url: docs/monitoring.md#slotwiseservicedown

      - alert: SlotwiseNotReady
        expr: min by (job, component) (slotwise_ready{job="slotwise"}) == 0
        for: 5m
        labels: {severity: critical, team: platform}
        annotations:
          summary: A {{ $labels.component }} process is running but cannot work.
          runbook_url: docs/monitoring.md#slotwisenotready

      - alert: SlotwiseClockStalled
        # A list's time never goes back, so one that is ahead stands still too.
        expr: |
          max by (job) (abs(time() - slotwise_clock_timestamp_seconds{job="slotwise"})) > 180
        for: 2m
        labels: {severity: critical, team: platform}
        annotations:
          summary: Time has stopped on a list, so its events wait and its offers do not expire.
          runbook_url: docs/monitoring.md#slotwiseclockstalled

      - alert: SlotwisePlanningStalled
        expr: |
          count by (job) (
            max by (job, list) (slotwise_replan_pending{job="slotwise"}) == 1
            unless sum by (job, list) (increase(slotwise_drafts_total{job="slotwise"}[3m])) > 0
          )
        for: 5m
        labels: {severity: critical, team: platform}
        annotations:
          summary: A list has asked for a plan and gets none.
          runbook_url: docs/monitoring.md#slotwiseplanningstalled

      - alert: SlotwiseConsumerLag
        expr: sum by (job, consumer) (slotwise_consumer_lag_messages{job="slotwise"}) > 10000
        for: 10m
        labels: {severity: warning, team: platform}
        annotations:
          summary: The consumer {{ $labels.consumer }} is more than 10,000 messages behind.
          runbook_url: docs/monitoring.md#slotwiseconsumerlag

      - alert: SlotwiseOpenTransaction
        # Over a few minutes, as a sender's time-out often ends it within one.
        expr: |
          max by (job, partition) (
            max_over_time(slotwise_open_transaction_seconds{job="slotwise"}[5m])
          ) > 10
        labels: {severity: critical, team: platform}
        annotations:
          summary: A sender's open transaction has held up all events in partition {{ $labels.partition }}.
          runbook_url: docs/monitoring.md#slotwiseopentransaction

      - alert: SlotwiseSlowPlans
        expr: |
          histogram_quantile(0.95, sum by (job, le) (
            rate(slotwise_event_latency_seconds_bucket{job="slotwise", stage="planned"}[10m])
          )) > 30
        for: 15m
        labels: {severity: warning, team: platform}
        annotations:
          summary: One plan in twenty comes more than 30 seconds after its event.
          runbook_url: docs/monitoring.md#slotwiseslowplans

      - alert: SlotwiseDeadLetters
        # The second part is for a series that began above zero, which `increase` does not see.
        expr: |
          count by (job, consumer) (
            increase(slotwise_dead_letters_total{job="slotwise"}[30m]) > 0
            or (
              slotwise_dead_letters_total{job="slotwise"} > 0
              unless last_over_time(slotwise_dead_letters_total{job="slotwise"}[1h] offset 30m)
            )
          )
        labels: {severity: critical, team: platform}
        annotations:
          summary: The consumer {{ $labels.consumer }} set a message aside, which may be a patient's.
          runbook_url: docs/monitoring.md#slotwisedeadletters

      - alert: SlotwiseGatewayErrors
        expr: |
          sum by (job) (rate(slotwise_http_requests_total{job="slotwise", status="5xx"}[5m]))
          / sum by (job) (rate(slotwise_http_requests_total{job="slotwise"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning, team: platform}
        annotations:
          summary: More than one request in twenty fails.
          runbook_url: docs/monitoring.md#slotwisegatewayerrors

      - alert: SlotwiseNoticesFailing
        expr: max by (job, list) (slotwise_notices_failing{job="slotwise"}) > 0
        for: 15m
        labels: {severity: critical, team: platform}
        annotations:
          summary: Notices of {{ $labels.list }} are not getting through, so patients are not told.
          runbook_url: docs/monitoring.md#slotwisenoticesfailing

      - alert: SlotwiseModelTextRejected
        expr: |
          sum by (job) (increase(slotwise_llm_rejected_total{job="slotwise"}[1h])) > 10
          and sum by (job) (increase(slotwise_llm_rejected_total{job="slotwise"}[1h]))
          > sum by (job) (increase(slotwise_llm_passed_total{job="slotwise"}[1h]))
        for: 15m
        labels: {severity: info, team: platform}
        annotations:
          summary: Most of the language model's texts fail the check.
          runbook_url: docs/monitoring.md#slotwisemodeltextrejected

  - name: slotwise-waiting-list
    rules:
      - alert: SlotwiseSevereCasesPastDue
        # Over a few minutes, so that a list's move to another pod does not clear the alert.
        expr: |
          max by (job, list) (
            max_over_time(slotwise_cases_past_due{job="slotwise", severity="severe"}[5m])
          ) > 0
        for: 1h
        labels: {severity: warning, team: bookings}
        annotations:
          summary: Severe cases on {{ $labels.list }} are past their due date.
          runbook_url: docs/monitoring.md#slotwiseseverecasespastdue

      - alert: SlotwiseSevereCasesWithoutDate
        expr: |
          max by (job, list) (max_over_time(
            slotwise_cases{job="slotwise", severity="severe", status=~"waiting|review"}[5m]
          )) > 0
        for: 4h
        labels: {severity: warning, team: bookings}
        annotations:
          summary: Severe cases on {{ $labels.list }} have neither a booking nor an offer.
          runbook_url: docs/monitoring.md#slotwiseseverecaseswithoutdate

      - alert: SlotwiseOffersRefused
        expr: |
          sum by (job, list) (
            increase(slotwise_offers_closed_total{job="slotwise", outcome=~"declined|expired"}[1d])
          ) > 20
          and sum by (job, list) (
            increase(slotwise_offers_closed_total{job="slotwise", outcome=~"declined|expired"}[1d])
          ) > sum by (job, list) (
            increase(slotwise_offers_closed_total{job="slotwise", outcome="accepted"}[1d])
          )
        for: 1h
        labels: {severity: warning, team: bookings}
        annotations:
          summary: Most offers on {{ $labels.list }} are declined or expire.
          runbook_url: docs/monitoring.md#slotwiseoffersrefused

      - alert: SlotwiseGuardOverrules
        expr: |
          sum by (job, list) (increase(slotwise_offers_total{job="slotwise", decided_by="guard"}[1d])) > 20
          and sum by (job, list) (increase(slotwise_offers_total{job="slotwise", decided_by="guard"}[1d]))
          > sum by (job, list) (increase(slotwise_offers_total{job="slotwise", decided_by="agent"}[1d]))
        for: 1h
        labels: {severity: info, team: bookings}
        annotations:
          summary: The guard, not the agents, chooses most dates on {{ $labels.list }}.
          runbook_url: docs/monitoring.md#slotwiseguardoverrules
