"""How much of each block is kept for severe cases that are not listed yet, and until when."""

from collections import Counter, defaultdict
from itertools import accumulate
from math import ceil, sqrt

from slotwise.domain.history import DayHistory
from slotwise.domain.records import NOMINAL_MINUTES, Block, Case
from slotwise.domain.settings import URGENCIES
from slotwise.domain.values import DAY
from slotwise.planning.lookahead import evidence, gaps
from slotwise.planning.lookahead.teams import Team, Teams
from slotwise.planning.lookahead.tuning import Tuning
from slotwise.planning.room import Room

# Even where no setting asks for it, a routine patient is given about this much notice.
_GOOD_NOTICE_DAYS = 21
# Filling is given whole days, of which this much may be missing.
_DAY_SHORT = 0.4
# A reserve comes in few, large pieces, which a long operation fits and which leave fewer scraps.
_MOST_OF_A_BLOCK = 0.8
_CASES_TO_A_PIECE = 3
# A team with little time cannot spare a whole operation's worth each week.
_MOST_EXTRA = 0.18
_AMPLE_VOLUNTEERS = 0.2

_Owner = tuple[str | None, str | None]


def _severe_cases(day: DayHistory) -> int:
    return sum(demand.cases for demand in day.severe)


class Reserves:
    """All that is learnt from the days before today. Days count from today."""

    def __init__(self, room: Room, teams: Teams, tuning: Tuning) -> None:
        self._room, self._teams, self._tuning = room, teams, tuning
        schedule = self._schedule = room.schedule
        settings, answers = schedule.settings, evidence.answers(schedule)
        self.is_informed = evidence.is_enough(schedule)

        least = max(1, settings.min_notice_days)
        days = range(least, least + _GOOD_NOTICE_DAYS)
        in_time = (day for day in days if day - least >= (answers.days_to_fill(day) + 1) / 2)
        # From this day inwards nothing is held: there is just time to find another patient.
        # Each day earlier also turns severe cases away, so slow answers move it only by half.
        self.release_day = max(next(in_time, days[-1]), settings.notice(3) - 1)
        notices = [settings.notice(int(urgency)) for urgency in URGENCIES]
        # Sooner than this, only severe cases and those who take short notice can come.
        self.usual_notice = min(notices[:-1])
        volunteers = evidence.volunteers(schedule) if self.usual_notice > self.release_day else 1
        # How sure it is that spare room will find a taker once it is released.
        self._sureness = 1 - tuning.scarcity * max(0, 1 - volunteers / _AMPLE_VOLUNTEERS)
        self._sureness /= 1 + tuning.slowness * answers.days_to_fill(self.release_day)
        self.longest_notice = max(notices)
        notice = max(self.longest_notice, _GOOD_NOTICE_DAYS)
        # As far ahead as a crowded team books.
        filling = ceil(answers.days_to_fill(notice) - _DAY_SHORT)
        self.booking_days = notice + filling + tuning.lead_days

        self._weeks = self._blocks_by_week()
        self._longest = {
            team: max((room.blocks[column] for column in team.columns), key=self._size)
            for team in teams.all
        }
        # A timetable that stops short of the horizon is no thinner for that.
        weeks = max(7, room.days.max(initial=0)) / 7
        self.weekly_size = {
            team: sum(self._size(room.blocks[column]) for column in team.columns) / weeks
            for team in teams.all
        }
        self.expected = self._weekly_demand() if self.is_informed else {}

    def of(self, team: Team, lengths: Counter[int]) -> dict[int, int]:
        """Minutes by column. `lengths` counts the team's open cases by their minutes."""
        if not (expected := self.expected.get(team)) or not lengths:
            return {}
        tuning, week = self._tuning, self.weekly_size[team]
        slots = [(self.slot(team, minutes), count) for minutes, count in lengths.items()]
        # Long cases weigh more in how much a week's minutes vary.
        typical = sum(n * slot**2 for slot, n in slots) / sum(n * slot for slot, n in slots)
        deviation = sqrt(expected * typical)
        ample = tuning.ample_share * week + min(tuning.ample_cases * typical, _MOST_EXTRA * week)
        ample *= self._sureness
        minutes = min(expected + tuning.deviations * deviation, ample)
        minutes = max(minutes, expected + tuning.least_deviations * deviation)
        share = min(minutes / week, _MOST_OF_A_BLOCK)
        kept: dict[int, int] = {}
        for blocks in self._weeks[team.surgeon, team.specialty]:
            kept |= self._spread(blocks, share, typical)
        return kept

    def _spread(self, blocks: list[Block], share: float, typical: float) -> dict[int, int]:
        """One week's reserve, in its longest blocks, on dates as far apart as may be."""
        minutes, settings = share * sum(map(self._size, blocks)), self._schedule.settings
        # A severe case that cannot wait a week needs room more often.
        often = ceil(7 / max(1, settings.target(3).days - settings.notice(3) + 1))
        count = max(often, int(minutes / (_CASES_TO_A_PIECE * typical)))
        longest = sorted(blocks, key=self._size, reverse=True)
        room = accumulate(_MOST_OF_A_BLOCK * self._size(block) for block in longest)
        count = min(len(blocks), max(count, 1 + sum(total < minutes for total in room)))
        least = self._size(longest[count - 1])
        chosen = [block for block in longest if self._size(block) > least]
        equal = [block for block in blocks if self._size(block) == least]
        more = count - len(chosen)
        chosen += [equal[number * len(equal) // more] for number in range(more)]
        scale, room_of = minutes / max(1, sum(map(self._size, chosen))), self._room
        return {
            column: round(scale * self._size(block))
            for block in chosen
            if (column := room_of.column.get(block.block_id)) is not None
            and room_of.days[column] > self.release_day
        }

    def _size(self, block: Block) -> int:
        return gaps.size(self._schedule, block)

    def slot(self, team: Team, minutes: int) -> int:
        return gaps.slot(self._schedule, self._longest[team], minutes)

    def _blocks_by_week(self) -> dict[_Owner, list[list[Block]]]:
        """Whole calendar weeks, so that the reserve stays in one block as the horizon shifts."""
        schedule = self._schedule
        monday = schedule.today - schedule.today.weekday() * DAY
        weeks: dict[_Owner, dict[int, list[Block]]] = defaultdict(lambda: defaultdict(list))
        for day in range(((schedule.last_date - monday).days // 7 + 1) * 7):
            for block in schedule.blocks_on(monday + day * DAY):
                weeks[block.surgeon, block.specialty][day // 7].append(block)
        return {owner: list(by_week.values()) for owner, by_week in weeks.items()}

    def _weekly_demand(self) -> dict[Team, float]:
        """Severe minutes: a team's own, drawn towards its share of the list's while few."""
        schedule, sizes = self._schedule, self.weekly_size
        days = evidence.days_before(schedule, _severe_cases)
        days += evidence.days_seen(schedule, evidence.daily_places(schedule))
        cases, minutes = Counter[_Owner](), Counter[_Owner]()
        for demand in (each for day in days for each in evidence.severe(schedule.settings, day)):
            cases[demand.surgeon, demand.specialty] += demand.cases
            minutes[demand.surgeon, demand.specialty] += demand.minutes
        own = dict.fromkeys(sizes, 0.0)
        for (surgeon, specialty), count in cases.items():
            case = Case.model_construct(urgency=3, minutes=1, surgeon=surgeon, specialty=specialty)
            teams = [team for team in self._teams.of(case) if sizes[team]]
            time = sum(sizes[team] for team in teams)
            for team in teams:
                length = minutes[surgeon, specialty] // count or NOMINAL_MINUTES
                own[team] += count * self.slot(team, length) * sizes[team] / time
        if not (total := sum(own.values())):
            return {}
        weekly, time = {}, sum(sizes.values())
        for team, size in sizes.items():
            usual = total * size / time
            seen = cases.total() * max(usual, own[team]) / total
            trust = seen / (seen + self._tuning.own_evidence)
            weekly[team] = 7 * (trust * own[team] + (1 - trust) * usual) / len(days)
        return weekly
