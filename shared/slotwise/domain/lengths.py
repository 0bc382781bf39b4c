"""What has been learnt about lengths, and the estimate that it gives for a case.

Learning is slow and is done outside the log. This is only sums over its logged result.
"""

import datetime as dt
from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from math import exp, fsum, log, sqrt
from typing import Literal, NamedTuple

from slotwise.domain.estimates import Estimate, PastCase, Source
from slotwise.domain.names import name_key
from slotwise.domain.records import Case, ListedCase
from slotwise.domain.values import DAY_MINUTES, Record

# A term's key begins with its factor's letter.
LEVEL, SLOPE, SPECIALTY, FAMILY, PROCEDURE, OWN_SLOPE, SURGEON, PAIR = "lxkfpqsb"
# Added to a procedure's key: the mean of the surgeons who have done it.
ANY_SURGEON = "a"
# However alike a procedure's operations were, they vary this share as much as the others.
LEAST_SPREAD = 0.25
# A fit's `shape` is its errors at these quantiles, which cut them into equal shares.
QUANTILES = tuple((2 * n + 1) / 50 for n in range(25))
_P10, _P50, _P90 = map(QUANTILES.index, (0.1, 0.5, 0.9))


@lru_cache(maxsize=65_536)
def token(name: str | None) -> str:
    """Short whatever the name, so that all that is learnt fits one message."""
    return blake2b(name_key(name).encode(), digest_size=5).hexdigest() if name else ""


def family_of(procedure: str | None) -> str:
    """In OPCS, CPT and ICD-9, codes that begin alike are operations on the same part."""
    start = name_key(procedure or "")[:3]
    return token(start) if any(map(str.isdigit, start)) else ""


class Kin(NamedTuple):
    """A procedure, and the kinds that it is drawn towards while it is rare."""

    procedure: str
    family: str
    specialty: str
    seen: int = 0
    # The mean logarithm of its planned minutes.
    usual: float = 0


class Term(NamedTuple):
    effect: float
    spread: float
    # What is still unknown of the effect, as a share of an operation's own variance.
    doubt: float


def terms_of(kin: Kin, surgeon: str, planned: float | None) -> Iterator[tuple[str, float]]:
    """Each key with its value. `planned` is a logarithm."""
    yield LEVEL, 1
    for factor, key in (SPECIALTY, kin.specialty), (FAMILY, kin.family), (SURGEON, surgeon):
        if key:
            yield factor + key, 1
    if kin.procedure:
        yield PROCEDURE + kin.procedure, 1
        if surgeon:
            yield PAIR + kin.procedure + surgeon, 1
        if planned is not None and kin.usual:
            yield OWN_SLOPE + kin.procedure, planned - kin.usual


class Fit(Record):
    """A regression of the logarithm of a length, and another of how far that errs."""

    terms: dict[str, Term]
    # By factor, the doubt about a term that has not been seen.
    unseen: dict[str, float]
    shape: tuple[float, ...]
    # The least, mean and greatest logarithm of planned minutes, if the fit uses them.
    planned: tuple[float, float, float] | None = None

    def lengths(self, kin: Kin, surgeon: str, minutes: int | None) -> list[float]:
        """At each of the quantiles."""
        centre = spread = doubt = 0.0
        if self.planned and minutes:
            least, mean, most = self.planned
            # Beyond what was seen, a length grows in proportion to the plan.
            centre, within = log(minutes), min(max(log(minutes), least), most)
            values = [*terms_of(kin, surgeon, within), (SLOPE, within - mean)]
        else:
            values = [*terms_of(kin, surgeon, None)]
        if SURGEON + surgeon not in self.terms:
            values.append((ANY_SURGEON + kin.procedure, 1))
        # What a case does not say is as much in doubt as what has not been seen.
        values += [(PROCEDURE, 1)] * (not kin.procedure) + [(SURGEON, 1), (PAIR, 1)] * (not surgeon)
        for key, value in values:
            term = self.terms.get(key) or Term(0, 0, self.unseen.get(key[0], 0))
            centre += term.effect * value
            spread += term.spread * value
            doubt += term.doubt
        scale = max(1 + spread, LEAST_SPREAD) * sqrt(1 + doubt)
        return [min(max(exp(centre + scale * error), 1), DAY_MINUTES) for error in self.shape]


class Accuracy(Record):
    """Mean absolute errors in minutes, each operation judged by a fit that had not seen it."""

    operations: int
    given: float
    learnt: float


class Lengths(Record):
    version: Literal[1] = 1
    # How many operations were learnt from, and the date of the last.
    operations: int
    until: dt.date | None
    # By the token of each code and name.
    procedures: dict[str, Kin]
    # Each surgeon's commonest, for a procedure that has not been seen.
    specialties: dict[str, str]
    unplanned: Fit
    planned: Fit | None = None
    accuracy: Accuracy | None = None

    @property
    def summary(self) -> str:
        text = f"Lengths were learnt from {self.operations:,} operations."
        if (tried := self.accuracy) is None:
            return text
        return (
            f"{text} On operations that were held out, the estimates were {tried.learnt:.0f}"
            f" minutes off on average, and the planned lengths {tried.given:.0f}."
        )

    def kin(self, case: Case | PastCase) -> Kin:
        if known := self.procedures.get(token(case.procedure)):
            return known
        specialty = token(case.specialty) or self.specialties.get(token(case.surgeon), "")
        return Kin(token(case.procedure), family_of(case.procedure), specialty)

    def estimate(self, case: Case | PastCase) -> Estimate:
        kin, given = self.kin(case), case.minutes
        fit = self.planned if given and self.planned else self.unplanned
        lengths = fit.lengths(kin, token(case.surgeon), given)
        if given and not (self.planned or kin.seen):
            # Nothing that was learnt says more of this case than its own minutes do.
            lengths = [min(max(each * given / lengths[_P50], 1), DAY_MINUTES) for each in lengths]
        mean = fsum(lengths) / len(lengths)
        return Estimate(
            minutes=round(lengths[_P50]),
            p10=round(lengths[_P10]),
            p90=round(lengths[_P90]),
            mean=round(mean),
            sd=round(sqrt(fsum((each - mean) ** 2 for each in lengths) / len(lengths))),
            alike=kin.seen,
            given=given,
        )


def estimated(
    case: ListedCase, lengths: Lengths | None, source: Source, *, keeps_minutes: bool = False
) -> ListedCase:
    """With its estimate, and the minutes to plan with. `source` is the list's own choice."""
    given = case.as_given()
    if lengths is None:
        return case if keeps_minutes else given
    estimate, minutes = lengths.estimate(given), given.minutes
    # Without minutes or a known procedure, the estimate is only that of any operation.
    is_guess = minutes is None and estimate.is_rough
    if keeps_minutes:
        minutes = case.minutes
    elif (case.lengths or ("given" if is_guess else source)) == "learnt":
        minutes = estimate.minutes
    if (estimate, minutes) == (case.estimate, case.minutes):
        return case
    return case.model_copy(update={"estimate": estimate, "minutes": minutes})
