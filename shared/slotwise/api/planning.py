"""Plans a waiting list once, with no services running and nobody asked."""

import datetime as dt
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from slotwise.api.results import Plan
from slotwise.domain.closures import Closure
from slotwise.domain.errors import InputError, Rejected, validating
from slotwise.domain.estimates import ASSUMED_SPREAD, PastCase, note_on_rough, too_little
from slotwise.domain.lengths import Lengths
from slotwise.domain.records import Block, Case, Procedure, Resource, SurgeonDay
from slotwise.domain.settings import (
    DEFAULT_PLANNER,
    MAX_HORIZON_DAYS,
    ListSettings,
    PlannerName,
    Priority,
)
from slotwise.formats.conflicts import describe_conflict
from slotwise.formats.tables.doubting import doubts_about
from slotwise.formats.tables.reader import WaitingList
from slotwise.planning.drafting import make_draft
from slotwise.planning.offline import build_schedule
from slotwise.planning.planner import Problem, create_planner


def make_list(
    cases: Iterable[Case],
    blocks: Iterable[Block],
    surgeon_days: Iterable[SurgeonDay] = (),
    *,
    resources: Iterable[Resource] = (),
    procedures: Iterable[Procedure] = (),
    closures: Iterable[Closure] = (),
) -> WaitingList:
    """A waiting list from a program's own records, in place of files."""
    made = WaitingList()
    made.records |= {"cases": [*cases], "blocks": [*blocks], "surgeons": [*surgeon_days]}
    made.records |= {"resources": [*resources], "procedures": [*procedures]}
    made.records["closures"] = [*closures]
    ids = [f"case {c.case_id}" for c in made.cases] + [f"block {b.block_id}" for b in made.blocks]
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise InputError(f"there is more than one {repeated[0]}")
    known = {record.resource for record in made.resources}
    needing = {f"case {case.case_id}": case.needs for case in made.cases}
    needing |= {f"procedure {each.procedure}": each.needs for each in made.procedures}
    for who, needs in needing.items():
        if unknown := [n.resource for n in needs if not n.is_none and n.resource not in known]:
            raise InputError(f"{who} needs {unknown[0]}, which is not among the resources")
    return made


def _learn(
    waiting_list: WaitingList, history: Sequence[PastCase] | None, notes: list[str]
) -> Lengths | None:
    if history is None:
        return None
    # Imported here, as SciPy is slow to load.
    from slotwise.planning.lengths.learning import learn

    lengths = learn(history, waiting_list.procedures)
    little = f"Cases keep their own minutes, as there is {too_little(len(history))}."
    notes.append(lengths.summary if lengths else little)
    return lengths


def plan(
    waiting_list: WaitingList,
    *,
    today: dt.date | None = None,
    planner: PlannerName = DEFAULT_PLANNER,
    priority: Priority = "urgency",
    timezone: str = "UTC",
    turnover_minutes: int = 0,
    min_notice_days: int = 1,
    notice_days: Mapping[int, int] | Mapping[str, int] | None = None,
    treat_in_turn: bool = True,
    seed: int = 0,
    history: Sequence[PastCase] | None = None,
    overrun_risk: float | None = None,
) -> Plan:
    """From the day after `today` to the last block. The same input and seed give the same plan.

    With a `history`, it plans with the lengths that it learns from that.
    """
    with validating():
        settings = ListSettings(
            planner=planner,
            priority=priority,
            timezone=timezone,
            turnover_minutes=turnover_minutes,
            min_notice_days=min_notice_days,
            notice_days={str(urgency): days for urgency, days in (notice_days or {}).items()},
            treat_in_turn=treat_in_turn,
            overrun_risk=overrun_risk,
        )
    cases, blocks, notes = waiting_list.cases, waiting_list.blocks, []
    today = today or settings.date_of(dt.datetime.now(dt.UTC))
    days = max(((block.date - today).days for block in blocks), default=0)
    if days > MAX_HORIZON_DAYS:
        notes.append(f"Blocks more than {MAX_HORIZON_DAYS} days after {today} are not used.")
    settings = settings.model_copy(update={"horizon_days": min(max(days, 1), MAX_HORIZON_DAYS)})
    if days > 0:
        try:
            settings.check_notice()
        except Rejected as error:
            raise InputError(f"{error}; the horizon ends with the last block") from None

    lengths = _learn(waiting_list, history, notes)
    if lengths:
        cases = [case.model_copy(update={"lengths": case.lengths or "learnt"}) for case in cases]
    elif overrun_risk:
        notes.append(f"With nothing learnt, lengths are assumed to vary by {ASSUMED_SPREAD:.0%}.")
    others = waiting_list.surgeon_days, waiting_list.resources, waiting_list.procedures
    schedule, refused = build_schedule(
        settings, today, cases, blocks, *others, waiting_list.closures, lengths
    )
    planned = [entry.case for entry in schedule.entries.values()]
    notes += note_on_rough({case.case_id: case.estimate for case in planned if case.estimate})
    conflicts = {case: describe_conflict(schedule, case, rule) for case, rule in refused.items()}
    for case_id, conflict in conflicts.items():
        row = waiting_list.rows.get(case_id)
        where = f"{waiting_list.tables['cases'].file}, row {row[0]}, " if row else ""
        notes.append(f"{where}case {case_id}: {conflict}")
    judged = replace(waiting_list, records=waiting_list.records | {"cases": planned})
    doubts = doubts_about(judged if lengths else waiting_list, today, overrun_risk=overrun_risk)
    notes += map(str, doubts)
    draft = make_draft(create_planner(planner), Problem(schedule, seed))
    return Plan(waiting_list, schedule, draft, conflicts, notes)
