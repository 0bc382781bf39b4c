"""The worlds that planners are measured in: the rolling benchmark, and a hospital's own files."""

import datetime as dt
from collections.abc import Sequence

from slotwise.domain.errors import InputError
from slotwise.domain.records import Block, Case, Procedure, Resource, SurgeonDay
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY
from slotwise.lab.world import MAX_DAYS, Behaviour, World

ROLLING_DAYS = 120
# The day's last offers get no answer, which is no reason to refer anyone for review.
OWN_SETTINGS = ListSettings(max_expiries=None)
ROLLING_SETTINGS = ListSettings(
    priority="paper", target_days={"1": 56, "2": 21, "3": 7}, max_expiries=None
)

_MONDAY = dt.date(2027, 1, 4)
_PLACES_A_WEEKDAY = 8
_BACKLOG = 80
# The theatres stay open this long after the last arrival, so that everyone has a whole wait.
_RUN_OUT_DAYS = 112


def rolling(
    seed: int,
    behaviour: Behaviour,
    size: float = 1,
    days: int = ROLLING_DAYS,
    settings: ListSettings = ROLLING_SETTINGS,
) -> World:
    """Poisson arrivals at the theatres' full capacity, on top of a two-week backlog."""
    places = max(1, round(_PLACES_A_WEEKDAY * size))
    dates = [_MONDAY + day * DAY for day in range(1, days + _RUN_OUT_DAYS + 1)]
    blocks = [Block(block_id=str(d), date=d, cases=places) for d in dates if d.weekday() < 5]
    world = World(seed, settings, behaviour, _MONDAY, _MONDAY + days * DAY, blocks)
    counts = [_BACKLOG * places // _PLACES_A_WEEKDAY, *world.random.poisson(places * 5 / 7, days)]
    listed = [_MONDAY + day * DAY for day, count in enumerate(counts) for _ in range(count)]
    cases = [
        Case(
            case_id=f"p{number}",
            urgency=int(world.random.integers(1, 4)),
            complexity=int(world.random.integers(2)),
            completeness=int(world.random.integers(2)),
        )
        for number in range(len(listed))
    ]
    for case, date in zip(cases, listed, strict=True):
        world.add(case, date)
    return world


def from_records(
    seed: int,
    behaviour: Behaviour,
    settings: ListSettings,
    cases: Sequence[Case],
    blocks: Sequence[Block],
    surgeon_days: Sequence[SurgeonDay],
    start: dt.date | None,
    resources: Sequence[Resource] = (),
    procedures: Sequence[Procedure] = (),
) -> World:
    """A hospital's cases, each arriving on its `listed` date. Their own bookings are set aside."""
    if not cases or not blocks:
        raise InputError("a simulation needs at least one case and one block")
    start = start or min(block.date for block in blocks) - DAY
    blocks = [block for block in blocks if block.date > start]
    if not blocks:
        raise InputError(f"no block is after {start}")
    last_block = max(block.date for block in blocks)
    if (last_block - start).days > MAX_DAYS:
        raise InputError(f"the blocks span more than {MAX_DAYS} days from {start}")
    unbooked = {"booked_block": None, "booked_start": None, "pinned": False}
    cases = [c.model_copy(update=unbooked) for c in cases if (c.listed or start) < last_block]
    if not cases:
        raise InputError(f"no case is listed before the last block, on {last_block}")
    arrivals = [max(case.listed or start, start) for case in cases]
    world = World(
        seed, settings, behaviour, start, max(arrivals), blocks, surgeon_days, resources, procedures
    )
    for case, date in zip(cases, arrivals, strict=True):
        world.add(case, date)
    return world
