"""One dashboard for a waiting list, and one for the platform."""

from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import Dashboard

from deploy.grafana.panels import Panel, Rows, board, choice, graph, note, number
from slotwise.domain.reporting.measures import MEASURES as REPORTED
from slotwise.domain.shadow import LIMITS, MEASURES
from slotwise.runtime.telemetry.reports import HEADLINES

_JOB = 'job="$job"'
_LIST = f'{_JOB}, list="$list"'


def _series(name: str, *matchers: str) -> str:
    return f"slotwise_{name}{{{', '.join(filter(None, matchers))}}}"


def _level(metric: str, by: str = "", only: str = "") -> str:
    """A list's gauge. While the list moves between pods, both may report it for a moment."""
    return f"max by ({by}) ({_series(metric, _LIST, only)})"


def _daily(counter: str, by: str = "", only: str = "") -> str:
    series = _series(f"{counter}_total", _LIST, only)
    return f"sum by ({by}) (increase({series}[1d]))"


def _rate(counter: str, by: str = "") -> str:
    return f"sum by ({by}) (rate(slotwise_{counter}_total{{{_JOB}}}[$__rate_interval]))"


def _hourly(counter: str, by: str = "") -> str:
    return f"sum by ({by}) (increase(slotwise_{counter}_total{{{_JOB}}}[1h]))"


def _quantiles(histogram: str, only: str = "") -> dict[str, str]:
    series = _series(f"{histogram}_bucket", _JOB, only)
    buckets = f"sum by (le) (rate({series}[$__rate_interval]))"
    return {f"p{q}": f"histogram_quantile(0.{q}, {buckets})" for q in (50, 95, 99)}


def _reports() -> list[Panel]:
    def lines(title: str, unit: str, *names: str) -> Panel:
        measures = [REPORTED[name] for name in names]
        about = " ".join(f"{each.label}: {each.definition}" for each in measures)
        queries = {each.label: _level(HEADLINES[each.name]) for each in measures}
        return graph(title, about, queries, unit)

    return [
        lines("Theatre time", "percentunit", "time_used", "places_used", "late_finishes"),
        lines("Cancellations", "short", "hospital_cancellations", "on_the_day", "no_shows"),
        lines("Promises to patients", "percentunit", "guarantee_kept", "in_turn"),
        lines(
            "Notice and waits, days", "short", "median_notice", "median_wait", "median_wait_urgent"
        ),
        lines("What was recorded", "short", "operations", "assumed", "untimed", "awaiting"),
    ]


def _shadow() -> list[Panel]:
    made_at = _level("shadow_timestamp_seconds")
    return [
        number("Patients compared", "Those whom both decided on.", _level("shadow_cases")),
        number("Dates that differ", "The console names them.", _level("shadow_differing_cases")),
        number(
            "Age of the comparison",
            "A list that does not change is not compared again.",
            f"{_level('clock_timestamp_seconds')} - {made_at}",
            "s",
        ),
        number("Failing", "1 if the last attempt failed.", _level("shadow_failing"), alarm_at=1),
        note("What this cannot show", LIMITS),
        *(
            graph(
                measure.label + (", days" if name.endswith("_days") else ""),
                f"{measure.hint} Both planners start from the same copy of the list.".strip(),
                {"{{planner}} ({{role}})": _level(f"shadow_{name}", "role, planner")},
                "percentunit" if name.endswith("_ratio") else "short",
            )
            for name, measure in MEASURES.items()
        ),
    ]


def waiting_list() -> Dashboard:
    cases = _level("cases", "severity, status")
    undated = _level("cases", "status", 'severity="severe", status=~"waiting|review"')
    in_review = _level("cases", "severity", 'status="review"')
    now = [
        number("Open cases", "Waiting, offered, booked or in review.", f"sum({cases})"),
        number(
            "Severe without a date", "Neither booked nor offered.", f"sum({undated})", alarm_at=1
        ),
        number(
            "Past due",
            "Open cases whose due date is before today.",
            f"sum({_level('cases_past_due', 'severity')})",
            alarm_at=1,
        ),
        number("In review", "Planning waits for a person.", f"sum({in_review})", alarm_at=1),
        number("To approve", "Drafted moves.", _level("moves_awaiting_approval")),
        number(
            "Longest wait, days",
            "Since listing, of the open cases.",
            _level("max_days_since_listing"),
        ),
    ]
    paper = [
        graph(
            "KL divergence, bits",
            "How far the spread of load over days is from that of the targets. 0 is a match.",
            {"KL": _level("kl_divergence_bits")},
        ),
        graph(
            "Target violation (V_P)",
            "The mean over days of |load - target| / target. An empty day counts as 100%.",
            {"V_P": _level("target_violation_ratio")},
            "percentunit",
        ),
        graph(
            "Average wait (AWT), days",
            "From today to the booked or offered date.",
            {"{{severity}}": _level("average_wait_days", "severity")},
        ),
    ]
    waits = [
        graph("Cases", "Open cases.", {"{{status}}": f"sum by (status) ({cases})"}, stacked=True),
        graph(
            "Days since listing",
            "Of the open cases, with or without a date.",
            {
                "{{severity}}, mean": _level("mean_days_since_listing", "severity"),
                "{{severity}}, longest": _level("max_days_since_listing", "severity"),
            },
        ),
        graph(
            "Late cases",
            "Past due now, and with a date after their due date. A case can be both.",
            {
                "{{severity}}, past due": _level("cases_past_due", "severity"),
                "{{severity}}, placed late": _level("cases_placed_late", "severity"),
            },
        ),
    ]
    patients = [
        graph(
            "Answers in 24 hours",
            "How offers ended.",
            {"{{outcome}}": _daily("offers_closed", "outcome")},
            stacked=True,
        ),
        graph(
            "Disruptions in 24 hours",
            "Bookings moved to a later date, and bookings lost.",
            {"postponed": _daily("postponements"), "released": _daily("bookings_released")},
        ),
        graph(
            "Use of theatres",
            "Booked or offered, as a share of the limits of the horizon's blocks.",
            {"counted in {{unit}}": _level("theatre_use_ratio", "unit")},
            "percentunit",
        ),
    ]
    by_guard = _daily("offers", only='decided_by="guard"')
    by_mappo = _daily("offers", only='decided_by=~"agent|guard"')
    planning = [
        graph(
            "Offers in 24 hours",
            "By who chose the date.",
            {"{{decided_by}}": _daily("offers", "decided_by")},
            stacked=True,
        ),
        graph(
            "Chosen by the guard",
            "Its share of the mappo planner's offers in 24 hours.",
            {"share": f"{by_guard} / {by_mappo}"},
            "percentunit",
        ),
        graph(
            "The guard's shift, days",
            "How far it moved the agents' bids, as a mean over the mappo planner's offers.",
            {"days": f"{_daily('guard_shift_days')} / {by_mappo}"},
        ),
    ]
    rows: Rows = {
        "Now": now,
        "The schedule's quality": paper,
        "Waits": waits,
        "Patients and theatres": patients,
        "Results of the last 28 days": _reports(),
        "Planning": planning,
        "Shadow planner: proposals for the same patients, not results": _shadow(),
    }
    lists = choice("list", "List", f"slotwise_kl_divergence_bits{{{_JOB}}}")
    return board("slotwise-waiting-list", "Slotwise: waiting list", "24h", [lists], rows)


def platform() -> Dashboard:
    lag = f"max by (consumer, partition) (slotwise_consumer_lag_messages{{{_JOB}}})"
    clocks = f"slotwise_clock_timestamp_seconds{{{_JOB}}}"
    notices = f"max(slotwise_notices_waiting{{{_JOB}}})"
    now = [
        number("Lists", "Those that report.", f"count(max by (list) ({clocks}))"),
        number(
            "Not ready",
            "Processes that do not answer, or cannot work.",
            f"count(up{{{_JOB}}}) - sum(slotwise_ready{{{_JOB}}})",
            alarm_at=1,
        ),
        number(
            "Oldest tick",
            "Ticks pass through the gateway, Kafka, patient, consent and Redis.",
            f"time() - min({clocks})",
            "s",
            alarm_at=180,
        ),
        number("Lag", "Messages not yet handled.", f"sum({lag})", alarm_at=10_000),
        number("Dead letters", "In the last hour.", _hourly("dead_letters"), alarm_at=0.5),
        number("Notices waiting", "Not yet delivered to the hospital's systems.", notices),
    ]
    latency = [
        graph(
            "Event to applied",
            "From the gateway's taking an event until consent has applied it.",
            _quantiles("event_latency_seconds", 'stage="applied"'),
            "s",
        ),
        graph(
            "Event to offer",
            "From the oldest event that a plan answers until its offers are made.",
            _quantiles("event_latency_seconds", 'stage="planned"'),
            "s",
        ),
        graph("Replan", "The policy service's part of that.", _quantiles("replan_seconds"), "s"),
    ]
    traffic = [
        graph(
            "Events",
            "From outside, by their result.",
            {"{{status}}": _rate("events", "status")},
            "ops",
            stacked=True,
        ),
        graph(
            "Messages handled",
            "Ticks included.",
            {"{{consumer}}": _rate("messages_handled", "consumer")},
            "ops",
        ),
        graph(
            "Consumer lag",
            "Messages not yet handled.",
            {"{{consumer}}": f"sum by (consumer) ({lag})"},
        ),
    ]
    gateway = [
        graph(
            "Requests",
            "Probes and scrapes are left out.",
            {"{{status}}": _rate("http_requests", "status")},
            "reqps",
            stacked=True,
        ),
        graph(
            "Time to answer",
            "It includes the wait of callers who ask for results.",
            _quantiles("http_request_seconds"),
            "s",
        ),
        graph("Notices waiting", "Not yet delivered.", {"waiting": notices}),
    ]
    faults = [
        graph(
            "Dead letters in an hour",
            "`slotwise dead-letters list` shows them.",
            {"{{consumer}}": _hourly("dead_letters", "consumer")},
        ),
        graph(
            "Model text in an hour",
            "Where the model's text is rejected or its call fails, the rules' text is served.",
            {
                "passed": _hourly("llm_passed"),
                "rejected": _hourly("llm_rejected"),
                "call failed": _hourly("llm_failed"),
            },
        ),
        graph(
            "Rejected model text in an hour",
            "By what the check found.",
            {"{{fault}}": _hourly("llm_rejected", "fault")},
            stacked=True,
        ),
    ]
    cpu = f"rate(process_cpu_seconds_total{{{_JOB}}}[$__rate_interval])"
    processes = [
        graph(
            "Ready",
            "Processes.",
            {"{{component}}": f"sum by (component) (slotwise_ready{{{_JOB}}})"},
        ),
        graph(
            "CPU of the busiest process",
            "Near one core, a service needs more replicas.",
            {"{{component}}": f"max by (component) ({cpu})"},
            "percentunit",
        ),
        graph(
            "Memory of the largest process",
            "Resident.",
            {"{{component}}": f"max by (component) (process_resident_memory_bytes{{{_JOB}}})"},
            "bytes",
        ),
    ]
    rows: Rows = {
        "Now": now,
        "Latency": latency,
        "Traffic": traffic,
        "Gateway": gateway,
        "Faults": faults,
        "Processes": processes,
    }
    return board("slotwise-platform", "Slotwise: platform", "3h", [], rows)


def generate() -> dict[str, str]:
    """By file name, each dashboard's JSON."""
    encoder = JSONEncoder(indent=1, sort_keys=True)
    return {
        f"{each.uid}.json": encoder.encode(each) + "\n" for each in (waiting_list(), platform())
    }
