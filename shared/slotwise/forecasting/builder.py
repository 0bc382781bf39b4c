"""Puts cases, blocks and resources into the plain numbers of a model."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from slotwise.booking.visits import PAST_DAYS
from slotwise.domain.entry import Entry
from slotwise.domain.overlaps import doubled_minutes
from slotwise.domain.records import NOMINAL_MINUTES, ListedCase
from slotwise.domain.values import DAY, DAY_MINUTES, Need
from slotwise.forecasting import referrals
from slotwise.forecasting.model import (
    NEVER,
    Cases,
    Habits,
    Model,
    Owner,
    Referrals,
    Row,
    Session,
    Team,
)
from slotwise.forecasting.records import Records
from slotwise.forecasting.timetable import Dated, owner_of

K = TypeVar("K", bound=Hashable)

_WORKING_DAY_MINUTES = 480


class _Numbering(dict[K, int], Generic[K]):
    def __missing__(self, key: K) -> int:
        self[key] = len(self)
        return self[key]


def _takes(teams: Sequence[Owner], owners: Sequence[Owner]) -> NDArray[np.bool_]:
    """By team and owner, whether surgeon and specialty agree wherever both name one."""
    names = _Numbering[str | None]({None: 0})
    ours, theirs = (
        np.array([[names[name] for name in owner] for owner in each], int).reshape(-1, 2)
        for each in (teams, owners)
    )
    ours = ours[:, None]
    return np.asarray(((ours == theirs) | (ours == 0) | (theirs == 0)).all(axis=2))


class Builder:
    """Give it every case before asking for the model."""

    def __init__(
        self, records: Records, today: dt.date, days: int, blocks: Sequence[Dated]
    ) -> None:
        self._records, self._schedule = records, records.schedule
        self._settings, self._today, self._days = records.schedule.settings, today, days
        self._blocks = [each for each in blocks if not self._is_shut(each)]
        self._sessions = {
            block.block_id: number
            for number, (date, block) in enumerate(self._blocks)
            if date == block.date
        }
        self._owners = _Numbering[Owner]()
        self._needs = _Numbering[tuple[tuple[Need, ...], int]]({((), 0): 0})
        self._away = _Numbering[tuple[tuple[int, int], ...]]({(): 0})

    def _is_shut(self, dated: Dated) -> bool:
        return self._schedule.closures.bar(dated.block.surgeon, dated.block.room, dated.date)

    def day(self, date: dt.date) -> int:
        return (date - self._today).days

    def row(self, case: ListedCase) -> Row:
        needs = tuple(need for need in case.needs if not need.is_none)
        is_timed = any(not need.days for need in needs)
        return Row(
            joins=0,
            listed=self.day(case.listed),
            due=self.day(case.due),
            earliest=self.day(case.earliest) if case.earliest else -NEVER,
            urgency=case.urgency,
            short_notice=case.short_notice,
            minutes=case.minutes or 0,
            owner=self._owners[Owner(case.surgeon, case.specialty)],
            needs=self._needs[needs, (case.minutes or NOMINAL_MINUTES) * is_timed],
            away=self._away[tuple((self.day(a), self.day(b)) for a, b in case.unavailable)],
            held_up=not case.ready,
        )

    def open_case(self, entry: Entry) -> Row:
        row = self.row(entry.case)._replace(due=self.day(entry.due))
        if (place := entry.booked or entry.place) is None:
            return row._replace(held_up=row.held_up or entry.review is not None)
        return row._replace(
            placed=self.day(place.date),
            session=self._sessions.get(place.block_id, -1),
            agreed=entry.booking is not None,
        )

    def referral(self, kind: referrals.Kind) -> Row:
        """The case as it was when it was listed, and as if that were today."""
        row, (case, urgency) = self.row(kind.case), kind
        is_its_own = case.target_due is None and case.urgency == urgency
        due = row.due - row.listed if is_its_own else self._settings.target(urgency).days
        earliest = row.earliest - row.listed
        return row._replace(listed=0, due=due, earliest=earliest, urgency=urgency, away=0)

    def model(self, cases: Cases, coming: Referrals, usual: Habits) -> Model:
        settings, owners = self._settings, list(self._owners) or [Owner(None, None)]
        wanted = [need for needs, _ in self._needs for need in needs]
        resources = sorted({need.resource for need in wanted})
        span = 1 + self._days + max((need.offset + need.days for need in wanted), default=0)
        timed = {need.resource for need in wanted if not need.days}
        units = [self._working_minutes() if name in timed else 1 for name in resources]
        pools = [
            left * unit
            for name, unit in zip(resources, units, strict=True)
            for left in self._free(name, span)
        ]
        teams = _Numbering[Owner]()
        sessions = self._make_sessions(teams, owners, pools)
        # Cases that no block takes get a team with none, to which a remedy can add some.
        for number in np.flatnonzero(~_takes(list(teams), owners).any(axis=0)):
            teams[owners[number]] = len(teams)

        def takes(needs: Sequence[Need], minutes: int) -> list[tuple[int, int]]:
            """A need while the operation runs takes its minutes of the day, and a stay all."""
            return [
                (units[number] if need.days else min(minutes, units[number]), number * span + day)
                for need in needs
                for number in [resources.index(need.resource)]
                for day in range(need.offset, need.offset + (need.days or 1))
            ]

        return Model(
            today=self._today,
            days=self._days,
            cases=cases,
            referrals=coming,
            habits=usual,
            owners=owners,
            teams=self._make_teams(list(teams), sessions, cases),
            takes=_takes(list(teams), owners),
            sessions=sessions,
            pools=pools,
            resources=resources,
            span=span,
            units=units,
            needs=[takes(*each) for each in self._needs],
            away=list(self._away),
            turnover=settings.turnover_minutes,
            targets=[settings.target(urgency).days for urgency in (1, 1, 2, 3)],
            notices=[
                [max(1, settings.notice(urgency, is_keen)) for is_keen in (False, True)]
                for urgency in (1, 1, 2, 3)
            ],
            is_fifo=settings.planner == "fifo",
        )

    def _working_minutes(self) -> int:
        """On the median day, from the first block's start to the last one's end."""
        hours: dict[dt.date, list[int]] = defaultdict(list)
        for date, block in self._blocks:
            start = 60 * block.start.hour + block.start.minute if block.start else 540
            hours[date] += start, start + (block.minutes or _WORKING_DAY_MINUTES)
        days = [max(each) - min(each) for each in hours.values()] or [_WORKING_DAY_MINUTES]
        return min(int(np.median(days)), DAY_MINUTES)

    def _free(self, resource: str, span: int) -> list[int]:
        """Beyond its calendar, and in the past, it is as on the nearest date that is known."""
        schedule, calendar = self._schedule, self._schedule.resources.get(resource)
        if not calendar or not calendar.periods:
            return [0] * span
        dates = (max(schedule.today, self._today + day * DAY) for day in range(span))
        free = [calendar.capacity(min(date, calendar.periods[-1].last)) for date in dates]
        for stay in schedule.stays.values() if self._today == schedule.today else ():
            for need in (need for need in stay.case.needs if need.resource == resource):
                first = self.day(stay.date) + need.offset
                for day in range(max(0, first), min(span, first + need.days)):
                    free[day] -= 1
        return free

    def _make_sessions(
        self, teams: _Numbering[Owner], owners: Sequence[Owner], pools: list[int]
    ) -> list[Session]:
        """Adds to `teams`, and surgeons' days to `pools`."""
        schedule, turnover = self._schedule, self._settings.turnover_minutes
        blocks = {block.block_id: block for _, block in self._blocks}
        doubled = doubled_minutes(blocks.values(), self._settings.timezone)
        limits: dict[dt.date, dict[str | None, int]] = defaultdict(dict)
        for (surgeon, date), minutes in schedule.surgeon_minutes.items():
            limits[date][surgeon] = minutes or -1
        named = {owner.surgeon for owner in owners if owner.surgeon}
        by_date: dict[dt.date, dict[str | None, int]] = {}
        sessions = []
        for date, block in self._blocks:
            if date not in by_date:
                # Past days' limits are not kept, so those of five weeks later stand in.
                like = block.date + PAST_DAYS * DAY * (date < schedule.today)
                on_leave = (name for name in named if schedule.closures.bar(name, None, date))
                own = limits.get(date, limits[like]) | dict.fromkeys(on_leave, -1)
                by_date[date] = {name: len(pools) + n for n, name in enumerate(own)}
                pools += own.values()
            length = NEVER if block.minutes is None else block.minutes
            length -= doubled.get(block.block_id, 0)
            sessions.append(
                Session(
                    day=self.day(date),
                    team=teams[owner_of(block)],
                    minutes=min(length + turnover, NEVER),
                    places=NEVER if block.cases is None else block.cases,
                    longest=length,
                    surgeon_pools=by_date[date],
                    is_locked=schedule.today < date == block.date
                    and block.block_id in schedule.locked,
                )
            )
        return sessions

    def _make_teams(
        self, owners: Sequence[Owner], sessions: Sequence[Session], cases: Cases
    ) -> list[Team]:
        real = [session for session in sessions if session.longest and session.places]
        own: dict[int, list[Session]] = defaultdict(list)
        for session in real:
            own[session.team].append(session)
        minutes = _WORKING_DAY_MINUTES + self._settings.turnover_minutes
        by_minutes = Session(0, 0, minutes, NEVER, _WORKING_DAY_MINUTES)
        by_cases = Session(0, 0, NEVER, _WORKING_DAY_MINUTES // NOMINAL_MINUTES, NEVER)
        models = real or [by_minutes if cases["minutes"].any() else by_cases]
        dates = [self._today + day * DAY for day in range(self._days + 1)]
        working = sorted({dates[session.day].weekday() for session in real} or range(5))
        bar, teams = self._schedule.closures.bar, []
        for number, owner in enumerate(owners):
            sizes = Counter((s.minutes, s.places, s.longest) for s in own[number] or models)
            # The largest of the sizes that it often has, so that its long operations fit.
            often = max(sizes.values()) / 2
            usual = Session(0, number, *max(size for size, n in sizes.items() if n >= often))
            busy = Counter(dates[session.day].weekday() for session in own[number])
            # Teams begin on different weekdays, so that their extra blocks do not want one bed.
            turn = number % len(working)
            weekdays = sorted(working[turn:] + working[:turn], key=busy.__getitem__)
            closed = (n for n, date in enumerate(dates) if bar(owner.surgeon, None, date))
            teams.append(Team(owner, usual, weekdays, frozenset(closed)))
        return teams
