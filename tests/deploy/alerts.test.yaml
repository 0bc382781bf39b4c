# `promtool test rules` on this file. Each alert is quiet, then fires, then clears.
rule_files: [../../helm/slotwise/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a service with no process
    interval: 1m
    input_series:
      - series: slotwise_ready{job="slotwise", component="gateway"}
        values: 1x30
      - series: slotwise_ready{job="slotwise", component="patient"}
        values: 1x30
      - series: slotwise_ready{job="slotwise", component="consent"}
        values: 1x30
      - series: slotwise_ready{job="slotwise", component="explanation"}
        values: 1x30
      - series: slotwise_ready{job="slotwise", component="policy"}
        values: 1x4 stale _x9 1x10
    alert_rule_test:
      - {alertname: SlotwiseServiceDown, eval_time: 6m, exp_alerts: []}
      - alertname: SlotwiseServiceDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: slotwise, component: policy, severity: critical, team: platform}
            exp_annotations:
              summary: No policy process is answering.
              runbook_url: docs/monitoring.md#slotwiseservicedown
      - {alertname: SlotwiseServiceDown, eval_time: 16m, exp_alerts: []}

  - name: one process that is all five services
    interval: 1m
    input_series:
      - series: slotwise_ready{job="slotwise", component="all"}
        values: 1x30
    alert_rule_test:
      - {alertname: SlotwiseServiceDown, eval_time: 10m, exp_alerts: []}

  - name: one of two processes cannot reach Redis
    interval: 1m
    input_series:
      - series: slotwise_ready{job="slotwise", component="consent", instance="a"}
        values: 1x30
      - series: slotwise_ready{job="slotwise", component="consent", instance="b"}
        values: 1x4 0x9 1x10
    alert_rule_test:
      - {alertname: SlotwiseNotReady, eval_time: 8m, exp_alerts: []}
      - alertname: SlotwiseNotReady
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: slotwise, component: consent, severity: critical, team: platform}
            exp_annotations:
              summary: A consent process is running but cannot work.
              runbook_url: docs/monitoring.md#slotwisenotready
      - {alertname: SlotwiseNotReady, eval_time: 16m, exp_alerts: []}

  - name: one list's ticks stop
    interval: 1m
    input_series:
      - series: slotwise_clock_timestamp_seconds{job="slotwise", list="eyes"}
        values: 0+60x30
      - series: slotwise_clock_timestamp_seconds{job="slotwise", list="hips"}
        values: 0+60x4 240x9 900+60x10
    alert_rule_test:
      - {alertname: SlotwiseClockStalled, eval_time: 7m, exp_alerts: []}
      - alertname: SlotwiseClockStalled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: slotwise, severity: critical, team: platform}
            exp_annotations:
              summary: Time has stopped on a list, so its events wait and its offers do not expire.
              runbook_url: docs/monitoring.md#slotwiseclockstalled
      - {alertname: SlotwiseClockStalled, eval_time: 16m, exp_alerts: []}

  - name: a list was created with a time that has yet to come
    interval: 1m
    input_series:
      - series: slotwise_clock_timestamp_seconds{job="slotwise", list="hips"}
        values: 900x15 960+60x10
    alert_rule_test:
      - alertname: SlotwiseClockStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: slotwise, severity: critical, team: platform}
            exp_annotations:
              summary: Time has stopped on a list, so its events wait and its offers do not expire.
              runbook_url: docs/monitoring.md#slotwiseclockstalled
      - {alertname: SlotwiseClockStalled, eval_time: 16m, exp_alerts: []}

  - name: a request goes unanswered, beside a list that is always being planned
    interval: 1m
    input_series:
      - series: slotwise_replan_pending{job="slotwise", list="eyes"}
        values: 1x30
      - series: slotwise_drafts_total{job="slotwise", list="eyes"}
        values: 0+5x30
      - series: slotwise_replan_pending{job="slotwise", list="hips"}
        values: 0x9 1x9 0x10
      - series: slotwise_drafts_total{job="slotwise", list="hips"}
        values: 3x19 4x10
    alert_rule_test:
      - {alertname: SlotwisePlanningStalled, eval_time: 9m, exp_alerts: []}
      - {alertname: SlotwisePlanningStalled, eval_time: 13m, exp_alerts: []}
      - alertname: SlotwisePlanningStalled
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: slotwise, severity: critical, team: platform}
            exp_annotations:
              summary: A list has asked for a plan and gets none.
              runbook_url: docs/monitoring.md#slotwiseplanningstalled
      - {alertname: SlotwisePlanningStalled, eval_time: 21m, exp_alerts: []}

  - name: lag adds up over partitions
    interval: 1m
    input_series:
      - series: slotwise_consumer_lag_messages{job="slotwise", consumer="policy", partition="0"}
        values: 0x4 6000x14 0x10
      - series: slotwise_consumer_lag_messages{job="slotwise", consumer="policy", partition="1"}
        values: 0x4 6000x14 0x10
    alert_rule_test:
      - {alertname: SlotwiseConsumerLag, eval_time: 12m, exp_alerts: []}
      - alertname: SlotwiseConsumerLag
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: slotwise, consumer: policy, severity: warning, team: platform}
            exp_annotations:
              summary: The consumer policy is more than 10,000 messages behind.
              runbook_url: docs/monitoring.md#slotwiseconsumerlag
      - {alertname: SlotwiseConsumerLag, eval_time: 21m, exp_alerts: []}

  - name: a short transaction, and then one that lasts until its time-out
    interval: 1m
    input_series:
      - series: slotwise_open_transaction_seconds{job="slotwise", partition="3"}
        values: 0 2 0 0 45 0x10
    alert_rule_test:
      - {alertname: SlotwiseOpenTransaction, eval_time: 3m, exp_alerts: []}
      - alertname: SlotwiseOpenTransaction
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: slotwise, partition: "3", severity: critical, team: platform}
            exp_annotations:
              summary: A sender's open transaction has held up all events in partition 3.
              runbook_url: docs/monitoring.md#slotwiseopentransaction
      - {alertname: SlotwiseOpenTransaction, eval_time: 11m, exp_alerts: []}

  - name: plans are quick, slow and quick again
    interval: 1m
    input_series:
      - series: slotwise_event_latency_seconds_bucket{job="slotwise", stage="planned", le="30"}
        values: 0+10x10 100x29 110+10x20
      - series: slotwise_event_latency_seconds_bucket{job="slotwise", stage="planned", le="60"}
        values: 0+10x61
      - series: slotwise_event_latency_seconds_bucket{job="slotwise", stage="planned", le="+Inf"}
        values: 0+10x61
    alert_rule_test:
      - {alertname: SlotwiseSlowPlans, eval_time: 10m, exp_alerts: []}
      - {alertname: SlotwiseSlowPlans, eval_time: 20m, exp_alerts: []}
      - alertname: SlotwiseSlowPlans
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: slotwise, severity: warning, team: platform}
            exp_annotations:
              summary: One plan in twenty comes more than 30 seconds after its event.
              runbook_url: docs/monitoring.md#slotwiseslowplans
      - {alertname: SlotwiseSlowPlans, eval_time: 55m, exp_alerts: []}

  - name: a dead letter
    interval: 1m
    input_series:
      - series: slotwise_dead_letters_total{job="slotwise", consumer="consent"}
        values: 0x40 1x60
    alert_rule_test:
      - {alertname: SlotwiseDeadLetters, eval_time: 39m, exp_alerts: []}
      - alertname: SlotwiseDeadLetters
        eval_time: 42m
        exp_alerts:
          - exp_labels: {job: slotwise, consumer: consent, severity: critical, team: platform}
            exp_annotations:
              summary: The consumer consent set a message aside, which may be a patient's.
              runbook_url: docs/monitoring.md#slotwisedeadletters
      - {alertname: SlotwiseDeadLetters, eval_time: 75m, exp_alerts: []}

  - name: a dead letter before the first scrape
    interval: 1m
    input_series:
      - series: slotwise_dead_letters_total{job="slotwise", consumer="patient"}
        values: _x5 1x60
    alert_rule_test:
      - {alertname: SlotwiseDeadLetters, eval_time: 3m, exp_alerts: []}
      - alertname: SlotwiseDeadLetters
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: slotwise, consumer: patient, severity: critical, team: platform}
            exp_annotations:
              summary: The consumer patient set a message aside, which may be a patient's.
              runbook_url: docs/monitoring.md#slotwisedeadletters
      - {alertname: SlotwiseDeadLetters, eval_time: 40m, exp_alerts: []}

  - name: a tenth of the requests fail
    interval: 1m
    input_series:
      - series: slotwise_http_requests_total{job="slotwise", status="2xx"}
        values: 0+90x50
      - series: slotwise_http_requests_total{job="slotwise", status="5xx"}
        values: 0+1x10 20+10x19 210x19
    alert_rule_test:
      - {alertname: SlotwiseGatewayErrors, eval_time: 10m, exp_alerts: []}
      - {alertname: SlotwiseGatewayErrors, eval_time: 18m, exp_alerts: []}
      - alertname: SlotwiseGatewayErrors
        eval_time: 28m
        exp_alerts:
          - exp_labels: {job: slotwise, severity: warning, team: platform}
            exp_annotations:
              summary: More than one request in twenty fails.
              runbook_url: docs/monitoring.md#slotwisegatewayerrors
      - {alertname: SlotwiseGatewayErrors, eval_time: 40m, exp_alerts: []}

  - name: a receiver is down
    interval: 1m
    input_series:
      - series: slotwise_notices_failing{job="slotwise", list="hips"}
        values: _x5 3x19 stale
    alert_rule_test:
      - {alertname: SlotwiseNoticesFailing, eval_time: 15m, exp_alerts: []}
      - alertname: SlotwiseNoticesFailing
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: slotwise, list: hips, severity: critical, team: platform}
            exp_annotations:
              summary: Notices of hips are not getting through, so patients are not told.
              runbook_url: docs/monitoring.md#slotwisenoticesfailing
      - {alertname: SlotwiseNoticesFailing, eval_time: 27m, exp_alerts: []}

  - name: the model goes wrong
    interval: 1m
    input_series:
      - series: slotwise_llm_passed_total{job="slotwise"}
        values: 0+1x150
      - series: slotwise_llm_rejected_total{job="slotwise", fault="date"}
        values: 0x10 5+5x39 200x100
    alert_rule_test:
      - {alertname: SlotwiseModelTextRejected, eval_time: 10m, exp_alerts: []}
      - {alertname: SlotwiseModelTextRejected, eval_time: 20m, exp_alerts: []}
      - alertname: SlotwiseModelTextRejected
        eval_time: 45m
        exp_alerts:
          - exp_labels: {job: slotwise, severity: info, team: platform}
            exp_annotations:
              summary: Most of the language model's texts fail the check.
              runbook_url: docs/monitoring.md#slotwisemodeltextrejected
      - {alertname: SlotwiseModelTextRejected, eval_time: 120m, exp_alerts: []}

  - name: a severe case is past due, and its list moves to another pod
    interval: 1m
    input_series:
      - series: slotwise_cases_past_due{job="slotwise", list="hips", severity="other"}
        values: 9x100
      - series: slotwise_cases_past_due{job="slotwise", list="hips", severity="severe", instance="a"}
        values: 0x9 1x29 stale
      - series: slotwise_cases_past_due{job="slotwise", list="hips", severity="severe", instance="b"}
        values: _x42 1x37 0x20
    alert_rule_test:
      - {alertname: SlotwiseSevereCasesPastDue, eval_time: 9m, exp_alerts: []}
      - {alertname: SlotwiseSevereCasesPastDue, eval_time: 65m, exp_alerts: []}
      - alertname: SlotwiseSevereCasesPastDue
        eval_time: 75m
        exp_alerts:
          - exp_labels: {job: slotwise, list: hips, severity: warning, team: bookings}
            exp_annotations:
              summary: Severe cases on hips are past their due date.
              runbook_url: docs/monitoring.md#slotwiseseverecasespastdue
      - {alertname: SlotwiseSevereCasesPastDue, eval_time: 90m, exp_alerts: []}

  - name: a severe case waits
    interval: 1m
    input_series:
      - series: slotwise_cases{job="slotwise", list="hips", severity="severe", status="booked"}
        values: 5x300
      - series: slotwise_cases{job="slotwise", list="hips", severity="severe", status="waiting"}
        values: 0x9 1x259 0x30
    alert_rule_test:
      - {alertname: SlotwiseSevereCasesWithoutDate, eval_time: 9m, exp_alerts: []}
      - {alertname: SlotwiseSevereCasesWithoutDate, eval_time: 245m, exp_alerts: []}
      - alertname: SlotwiseSevereCasesWithoutDate
        eval_time: 255m
        exp_alerts:
          - exp_labels: {job: slotwise, list: hips, severity: warning, team: bookings}
            exp_annotations:
              summary: Severe cases on hips have neither a booking nor an offer.
              runbook_url: docs/monitoring.md#slotwiseseverecaseswithoutdate
      - {alertname: SlotwiseSevereCasesWithoutDate, eval_time: 280m, exp_alerts: []}

  - name: offers expire, and are then accepted
    interval: 1m
    input_series:
      - series: slotwise_offers_closed_total{job="slotwise", list="hips", outcome="expired"}
        values: 0+1x200
      - series: slotwise_offers_closed_total{job="slotwise", list="hips", outcome="accepted"}
        values: 0x120 10+10x80
    alert_rule_test:
      - {alertname: SlotwiseOffersRefused, eval_time: 15m, exp_alerts: []}
      - {alertname: SlotwiseOffersRefused, eval_time: 70m, exp_alerts: []}
      - alertname: SlotwiseOffersRefused
        eval_time: 100m
        exp_alerts:
          - exp_labels: {job: slotwise, list: hips, severity: warning, team: bookings}
            exp_annotations:
              summary: Most offers on hips are declined or expire.
              runbook_url: docs/monitoring.md#slotwiseoffersrefused
      - {alertname: SlotwiseOffersRefused, eval_time: 150m, exp_alerts: []}

  - name: the guard chooses, and then the agents do
    interval: 1m
    input_series:
      - series: slotwise_offers_total{job="slotwise", list="hips", decided_by="guard"}
        values: 0+1x200
      - series: slotwise_offers_total{job="slotwise", list="hips", decided_by="agent"}
        values: 0x120 10+10x80
    alert_rule_test:
      - {alertname: SlotwiseGuardOverrules, eval_time: 15m, exp_alerts: []}
      - {alertname: SlotwiseGuardOverrules, eval_time: 70m, exp_alerts: []}
      - alertname: SlotwiseGuardOverrules
        eval_time: 100m
        exp_alerts:
          - exp_labels: {job: slotwise, list: hips, severity: info, team: bookings}
            exp_annotations:
              summary: The guard, not the agents, chooses most dates on hips.
              runbook_url: docs/monitoring.md#slotwiseguardoverrules
      - {alertname: SlotwiseGuardOverrules, eval_time: 150m, exp_alerts: []}
