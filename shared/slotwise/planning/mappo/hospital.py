"""Has the `hospital` agents plan a live list in minutes, for the teams that a change reaches."""

from collections.abc import Sequence

from slotwise.marl.hospital.bidding import Outlook
from slotwise.marl.preferences import EditPreference
from slotwise.marl.weights import WeightSet
from slotwise.planning.lookahead import evidence
from slotwise.planning.lookahead.diary import Diary
from slotwise.planning.lookahead.reserves import Reserves
from slotwise.planning.lookahead.teams import Team, Teams
from slotwise.planning.lookahead.tuning import Tuning
from slotwise.planning.mappo.bidders import Bidder, Bidders
from slotwise.planning.mappo.calls import Round
from slotwise.planning.mappo.floors import Floor
from slotwise.planning.objective import Objective
from slotwise.planning.planner import Plan, Problem
from slotwise.planning.room import Room
from slotwise.planning.sketch import Sketch


def is_hospital(room: Room) -> bool:
    """Whether the list is booked in turn and in minutes, and has a history to go by."""
    schedule = room.schedule
    in_minutes = all(block.unit == "minutes" for block in room.blocks)
    return in_minutes and schedule.settings.treat_in_turn and evidence.is_enough(schedule)


class Hospital:
    def __init__(self, room: Room, weights: WeightSet, rolling: WeightSet) -> None:
        """Tuning records a coordinator's preferences in the `rolling` weights."""
        self.room, self.weights, self._schedule = room, weights, room.schedule
        self._rolling = rolling
        self._edits = EditPreference.recorded_in(rolling.settings)
        self._objective, self._teams, self._bidders = (
            Objective(room.schedule),
            Teams(room),
            Bidders(room),
        )
        self._learnt: Learnt | None = None
        self._held: dict[str, int] = {}
        self._unopened: set[str] = set()

    def serves(self, room: Room, weights: WeightSet, rolling: WeightSet) -> bool:
        return self.room is room and self.weights is weights and self._rolling is rolling

    def plan(self, problem: Problem) -> Plan:
        teams, schedule = self._teams, self._schedule
        touched = teams.update(problem.changed or ())
        self._bidders.forget(problem.changed or ())
        # A case listed with an earlier date adds to an earlier day's history.
        if self._learnt is None or self._learnt.days != evidence.past_days(schedule):
            self._learnt, touched = Learnt(self.room, teams), set(teams.all)
        touched.update(teams.all if problem.reach is None else ())
        touched.update(*set(map(teams.having, problem.reach or ())))

        diary = Diary(Sketch(schedule, self.room), self._objective)
        calls = Round(diary, self._objective, self.weights, self._edits)
        circles = teams.circles(touched)
        floors = [f for each in circles for f in self._floors(diary, each, self._learnt, calls)]
        choices = calls.run(floors)
        # The round has marked these as placed, and its plan may never be applied.
        self._bidders.forget(diary.sketch.places)
        for column in diary.reserve:
            block_id = self.room.blocks[column].block_id
            self._held.pop(block_id, None)
            self._unopened.discard(block_id)
            if held := diary.held(column):
                self._held[block_id] = held
                if column in diary.unopened:
                    self._unopened.add(block_id)
        held_back = frozenset(self._unopened)
        return Plan(diary.sketch.places, choices, self.weights.label, dict(self._held), held_back)

    def _floors(
        self, diary: Diary, circle: Sequence[Team], learnt: "Learnt", calls: Round
    ) -> list[Floor]:
        """A case that several teams could treat bids in each, and counts in the queue of one."""
        queues: dict[Team, list[Bidder]] = {team: [] for team in circle}
        counted: dict[Team, list[Bidder]] = {team: [] for team in circle}
        for bidder in self._bidders.among(set[str]().union(*(t.case_ids() for t in circle))):
            if own := self._teams.having(bidder.case_id):
                counted[own[bidder.turn[-1] % len(own)]].append(bidder)
            for team in own:
                queues[team].append(bidder)
        floors = []
        for team, queue in queues.items():
            diary.open(dict.fromkeys(columns := team.columns.tolist(), 0))
            floors.append(floor := Floor(diary, columns, learnt.outlook(team), queue))
            floor.survey(counted[team] or queue)
            calls.counted_by |= dict.fromkeys(counted[team], floor)
        return floors


class Learnt:
    """What the days before today say. The optimiser goes by the same evidence."""

    def __init__(self, room: Room, teams: Teams) -> None:
        schedule = room.schedule
        self.days = evidence.past_days(schedule)
        self._demand, self._answers = Reserves(room, teams, Tuning()), evidence.answers(schedule)
        self._volunteers = evidence.volunteers(schedule)
        self._least_notice = max(1, schedule.settings.min_notice_days)
        self._notices = [max(1, schedule.settings.notice(urgency)) for urgency in (1, 2, 3)]

    def outlook(self, team: Team) -> Outlook:
        return Outlook(
            today=0,
            first=0,
            last=len(team.columns),
            weekly=max(1, self._demand.weekly_size[team]),
            severe_weekly=self._demand.expected.get(team, 0),
            volunteer_share=self._volunteers,
            days_to_answer=self._answers.days_open,
            acceptance=self._answers.taken,
            least_notice=self._least_notice,
            severe_notice=self._notices[2],
            usual_notice=min(self._notices[:2]),
            longest_notice=max(self._notices),
        )
