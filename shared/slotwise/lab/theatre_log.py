"""A simulated theatre log, in which plans are biased and some lengths vary more than others."""

import datetime as dt

import numpy as np

from slotwise.domain.estimates import PastCase
from slotwise.domain.values import DAY, DAY_MINUTES

FIRST_DAY = dt.date(2026, 1, 5)
_SPECIALTIES = ("Orthopaedics", "Urology", "General surgery", "Gynaecology")


def simulate_log(
    seed: int, operations: int, *, procedures: int = 40, surgeons: int = 8, days: int = 360
) -> list[PastCase]:
    """Oldest first. A few procedures are common, and most are rare."""
    rng, kinds = np.random.default_rng(seed), len(_SPECIALTIES)
    usual, bias = rng.normal(4.3, 0.45, procedures), rng.normal(0.1, 0.15, procedures)
    spread, pace = 0.2 * np.exp(rng.normal(0, 0.3, procedures)), rng.normal(0, 0.1, surgeons)
    shares = 1 / np.arange(1, procedures + 1)
    log = []
    for number, kind in enumerate(rng.choice(procedures, operations, p=shares / shares.sum())):
        surgeon = rng.choice(np.arange(kind % kinds, surgeons, kinds))
        # What the surgeon knows of this patient, and so puts into the plan.
        known = rng.normal(0, 0.15)
        luck = spread[kind] * rng.standard_t(6)
        actual = np.exp(usual[kind] + bias[kind] + pace[surgeon] + 0.7 * known + luck)
        log.append(
            PastCase(
                procedure=f"Procedure {kind + 1}",
                surgeon=f"Surgeon {surgeon + 1}",
                specialty=_SPECIALTIES[kind % kinds],
                date=FIRST_DAY + days * number // operations * DAY,
                minutes=15 * max(1, round(float(np.exp(usual[kind] + known)) / 15)),
                actual_minutes=int(np.clip(actual, 5, DAY_MINUTES)),
            )
        )
    return log
