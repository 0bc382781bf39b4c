"""The hard rules, stated a second time without the product's own ledger."""

import datetime as dt
from collections import defaultdict
from itertools import combinations
from zoneinfo import ZoneInfo


def own_date(settings, block, place):
    if place.start_minute is None:
        return block.date
    return dt.datetime.fromtimestamp(60 * place.start_minute, ZoneInfo(settings.timezone)).date()


def check_needs(schedule, places):
    """Beds by the day. Equipment and patients by the minute, or else for the whole block."""
    settings = schedule.settings
    stays = [(stay.case, stay.date) for stay in schedule.stays.values()]
    stays += [(schedule.entries[case_id].case, place.date) for case_id, place in places.items()]
    beds = defaultdict(list)
    for case, date in stays:
        for need in case.needs:
            for day in range(need.offset, need.offset + need.days):
                beds[need.resource, date + dt.timedelta(days=day)].append(date)
    for (name, date), admitted in beds.items():
        # Patients who are in their beds already cannot be sent away.
        if max(admitted) > schedule.today:
            assert len(admitted) <= schedule.capacity(name, date), f"no {name} bed"

    uses = defaultdict(list)
    for case_id, place in places.items():
        case, block = schedule.entries[case_id].case, schedule.blocks[place.block_id]
        begin, length = place.start_minute, case.minutes
        if begin is None:
            begin = settings.minute(block.date, block.start or dt.time())
            midnight = settings.minute(block.date + dt.timedelta(days=1), dt.time())
            length = (block.minutes or 1440) if block.start else midnight - begin
        for need in case.needs:
            if not need.days:
                uses[need.resource].append((begin, begin + length, block.block_id, place.date))
        if case.patient:
            uses[case.patient, "patient"].append((begin, begin + length, block.block_id, None))
    for name, spans in uses.items():
        for begin, _, _, _ in spans:
            together = [span for span in spans if span[0] <= begin < span[1]]
            limit = max(schedule.capacity(name, date) if date else 1 for *_, date in together)
            is_past = all(date and date <= schedule.today for *_, date in together)
            assert is_past or len({span[2] for span in together}) <= limit, f"{name} is overused"


def check_places(schedule, places):
    """Fail if these places, by case id, could not all be honoured together."""
    check_needs(schedule, places)
    settings = schedule.settings
    in_block, by_surgeon, timed = defaultdict(list), defaultdict(int), []
    for case_id, place in places.items():
        entry, block = schedule.entries[case_id], schedule.blocks[place.block_id]
        case, minutes = entry.case, entry.case.minutes or 0
        surgeon = case.surgeon or block.surgeon
        date = own_date(settings, block, place)
        assert place.date == date, "not the operation's own date"
        assert case.ready, "not ready"
        assert None in (block.surgeon, case.surgeon) or block.surgeon == case.surgeon
        assert None in (block.specialty, case.specialty) or block.specialty == case.specialty
        assert case.earliest is None or case.earliest <= date
        assert not any(first <= date <= last for first, last in case.unavailable)
        in_block[block].append(minutes)
        by_surgeon[surgeon, date] += minutes
        assert (place.start_minute is not None) == bool(minutes and block.start is not None)
        if place.start_minute is not None:
            opens = dt.datetime.combine(block.date, block.start, ZoneInfo(settings.timezone))
            begin = place.start_minute - opens.timestamp() / 60
            assert 0 <= begin <= (block.minutes or 1440) - minutes, "outside its block"
            room = block.room or block.block_id
            timed.append((place.start_minute, place.start_minute + minutes, room, surgeon))
        if entry.leader:
            ahead = places[entry.leader]
            assert ahead.block_id == place.block_id, "apart from its leader"
            if None not in (ahead.start_minute, place.start_minute):
                gap = schedule.entries[entry.leader].case.minutes + settings.turnover_minutes
                assert place.start_minute == ahead.start_minute + gap, "not behind its leader"

    for block, lengths in in_block.items():
        used = sum(lengths) + settings.turnover_minutes * (len(lengths) - 1)
        assert block.cases is None or len(lengths) <= block.cases, "too many cases"
        assert block.minutes is None or used <= block.minutes, "too many minutes"
    for key, minutes in by_surgeon.items():
        assert minutes <= schedule.surgeon_minutes.get(key, minutes), "surgeon overworked"
    for (_, end, room, surgeon), (begin, _, other_room, other) in combinations(
        sorted(timed, key=lambda item: item[0]), 2
    ):
        assert room != other_room or end + settings.turnover_minutes <= begin, "room overlap"
        assert surgeon is None or surgeon != other or end <= begin, "surgeon overlap"


def check_schedule(schedule, rng):
    """The bookings hold as they are, with every offer accepted, and with a random few."""
    entries = schedule.entries
    # One whose date has passed is a matter of record, whatever has changed since.
    past = {
        k for k in entries if (schedule.chain(k)[0].booked_on or schedule.today) < schedule.today
    }
    bookings = {k: e.booking.place for k, e in entries.items() if e.booking and k not in past}
    groups = sorted({tuple(sorted((k, *e.offer.partners))) for k, e in entries.items() if e.offer})
    for share in (0, 0.5, 1):
        accepted = [key for group in groups if rng.random() < share for key in group]
        check_places(schedule, bookings | {key: entries[key].offer.place for key in accepted})
    for entry in entries.values():
        assert entry.offer is None or entry.offer.place.date not in entry.declined
        assert entry.offer is None or entry.offer.place.date > schedule.today
        # An operation may run past midnight.
        is_over = entry.booking and (schedule.today - entry.booked_on).days > 1
        assert entry.status == "awaiting_outcome" or not is_over
