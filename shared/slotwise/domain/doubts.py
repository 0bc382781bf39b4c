"""Records that are allowed, but can never be planned or are probably wrong.

Files, events, HL7, FHIR and the work queue all ask here. A doubt refuses nothing, as a case may
rightly arrive before its blocks.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from slotwise.domain.closures import Closure
from slotwise.domain.names import id_key, name_key
from slotwise.domain.overruns import Finish
from slotwise.domain.records import Block, Case, SurgeonDay
from slotwise.domain.values import DAY_MINUTES

_OWNERS = ("surgeon", "specialty")
_TEN_YEARS = dt.timedelta(days=3652)
_HALF_DAY = DAY_MINUTES // 2


class Doubt(NamedTuple):
    field: str
    text: str


def may_lack_pm(start: dt.time, minutes: int) -> bool:
    """Whether a block runs through the night to an hour that would also fit its own afternoon."""
    end = start.hour * 60 + start.minute + minutes
    return _HALF_DAY < minutes < DAY_MINUTES < end - 59 and end < DAY_MINUTES + _HALF_DAY


class Doubts:
    def __init__(self) -> None:
        self._today = dt.date.min
        self._blocks: Mapping[str, Block] = {}
        self._by_owners: dict[tuple[str | None, str | None], list[Block]] = {}
        self._spellings: dict[str, dict[str, set[str]]] = {}
        self._lanes: dict[Hashable, list[Doubt]] = {}
        self._risk: float | None = None
        self._ids: set[str] = set()
        self._first_ids: dict[str, str] = {}
        self._twins: dict[str, set[str]] = {}

    def see(
        self,
        today: dt.date,
        blocks: Mapping[str, Block],
        case_ids: Collection[str],
        overrun_risk: float | None = None,
    ) -> None:
        """Catch up with a list. Only what has changed since the last time is looked at."""
        if (today, overrun_risk) != (self._today, self._risk) or blocks != self._blocks:
            self._risk = overrun_risk
            self._today, self._blocks, self._lanes = today, dict(blocks), {}
            self._by_owners = defaultdict(list)
            for block in blocks.values():
                if block.date >= today:
                    self._by_owners[block.surgeon, block.specialty].append(block)
            self._spellings = {
                field: _spellings(owners[place] for owners in self._by_owners)
                for place, field in enumerate(_OWNERS)
            }
        ids = set(case_ids)
        for case_id in self._ids - ids:
            self._forget(case_id)
        for case_id in ids - self._ids:
            first = self._first_ids.setdefault(id_key(case_id), case_id)
            if first != case_id:
                group = self._twins[case_id] = self._twins.setdefault(first, {first})
                group.add(case_id)
        self._ids = ids

    def _forget(self, case_id: str) -> None:
        if group := self._twins.pop(case_id, set()):
            group.remove(case_id)
        if group:
            self._first_ids[id_key(case_id)] = min(group)
        else:
            del self._first_ids[id_key(case_id)]

    def twins_of(self, case_id: str) -> list[str]:
        return sorted(self._twins[case_id] - {case_id}) if case_id in self._twins else []

    def of_case(self, case: Case, *, is_placed: bool = False) -> list[Doubt]:
        lane = case.surgeon, case.specialty, case.minutes, self._risk and case.length
        if not is_placed and lane not in self._lanes:
            self._lanes[lane] = [*self._of_lane(case)]
        doubts = [] if is_placed else [*self._lanes[lane]]
        if case.listed and case.listed > self._today:
            doubts.append(Doubt("listed", "the listing date is in the future"))
        elif case.listed and self._today - case.listed >= _TEN_YEARS:
            doubts.append(Doubt("listed", "the listing date is ten years ago or more"))
        if twins := self.twins_of(case.case_id):
            text = f"the id differs from {twins[0]!r} only by leading zeros or capitals"
            doubts.append(Doubt("case_id", f"{text}, so one case may be listed twice"))
        return doubts

    def _of_lane(self, case: Case) -> Iterator[Doubt]:
        if not self._by_owners:
            return
        fitting = [
            block
            for (surgeon, specialty), blocks in self._by_owners.items()
            if _may_meet(surgeon, case.surgeon) and _may_meet(specialty, case.specialty)
            for block in blocks
        ]
        strangers = [*self._strangers(case, has_room=bool(fitting))]
        yield from strangers
        if not fitting:
            if not strangers:
                whose = f"surgeon {case.surgeon!r} in specialty {case.specialty!r}"
                yield Doubt("specialty", f"no coming block is for {whose}, so no date can be given")
        elif case.minutes is None:
            if all(block.cases is None for block in fitting):
                text = "it has no minutes, and its blocks count only minutes"
                yield Doubt("minutes", f"{text}, so no date can be given")
        elif all(block.minutes is not None and block.minutes < case.minutes for block in fitting):
            text = "it is longer than any of its blocks, so no date can be given"
            yield Doubt("minutes", text)
        elif self._risk:
            latest = Finish([(None, case.length)], 0).latest(self._risk)
            if all(block.minutes is not None and block.minutes < latest for block in fitting):
                text = "even alone it is too likely to overrun any of its blocks"
                yield Doubt("minutes", f"{text}, so only an override can give it a date")

    def _strangers(self, case: Case, *, has_room: bool) -> Iterator[Doubt]:
        for place, field in enumerate(_OWNERS):
            name = getattr(case, field)
            alike = self._spellings[field].get(name_key(name or ""), set())
            if name is None or name in alike:
                continue
            text = f"no coming block is for {field} {name!r}"
            if alike:
                yield Doubt(field, f"{text}, though some are for {min(alike)!r}")
            elif not has_room and all(owners[place] for owners in self._by_owners):
                yield Doubt(field, f"{text}, so no date can be given")

    def of_theatre_time(
        self, records: Iterable[Block | SurgeonDay], cases: Collection[Case]
    ) -> Iterator[tuple[Block | SurgeonDay, Doubt]]:
        named = {field: {getattr(case, field) for case in cases} - {None} for field in _OWNERS}
        for record in records:
            if record.date < self._today:
                continue
            if isinstance(record, SurgeonDay):
                known = named["surgeon"] | {surgeon for surgeon, _ in self._by_owners if surgeon}
                if known and record.surgeon not in known:
                    text = f"no case or coming block is for surgeon {record.surgeon!r}"
                    yield record, Doubt("surgeon", f"{text}, so this limits nobody")
                continue
            for field in _OWNERS:
                if named[field] and (name := getattr(record, field)) and name not in named[field]:
                    yield record, Doubt(field, f"no case is for {field} {name!r}")
            if record.start and record.minutes and may_lack_pm(record.start, record.minutes):
                text = f"the block runs for {record.minutes / 60:.3g} hours, through the night"
                yield record, Doubt("minutes", f"{text}; its end may have been meant as pm")


def closures_of_nobody(
    closures: Collection[Closure], blocks: Collection[Block], cases: Collection[Case]
) -> Iterator[tuple[Closure, Doubt]]:
    for field, records in (("surgeon", (*blocks, *cases)), ("room", blocks)) if closures else ():
        known = _spellings({getattr(record, field) for record in records})
        for closure in closures:
            if (name := getattr(closure, field)) and name_key(name) not in known:
                text = f"no case or block is for {field} {name!r}, so this reaches nobody yet"
                yield closure, Doubt(field, text)


def _may_meet(owner: str | None, name: str | None) -> bool:
    return owner is None or name is None or owner == name


def _spellings(names: Iterable[str | None]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for name in filter(None, names):
        found[name_key(name)].add(name)
    return dict(found)
