"""Books in turn: urgency and time waited decide the order, and length only who fills a gap."""

from collections import Counter
from dataclasses import dataclass

from slotwise.domain.vocabulary import Rule
from slotwise.planning.lookahead import gaps, restraint
from slotwise.planning.lookahead.deadlines import meet_due_dates
from slotwise.planning.lookahead.diary import ALL, Diary
from slotwise.planning.lookahead.evidence import past_days
from slotwise.planning.lookahead.making_way import MakingWay
from slotwise.planning.lookahead.packing import Queue
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.reserves import Reserves
from slotwise.planning.lookahead.teams import Team, Teams
from slotwise.planning.lookahead.tuning import Tuning
from slotwise.planning.lookahead.turns import BY_RANK, Claimant, Claimants
from slotwise.planning.planner import Plan, Problem
from slotwise.planning.sketch import Sketch


class InTurn:
    """Serves for as long as its prices hold, and plans only the teams that a change reaches."""

    def __init__(self, prices: Prices, tuning: Tuning) -> None:
        self._prices, self._tuning, self._schedule = prices, tuning, prices.schedule
        self._teams, self._claimants = Teams(prices.room), Claimants(prices.schedule)
        self._learnt_from = past_days(self._schedule)
        self._reserves = Reserves(prices.room, self._teams, tuning)
        self._held: dict[str, int] | None = None
        self._unopened: set[str] = set()

    def plan(self, problem: Problem) -> Plan:
        teams = self._teams
        touched = teams.update(problem.changed or ())
        # A case listed with an earlier date adds to an earlier day's history.
        if (past := past_days(self._schedule)) != self._learnt_from:
            self._learnt_from, self._held = past, None
            self._reserves = Reserves(self._prices.room, teams, self._tuning)
        if self._held is None or problem.reach is None:
            self._held, touched = {}, set(teams.all)
        touched.update(*set(map(teams.having, problem.reach or ())))

        circles = [
            _Circle(each, self._claimants.among(set[str]().union(*(t.case_ids() for t in each))))
            for each in teams.circles(touched)
        ]
        diary = Diary(Sketch(self._schedule, self._prices.room), self._prices.objective)
        _Round(diary, self._prices, teams, self._reserves, self._tuning).run(circles)
        for column in diary.reserve:
            block_id = diary.room.blocks[column].block_id
            self._held.pop(block_id, None)
            self._unopened.discard(block_id)
            if held := diary.held(column):
                self._held[block_id] = held
                if column in diary.unopened:
                    self._unopened.add(block_id)
        return Plan(diary.sketch.places, held=dict(self._held), unopened=frozenset(self._unopened))


@dataclass
class _Circle:
    """Teams that share cases, and those cases in turn."""

    teams: list[Team]
    claimants: list[Claimant]


class _Round:
    def __init__(
        self, diary: Diary, prices: Prices, teams: Teams, reserves: Reserves, tuning: Tuning
    ) -> None:
        self._diary, self._prices, self._teams = diary, prices, teams
        self._reserves, self._tuning = reserves, tuning
        # By team: its reserves by column, and the most that any of its blocks has beside them.
        self._kept: dict[Team, dict[int, int]] = {}
        self._roomiest: dict[Team, int] = {}
        # Teams with more waiting than the horizon takes, and those with ample room.
        self._crowded: dict[Team, list[Claimant]] = {}
        self._quiet: set[Team] = set()

    def run(self, circles: list[_Circle]) -> None:
        diary, prices = self._diary, self._prices
        everyone = sorted((one for circle in circles for one in circle.claimants), key=BY_RANK)
        for circle in circles:
            for team in circle.teams:
                self._open(team)

        severe = [one for one in everyone if one.is_severe]
        for one in severe:
            (self._seat if one.is_waiting else self._bring_forward)(one)
        for circle in circles:
            meet_due_dates(diary, prices, [one for one in self._new(circle) if one.is_severe])
        tied = self._make_way(severe)

        for circle in circles:
            self._take_stock(circle)
        others = [one for one in everyone if not one.is_severe]
        for one in others:
            if one.is_waiting and one.placed_day is not None:
                self._seat(one)
            elif not one.is_waiting and any(entry.wants_earlier for entry in one.chain):
                self._bring_forward(one)
        self._pack()
        for one in self._undated(others):
            self._seat(one)
        for circle in circles:
            if not any(team in self._crowded for team in circle.teams):
                meet_due_dates(diary, prices, [one for one in self._new(circle) if one not in tied])

        booked = [one for one in others if not one.is_waiting]
        for one in sorted(booked, key=lambda one: -one.weight * (one.placed_day or 0)):
            self._bring_forward(one)
        # Room that an offer or a traded place has left is free at once.
        for one in self._undated(everyone) if diary.has_freed_room else ():
            self._seat(one)

    def _new(self, circle: _Circle) -> list[Claimant]:
        return [one for one in circle.claimants if one.placed_day is None]

    def _undated(self, claimants: list[Claimant]) -> list[Claimant]:
        places = self._diary.sketch.places
        return [one for one in claimants if one.is_waiting and one.case_id not in places]

    def _open(self, team: Team) -> None:
        schedule, room = self._diary.schedule, self._diary.room
        lengths = Counter(schedule.entries[c].case.minutes or 0 for c in team.case_ids())
        kept = self._kept[team] = self._reserves.of(team, lengths)
        reserves = {column: kept.get(column, 0) for column in team.columns.tolist()}
        sizes = [
            gaps.size(schedule, room.blocks[column]) - minutes
            for column, minutes in reserves.items()
            if room.days[column] > self._reserves.release_day
        ]
        self._roomiest[team] = max(sizes) if kept else ALL
        self._diary.open(reserves)

    def _take_stock(self, circle: _Circle) -> None:
        """Find the crowded teams, and keep their room for `_pack`, or for a later day."""
        diary, reserves = self._diary, self._reserves
        if not reserves.is_informed:
            return
        waiting: dict[Team, list[Claimant]] = {team: [] for team in circle.teams}
        rooms = {team: self._unreserved(team) for team in circle.teams}
        wanted = dict.fromkeys(circle.teams, 0.0)
        pressed: set[Team] = set()
        shared: dict[tuple[Team, ...], int] = {}
        undated, last_day = set(self._undated(circle.claimants)), len(diary.room.dates) - 1
        for one in circle.claimants:
            teams = () if one.is_severe else self._teams.having(one.case_id)
            if one.due_day <= last_day:
                pressed.update(teams)
            if teams not in shared:
                shared[teams] = sum(1 + rooms.get(team, 0) for team in teams)
            for team in teams if one in undated else ():
                waiting[team].append(one)
                share = (1 + rooms[team]) / shared[teams]
                wanted[team] += share * sum(
                    reserves.slot(team, e.case.minutes or 0) for e in one.chain
                )
        for team in circle.teams:
            if 2 * wanted[team] <= rooms[team]:
                self._quiet.add(team)
            elif wanted[team] > rooms[team]:
                self._crowded[team] = [one for one in waiting[team] if one.placed_day is None]
                self._close(team, is_pressed=team in pressed)

    def _unreserved(self, team: Team) -> int:
        """The minutes that any patient could be offered."""
        diary, kept = self._diary, self._kept[team]
        columns = team.columns[diary.room.days[team.columns] >= self._reserves.longest_notice]
        free = {at: sum(gap.minutes for gap in diary.gaps(at)) for at in columns.tolist()}
        return sum(max(0, minutes - kept.get(at, 0)) for at, minutes in free.items())

    def _close(self, team: Team, *, is_pressed: bool) -> None:
        """Some of a crowded team's blocks are for nobody yet, unless they are severe."""
        reserves, days = self._reserves, self._diary.room.days[team.columns]
        # A gap that only volunteers could fill can as well wait for a severe case first.
        is_late = (reserves.release_day < days) & (days < reserves.usual_notice)
        # Were the far blocks full, whoever lost a date would go to the back of the queue.
        is_far = (days > reserves.booking_days) & is_pressed
        closed = team.columns[(is_late & bool(self._kept[team])) | is_far]
        self._diary.open(dict.fromkeys(closed.tolist(), ALL))
        self._diary.unopened.update(team.columns[is_far].tolist())

    def _pack(self) -> None:
        diary = self._diary
        work = []
        for team, waiting in self._crowded.items():
            queue = Queue(diary, waiting, self._reserves, self._tuning)
            work += [(at, team, queue) for at in team.columns.tolist() if diary.reserve[at] != ALL]
        for column, team, queue in sorted(work, key=lambda each: each[0]):
            reserve = diary.reserve[column]
            if diary.longest[column] >= queue.shortest:
                queue.fill(column, reserve, self._roomiest[team])
            if reserve:
                diary.open({column: ALL})

    def _seat(self, one: Claimant) -> None:
        diary = self._diary
        # A follower joins its booked leader where it can, before both are moved.
        if booked := one.chain[0].booked:
            places = diary.sketch.fit(one.chain, diary.schedule.blocks[booked.block_id])
            if not isinstance(places, Rule):
                diary.put(one.chain, places)
                return
        if diary.seat(one, any_room=one.is_severe):
            return
        teams = self._teams.having(one.case_id)
        # A reserve keeps nobody from a date where there is room to spare, nor anyone for ever.
        if self._quiet.issuperset(teams) or all(
            one.minutes > self._roomiest[team] and team not in self._crowded for team in teams
        ):
            diary.seat(one, any_room=True)

    def _bring_forward(self, one: Claimant) -> None:
        diary = self._diary
        if one.case_id in diary.sketch.places:
            return
        before = restraint.worth_asking_before(diary.schedule, one.chain)
        if before > 1:
            diary.seat(one, any_room=one.is_severe, before=before)

    def _make_way(self, severe: list[Claimant]) -> set[Claimant]:
        """Returns those for whom somebody gives way."""
        diary, tied = self._diary, set[Claimant]()
        step = MakingWay(self._prices.objective, diary.sketch, diary.has_reserve)
        for one in severe:
            has_reserve = any(self._kept[team] for team in self._teams.having(one.case_id))
            if step.help(one.chain, only_if_late=has_reserve):
                tied.add(one)
        if tied:
            diary.measure(diary.reserve)
            diary.has_freed_room = True
        return tied
