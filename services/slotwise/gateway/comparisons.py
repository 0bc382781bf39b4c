"""The comparison of a list's planner with its shadow, as the API and the console show it."""

import datetime as dt
from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel, Field

from slotwise.domain.settings import PlannerName
from slotwise.domain.shadow import LIMITS, MEASURES, Comparison, Difference
from slotwise.runtime.horizon import Horizon


class Total(BaseModel):
    """One measure over the days on which it had somebody to count."""

    days: int
    live: float = Field(description="The mean of those days.")
    shadow: float
    days_live_better: int | None = Field(description="Null where neither more nor less is better.")
    days_shadow_better: int | None


class ShadowView(BaseModel):
    planner: PlannerName
    shadow_planner: PlannerName | None
    is_under_way: bool
    next_at: dt.datetime | None = Field(description="If the list has changed since the latest.")
    failure: str | None = Field(description="Why the last attempt gave no comparison.")
    days: list[Comparison] = Field(description="Each day's last, the latest first.")
    totals: dict[str, Total]
    differences: list[Difference] = Field(description="Of the latest, the most urgent first.")
    limits: tuple[str, ...] = Field(LIMITS, description="What such a comparison cannot show.")


def shadow_view(horizon: Horizon) -> ShadowView:
    settings, state = horizon.schedule.settings, horizon.shadowing.value
    days = horizon.comparisons_in_force()
    is_behind = settings.shadow_planner and state.covers != horizon.replanning.value.wanted
    return ShadowView(
        planner=settings.planner,
        shadow_planner=settings.shadow_planner,
        is_under_way=bool(state.request) or state.is_asked_for,
        next_at=max(state.not_before, horizon.clock.value.now) if is_behind else None,
        failure=state.failure,
        days=days,
        totals={name: total for name in MEASURES if (total := _total(name, days))},
        differences=list(horizon.differences.value.cases),
    )


def _total(name: str, days: Sequence[Comparison]) -> Total | None:
    both = ((day.live.measures.get(name), day.shadow.measures.get(name)) for day in days)
    pairs = [(live, shadow) for live, shadow in both if live is not None and shadow is not None]
    if not pairs:
        return None
    # A lead must show in the figures that a person is given.
    digits, better = 3 if name.endswith("_ratio") else 1, MEASURES[name].better
    gaps = [round(live, digits) - round(shadow, digits) for live, shadow in pairs]
    leads = gaps if better == "higher" else [-gap for gap in gaps]
    return Total(
        days=len(pairs),
        live=fmean(live for live, _ in pairs),
        shadow=fmean(shadow for _, shadow in pairs),
        days_live_better=sum(lead > 0 for lead in leads) if better else None,
        days_shadow_better=sum(lead < 0 for lead in leads) if better else None,
    )
