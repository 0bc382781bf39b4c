"""What a back-test had to simulate, and what it could not judge."""

from collections.abc import Iterator

from slotwise.explaining.words import counted
from slotwise.lab.backtest import past as facts
from slotwise.lab.backtest.past import Past
from slotwise.lab.backtest.rerun import HORIZON_DAYS, Choices

_TURNOVERS = {
    "option": "as you said",
    "log": "which was the mean gap before Slotwise took over",
    "guess": "which is a guess, as the log does not show it (--turnover)",
}


def _share(count: int, past: Past) -> str:
    total = len(past.patients)
    return "any operation" if count == total else f"{count:,} of the {total:,} operations"


def simulated(past: Past, choices: Choices) -> Iterator[str]:
    if past.session_minutes:
        yield (
            f"Theatre time. Each room had {past.session_minutes} minutes on each day that it was"
            " used, as you said. Teams that shared a room share its time."
        )
    elif past.has_plans:
        yield (
            "Theatre time. A log does not say when sessions were meant to end. Each is as long as"
            " the hospital's booked list, plus the share by which that team's lists ran over before"
            " Slotwise took over. Sessions that are cut to the hospital's own lists favour the"
            " hospital: give the real length with --session-minutes."
        )
    else:
        yield (
            "Theatre time. The log has no planned lengths, so each session is as long as the"
            " hospital's own list took. That strongly favours the hospital: give the real length"
            " with --session-minutes."
        )
    if unlisted := sum(not each.has_listing for each in past.patients):
        (least, most), urgent = facts.SIMULATED_WAIT, facts.SIMULATED_URGENT_WAIT
        also = ", or {} to {} if urgent".format(*urgent)
        yield (
            f"Listing dates. The log has none for {_share(unlisted, past)}. Each was listed at"
            f" random, {least} to {most} days before the hospital did it"
            f"{also * any(each.has_urgency for each in past.patients)}."
        )
    yield (
        f"Patients' answers. They decline {choices.declines:.0%} of dates, and answer the next"
        f" morning. They are offered dates {facts.NOTICE_DAYS} to {HORIZON_DAYS} days ahead, or"
        f" from {facts.LEAST_NOTICE_DAYS} if urgent. Nobody gets worse or fails to come."
    )
    yield (
        "The day itself. An operation takes as long as it really did, whichever day it is on. On"
        f" both sides a list starts on time, with {past.turnover} minutes between operations,"
        f" {_TURNOVERS[past.turnover_from]}. Slotwise cancels a patient whose turn comes after the"
        " session's end."
    )


def unjudged(past: Past) -> Iterator[str]:
    patients = past.patients
    if not any(each.has_listing for each in patients):
        yield "Waits. Without listing dates, the log cannot show how long anybody waited."
    else:
        yield (
            "Waits, in full. Only patients with a listing date count, and one whom Slotwise had not"
            " treated counts until the day after the log ends. Those who were still waiting at the"
            " hospital are not in the log, so Slotwise's queue is too short, above all at the end."
            " Where the log has no due date, it is 30, 90 or 365 days after listing, by urgency."
        )
    if unknown := sum(not each.has_urgency for each in patients):
        yield f"Urgency. The log has none for {_share(unknown, past)}, so those count as routine."
    if not any(each.case.surgeon for each in patients):
        within = "of its specialty" if any(each.case.specialty for each in patients) else "at all"
        yield (
            f"Surgeons. The log names none, so a case could go in any session {within}. That"
            " favours Slotwise, while its estimates cannot tell a quick surgeon from a slow one."
        )
    if not past.shows_overruns:
        yield "The hospital's own overruns, as nothing says when its lists should have ended."
    yield (
        "Doing more. The log holds only those who were operated on, so Slotwise can never treat"
        " more than the hospital did. Nor does it show the hospital's own cancellations."
    )
    yield "Beds, equipment and staff. They may have limited the hospital, but not Slotwise."
    if past.emergencies:
        yield (
            f"Emergencies. {counted(past.emergencies, 'operation')} came less than"
            f" {facts.LEAST_NOTICE_DAYS} days after listing. They are left out on both sides."
        )
    if past.undated:
        yield f"Operations with no date. The log has {past.undated:,}, which are left out."
