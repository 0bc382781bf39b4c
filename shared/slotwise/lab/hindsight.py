"""The best that anyone could do, knowing every arrival, decline and change of health in advance."""

import datetime as dt
from collections.abc import Hashable

import numpy as np

from slotwise.domain import rules
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.lab.measures import Operation, days_past_due, weighted_wait
from slotwise.lab.world import Patient, World
from slotwise.planning.lookahead.transport import Transport

_OVERDUE_DAY = 3
_NEGLIGIBLE = 1e-6
_EVENNESS = 1e-5


def hindsight(world: World) -> list[Operation]:
    """Minimises weighted wait plus 3 for each day past due. Links and start times are ignored."""
    counted = all(block.minutes is None for block in world.blocks) and not world.surgeon_days
    return by_flow(world) if counted else by_linear_programme(world)


def by_flow(world: World) -> list[Operation]:
    """The exact optimum, where blocks count only cases."""
    pools = list(_pools(world).values())
    places: list[Block | None] = [*(blocks[0] for blocks in pools), None]
    rows = [
        [
            _cost(world, patient, block.date) if _may_use(world, patient, block) else np.inf
            for block, *_ in pools
        ]
        + [_cost(world, patient, world.end)]
        for patient in world.patients
    ]
    limits = np.array([*(sum(block.limit for block in blocks) for blocks in pools), len(rows)])
    flow = Transport(limits, limits, 0, np.round(np.array(rows) / _EVENNESS))
    return [Operation(p, places[at]) for p, at in zip(world.patients, flow.bin_of, strict=True)]


def by_linear_programme(world: World) -> list[Operation]:
    """With minutes, a case may be split over dates: a bound that a real plan need not reach."""
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    pools = _pools(world)
    limits = _limits(world, pools)
    rows = {limit: row for row, limit in enumerate(limits)}
    options: list[tuple[int, Block | None]] = []
    costs: list[float] = []
    uses: list[tuple[int, int, int]] = []
    for number, patient in enumerate(world.patients):
        for key, blocks in pools.items():
            block, case = blocks[0], patient.case
            surgeon_day = case.surgeon or block.surgeon, block.date
            if limits.get(surgeon_day, 1440) < (case.minutes or 1):
                continue
            if not _may_use(world, patient, block):
                continue
            needs = {
                ("cases", key): 1,
                ("minutes", key): (case.minutes or 0) + world.settings.turnover_minutes,
                surgeon_day: case.minutes or 0,
            }
            uses += [(rows[n], len(options), amount) for n, amount in needs.items() if n in rows]
            options.append((number, block))
            costs.append(_cost(world, patient, block.date))
        options.append((number, None))
        costs.append(_cost(world, patient, world.end))

    row, column, amount = np.array(uses, dtype=np.int64).reshape(-1, 3).T
    owners = [number for number, _ in options]
    result = linprog(
        costs,
        A_ub=coo_array((amount, (row, column)), shape=(len(limits), len(options))),
        b_ub=list(limits.values()),
        A_eq=coo_array((np.ones(len(options)), (owners, np.arange(len(options))))),
        b_eq=np.ones(len(world.patients)),
        method="highs-ds",
    )
    if not result.success:
        raise RuntimeError(f"hindsight was not solved: {result.message}")
    return [
        Operation(world.patients[number], block, float(share))
        for (number, block), share in zip(options, result.x, strict=True)
        if share > _NEGLIGIBLE
    ]


def _cost(world: World, patient: Patient, date: dt.date) -> float:
    # The square breaks ties towards even waits, and is too small to change anything else.
    evenness = _EVENNESS * (date - patient.arrives).days ** 2
    overdue = _OVERDUE_DAY * days_past_due(patient, date)
    return weighted_wait(world, patient, date) + overdue + evenness


def _may_use(world: World, patient: Patient, block: Block) -> bool:
    return not (
        (block.date - patient.arrives).days < max(1, world.settings.min_notice_days)
        or rules.mismatch(patient.case, block)
        or rules.cannot_attend(patient.case, block.date, Schedule(world.settings, patient.arrives))
        or world.would_decline(patient.case.case_id, block.date)
    )


def _pools(world: World) -> dict[Hashable, list[Block]]:
    """Blocks that take the same cases on the same date, longest first."""
    pools: dict[Hashable, list[Block]] = {}
    for block in sorted(world.blocks, key=lambda block: -(block.minutes or 0)):
        key = block.date, block.surgeon, block.specialty, block.cases is None, block.minutes is None
        pools.setdefault(key, []).append(block)
    return pools


def _limits(world: World, pools: dict[Hashable, list[Block]]) -> dict[Hashable, int]:
    turnover = world.settings.turnover_minutes
    limits: dict[Hashable, int] = {(d.surgeon, d.date): d.minutes for d in world.surgeon_days}
    for key, blocks in pools.items():
        if blocks[0].cases is not None:
            limits["cases", key] = sum(block.cases or 0 for block in blocks)
        if blocks[0].minutes is not None:
            limits["minutes", key] = sum((block.minutes or 0) + turnover for block in blocks)
    return limits
