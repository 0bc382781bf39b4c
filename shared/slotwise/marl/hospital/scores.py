"""What finished games are judged by: the measures of `slotwise simulate --hospital`."""

import numpy as np

from slotwise.marl.hospital.game import HospitalGame
from slotwise.marl.hospital.state import NEVER


def scores(game: HospitalGame, teams: slice = slice(None)) -> dict[str, float]:
    """Of these teams together, as one hospital."""
    runs, cases = game.runs[teams], game.cases[teams]
    is_real = np.arange(cases.shape[1]) < runs["cases"][:, None]
    ended = np.minimum(cases["treated"], game.days)
    since = np.where(is_real, cases["severe_since"], NEVER)
    # Those who became severe at the very end have had no time to be treated.
    is_severe = (since >= 0) & (since < game.days - runs["targets"][:, 2:])

    is_routine = is_real & (cases["category"] < 4) & ~cases["is_volunteer"]
    waits = []
    for sign in (1, -1):
        length = np.where(is_routine, sign * cases["slot"], -NEVER)
        is_extreme = is_routine & (length == length.max(axis=1, keepdims=True))
        total = ((ended - cases["listed"]) * is_extreme).sum(axis=1)
        waits.append((total / np.maximum(1, is_extreme.sum(axis=1))).sum())

    def ratio(part: str, whole: str) -> float:
        return float(runs[part].sum() / max(1, runs[whole].sum()))

    return {
        "used": 100 * ratio("operating_minutes", "theatre_minutes"),
        "urgent": float((ended - since)[is_severe].sum() / max(1, is_severe.sum())),
        "overdue": float(runs["overdue_days"].sum() / game.days),
        "offers": ratio("late_offers", "operations"),
        "length": float(waits[0] / max(1, waits[1])),
        "overruled": 100 * ratio("overruled", "offers"),
    }
