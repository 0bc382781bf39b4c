"""Learns how many patients are referred, of what kinds, and how sure that is."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import ceil, sqrt
from typing import NamedTuple

from slotwise.domain.records import ListedCase
from slotwise.explaining.words import counted
from slotwise.forecasting.records import Records
from slotwise.planning.lookahead import evidence

LEAST_CASES, LEAST_DAYS = 20, 28
# A backlog's older part has been thinned out by treatment. The first share of it is taken to be
# whole, and the second too if it is no thinner.
_YOUNGEST, _MOST = 2 / 3, 0.9
# An urgency counts as having had so many more referrals, at its usual share of the list's rate.
_SUPPOSED_CASES, _USUAL_SHARES = 2, {1: 0.5, 2: 0.3, 3: 0.2}
# A few cases say little of who operates, and for how long. So an urgency counts as having had so
# many more, like the list's latest of any urgency.
_BORROWED_CASES, _MOST_BORROWED = 15, 500
# The latest days alone count if their rate differs from the rest by so many deviations.
_RECENT_DAYS, _SURPRISE = 28, 3.5
# With no evidence, patients are taken to wait at least this long, which bounds their rate.
_SHORTEST_WAIT_DAYS = 28


class Kind(NamedTuple):
    case: ListedCase
    urgency: int


class Learnt(NamedTuple):
    # Cases to copy, and how many like each come in a day.
    kinds: Sequence[Kind]
    daily: Sequence[float]
    said: str
    doubt: float = 0.0
    dispersion: float = 1.0
    warning: str | None = None


class _Stream(NamedTuple):
    """One urgency's cases, and how many were listed on each day that shows them whole."""

    cases: list[ListedCase]
    counts: dict[int, int]

    @property
    def seen(self) -> int:
        return sum(self.counts.values())

    @property
    def daily(self) -> float:
        return self.seen / max(1, len(self.counts))

    def since(self, first: int) -> "_Stream":
        return self._replace(counts={day: n for day, n in self.counts.items() if day >= first})


def _first_urgency(case: ListedCase) -> int:
    return case.rises[0].urgency if case.rises else case.urgency


def _whole_backlog(days: Sequence[int], end: int) -> range:
    """The days before `end` on which all who were listed were still waiting then."""
    ages = sorted(end - day for day in days if day < end)
    if not ages:
        return range(0)
    # The day that ends a share is left out: that it has a case is why it was chosen.
    young, old = (ages[ceil(share * len(ages)) - 1] - 1 for share in (_YOUNGEST, _MOST))
    expected = sum(age <= young for age in ages) * (old - young) / max(1, young)
    found = sum(young < age <= old for age in ages)
    return range(end - (old if found >= expected - 1.5 * sqrt(expected) else young), end)


def _streams(records: Records) -> tuple[list[_Stream], list[int]]:
    """Also the days on which the list itself took the referrals."""
    schedule, loaded = records.schedule, records.day(records.loaded_on)
    history = evidence.days_seen(schedule, evidence.daily_places(schedule), records.reach)
    seen = [day for each in history if (day := records.day(each.date)) > loaded]
    listings = [records.day(case.listed) for case in records.cases]
    # A backlog may come from an export that is some weeks old.
    latest = max((day for day in listings if day <= loaded), default=loaded)
    end = latest if loaded - latest > 7 else loaded
    streams = []
    for urgency in (1, 2, 3):
        cases = [case for case in records.cases if _first_urgency(case) == urgency]
        days = Counter(records.day(case.listed) for case in cases)
        before = (day for day in _whole_backlog([*days.elements()], end) if day >= -records.reach)
        streams.append(_Stream(cases, {day: days[day] for day in (*before, *seen)}))
    return streams, seen


def _has_changed(streams: Sequence[_Stream], first: int) -> bool:
    """Whether the days from `first` on are unlike those before."""
    surplus = variance = 0.0
    for stream in streams:
        late = stream.since(first)
        share = len(late.counts) / max(1, len(stream.counts))
        surplus += late.seen - share * stream.seen
        variance += stream.seen * share * (1 - share)
    return abs(surplus) > _SURPRISE * sqrt(variance) + 1


def _dispersion(streams: Sequence[_Stream]) -> float:
    """Of weekly counts. It is 1 unless they vary by clearly more than chance."""
    surplus, expected = defaultdict[int, float](float), defaultdict[int, float](float)
    for stream in streams:
        weeks = Counter(day // 7 for day in stream.counts)
        for day, count in stream.counts.items():
            if weeks[day // 7] == 7:
                surplus[day // 7] += count - stream.daily
                expected[day // 7] += stream.daily
    squares = [surplus[week] ** 2 / mean for week, mean in expected.items() if mean]
    freedom = len(squares) - 1
    is_clear = freedom >= 2 and sum(squares) > freedom + 2.5 * sqrt(2 * freedom)
    return sum(squares) / freedom if is_clear else 1.0


def learn(records: Records, weekly: float | None, daily_places: float) -> Learnt:
    """`weekly` is a rate to use instead. `daily_places` is about how many the theatres treat."""
    streams, seen = _streams(records)
    first = max(-_RECENT_DAYS, min(seen, default=0))
    has_changed = len(seen) >= _RECENT_DAYS / 2 and _has_changed(streams, first)
    if has_changed:
        streams = [stream.since(first) for stream in streams]
    count, days = sum(each.seen for each in streams), max(len(each.counts) for each in streams)
    if not (has_changed or len(seen) >= LEAST_DAYS or (count >= LEAST_CASES and days >= 7)):
        return _unlearnt(records, weekly, daily_places, count)

    kinds: list[Kind] = []
    daily: list[float] = []
    shares = {
        urgency: share for urgency, share in _USUAL_SHARES.items() if streams[urgency - 1].cases
    }
    variance = 0.0
    for urgency, share in shares.items() if count else ():
        stream = streams[urgency - 1]
        supposed = share / sum(shares.values()) * sum(each.daily for each in streams)
        evidence_of_it = stream.seen + _SUPPOSED_CASES
        rate = evidence_of_it / (len(stream.counts) + _SUPPOSED_CASES / supposed)
        own = [case for case in stream.cases if records.day(case.listed) in stream.counts]
        others = records.cases[-_MOST_BORROWED:]
        kinds += (Kind(case, urgency) for case in (*own, *others))
        each_own = rate / (len(own) + _BORROWED_CASES)
        daily += [each_own] * len(own) + [each_own * _BORROWED_CASES / len(others)] * len(others)
        variance += rate**2 / evidence_of_it
    if weekly is not None:
        if not kinds:
            return _unlearnt(records, weekly, daily_places, count)
        total = sum(daily)
        said = f"{weekly:g} patients are referred a week, as given, like those listed lately."
        return Learnt(kinds, [each * weekly / 7 / total for each in daily], said)
    said = (
        f"{7 * sum(daily):.1f} patients are referred a week, like the {counted(count, 'case')} "
        f"listed in {counted(days, 'recent day')}."
    )
    if has_changed:
        said += " Earlier days are left out, as their rate was clearly another."
    elif days > len(seen):
        said += (
            " Some of those days are known only from the backlog, which lacks whoever had left "
            "by then, so the true rate may be higher."
        )
    return Learnt(kinds, daily, said, variance and variance / sum(daily) ** 2, _dispersion(streams))


def _unlearnt(records: Records, weekly: float | None, daily_places: float, count: int) -> Learnt:
    cases = [Kind(case, _first_urgency(case)) for case in records.cases]
    if weekly is not None and (cases or not weekly):
        said = f"{weekly:g} patients are referred a week, as given, like those on the list."
        return Learnt(cases, [weekly / 7 / len(cases) for _ in cases], said)
    most = min(daily_places, len(cases) / _SHORTEST_WAIT_DAYS)
    said = f"Anything from no patients to {7 * most:.1f} a week may be referred."
    warning = (
        f"There is too little history to tell how many are referred: {counted(count, 'listing')} "
        f"with a usable date, where {LEAST_CASES} over a week or more are needed, or {LEAST_DAYS} "
        "days of use. So the ranges are a guess, and the target allows only for today's cases. "
        "Give the cases their listing dates, or give the referrals a week."
    )
    return Learnt(cases, [most / 2 / len(cases) for _ in cases], said, warning=warning)
