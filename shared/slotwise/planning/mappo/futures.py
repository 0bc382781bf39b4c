"""Who else will want a rolling list's room, as a board of the game needs to know it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from slotwise.domain.records import CATEGORIES, Case
from slotwise.marl.board import Rivals
from slotwise.marl.forecast import sample_arrivals
from slotwise.marl.health import URGENCY
from slotwise.marl.position import claims
from slotwise.marl.protocol import Floats
from slotwise.planning.lookahead import evidence
from slotwise.planning.mappo.inflow import Inflow
from slotwise.planning.mappo.players import Player
from slotwise.planning.mappo.theatres import Theatres

_FUTURES = 24


class Futures:
    """For one plan. Arrivals come at the list's own rates, with their own notice."""

    def __init__(self, theatres: Theatres, inflow: Inflow) -> None:
        self._theatres, schedule, settings = theatres, theatres.schedule, theatres.schedule.settings
        notices = [max(1, settings.notice(urgency)) for urgency in URGENCY.tolist()]
        first_day = np.array(notices) + theatres.day_of(schedule.today)
        size = np.ones(CATEGORIES)
        if theatres.in_minutes:
            size = inflow.minutes / np.maximum(inflow.cases, 1e-9) + settings.turnover_minutes
        # One day's plans share their futures. With new ones, each would give a little more away.
        rng = np.random.default_rng(schedule.today.toordinal())
        self.arrivals = sample_arrivals(
            rng, inflow.cases[None], size[None], _FUTURES, theatres.days, first_day + 1
        )

        answers = evidence.answers(schedule)
        filling = [max(1, ceil(answers.days_to_fill(notice))) for notice in notices]
        targets = np.array([settings.target(urgency).days for urgency in URGENCY.tolist()])
        undated = schedule.waiting - theatres.sketch.places.keys()
        self.rivals = Rivals(
            claim=claims(settings.priority, targets, theatres.days),
            undated=self._load([schedule.entries[case_id].case for case_id in undated]),
            next_day=(first_day + filling)[None],
        )

    def note(self, players: Iterable[Player]) -> None:
        """These have had their turn, and perhaps a date."""
        places = self._theatres.sketch.places
        dated = [e.case for p in players for e in p.chain if not e.place and e.case_id in places]
        undated = np.subtract(self.rivals.undated, self._load(dated))
        self.rivals = replace(self.rivals, undated=undated)

    def _load(self, cases: Sequence[Case]) -> Floats:
        turnover = self._theatres.schedule.settings.turnover_minutes
        in_minutes = self._theatres.in_minutes
        sizes = [(case.minutes or 0) + turnover if in_minutes else 1 for case in cases]
        categories = np.array([case.category for case in cases], np.intp)
        return np.bincount(categories, sizes, CATEGORIES)[None].astype(float)
