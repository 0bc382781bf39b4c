"""The hard rules, stated a second time without the product's own ledger."""

import datetime as dt
from collections import defaultdict
from itertools import combinations
from zoneinfo import ZoneInfo


def check_places(schedule, places):
    """Fail if these places, by case id, could not all be honoured together."""
    settings = schedule.settings
    in_block, by_surgeon, timed = defaultdict(list), defaultdict(int), []
    for case_id, place in places.items():
        entry, block = schedule.entries[case_id], schedule.blocks[place.block_id]
        case, minutes = entry.case, entry.case.minutes or 0
        surgeon = case.surgeon or block.surgeon
        assert place.date == block.date
        assert None in (block.surgeon, case.surgeon) or block.surgeon == case.surgeon
        assert None in (block.specialty, case.specialty) or block.specialty == case.specialty
        assert case.earliest is None or case.earliest <= block.date
        assert not any(first <= block.date <= last for first, last in case.unavailable)
        in_block[block].append(minutes)
        by_surgeon[surgeon, block.date] += minutes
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
    bookings = {key: entry.booking.place for key, entry in entries.items() if entry.booking}
    groups = sorted({tuple(sorted((k, *e.offer.partners))) for k, e in entries.items() if e.offer})
    for share in (0, 0.5, 1):
        accepted = [key for group in groups if rng.random() < share for key in group]
        check_places(schedule, bookings | {key: entries[key].offer.place for key in accepted})
    for entry in entries.values():
        assert entry.offer is None or entry.offer.place.date not in entry.declined
        assert entry.offer is None or entry.offer.place.date > schedule.today
        assert entry.booking is None or entry.booking.place.date >= schedule.today
