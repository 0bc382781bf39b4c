"""The room that a planner holds for urgent cases, and that few others can take once released."""

import numpy as np

from slotwise.forecasting.model import NEVER, Model

# With a usual notice longer than this, room that is released late suits only volunteers.
SHORT_NOTICE_DAYS = 7
# As `lookahead` holds room: for the urgent cases expected and so many deviations, up to a share.
_DEVIATIONS, _MOST_HELD = 3, 0.35


def shares_held(model: Model) -> list[float]:
    """By team, the share of its time that is lost unless urgent cases or volunteers take it."""
    teams, kinds = len(model.teams), model.referrals.kinds
    if model.is_fifo or model.usual_notice <= SHORT_NOTICE_DAYS:
        return [0] * teams
    real = [each for each in model.sessions if each.size < NEVER - 1]
    weekly = (
        np.bincount([s.team for s in real], [s.size for s in real], teams) * 7 / max(1, model.days)
    )
    homes = model.homes[kinds["owner"]]
    is_counted = np.array([team.usual.places < NEVER for team in model.teams])
    sizes = np.where(is_counted[homes], 1, kinds["minutes"] + model.turnover)
    work = 7 * model.referrals.daily * sizes
    whole, squares = np.bincount(homes, work, teams), np.bincount(homes, work * sizes, teams)
    urgent = work[kinds["urgency"] == 3].sum() / max(work.sum(), 1e-9)
    held = urgent * whole + _DEVIATIONS * np.sqrt(urgent * squares)
    return [min(float(share), _MOST_HELD) for share in held / np.maximum(weekly, 1)]
