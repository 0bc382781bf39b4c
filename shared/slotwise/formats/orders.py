"""An order, however it came: a case is listed, changed, held or put before a coordinator."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import ValidationError

from slotwise.domain.errors import describe
from slotwise.domain.records import Case, ListedCase
from slotwise.formats import patients, procedures
from slotwise.formats.patients import Patient
from slotwise.formats.procedures import Service
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages import hospital
from slotwise.messages.feeds import DoubtfulOrder

MAX_DOUBTFUL_ORDERS = 10_000
# What an order's cancellation is stamped as.
ORDER = "order"
DIED = "the patient is recorded as having died"

# "active" ends a sender's own hold, and says nothing of a patient whom someone here found unfit.
Hold = Literal["held", "released", "active"]


@dataclass
class Order:
    case_id: str
    # Where in the message it is, for refusals.
    where: str
    fields: dict[str, Any]
    patient: Patient = field(default_factory=Patient)
    services: Sequence[Service] = ()
    hold: Hold | None = None
    # Why it may be no operation, which the list's procedures overrule; and a doubt that stands.
    sign: str | None = None
    doubt: str | None = None
    # The case whose place in the queue it takes.
    replaces: Case | None = None


def place(translation: Translation, order: Order) -> Case:
    """List a case, or change only the given fields of a known one. Returns it as it will be."""
    case_id = order.case_id
    translation.refuse_closed(case_id, order.where)
    known = translation.case(case_id)
    fields = _news(translation, order, known)
    if known is None:
        fields = _defaults(translation, order, fields) | fields
    if order.patient.keys and not (known and known.patient):
        fields["patient"] = patients.key_for(translation, order.patient)
    before = known.model_dump(include=set(Case.model_fields)) if known else {}
    try:
        case = Case(**before | fields | {"case_id": case_id})
    except ValidationError as error:
        raise Refusal("value", describe(error), order.where) from None
    identities = patients.identities_of(translation, known) if known else ()
    patients.learn(translation, case, order.patient, identities)
    if fields.get("due") and case.due and case.due < translation.schedule.today:
        translation.warn(f"case {case_id} was due on {case.due}, so it is overdue already")

    data = case.model_dump(mode="json", include={"case_id", *fields})
    if isinstance(known, ListedCase):
        if any(getattr(case, name) != getattr(known, name) for name in fields):
            translation.events.append(hospital.CaseChanged(**data))
    elif doubt := _doubt(translation, order, case):
        _queue(translation, case, doubt)
    else:
        translation.events.append(hospital.CaseSet(**data))
    usual = translation.procedure(case.procedure)
    follows = isinstance(known, ListedCase) and "minutes" in known.usual and "minutes" not in fields
    if usual and (follows or not case.minutes):
        return case.model_copy(update={"minutes": usual.minutes})
    return case


def _news(translation: Translation, order: Order, known: Case | None) -> dict[str, Any]:
    """The fields to set: those given, less any that a later message has spoken of."""
    fields, case_id = dict(order.fields), order.case_id
    if order.services and (name := procedures.name_of(translation, order.services[0])):
        fields["procedure"] = name
    elif order.services and not (known and known.procedure):
        translation.warn(f"case {case_id[:128]} has no code for its procedure; text is not kept")
    if known:
        # An amendment carries its own date, which must not cost the patient their turn.
        fields.pop("listed", None)
    matters = {*fields, *(["ready"] if order.hold else [])}
    late = translation.overtaken(case_id, *matters) if known else set()
    translation.stamp(case_id, matters - late)
    if order.hold and "ready" not in late:
        readiness = _readiness(translation, order, known)
        fields = fields | readiness if order.hold == "held" else readiness | fields
    if late:
        names = ", ".join(sorted(late))
        translation.warn(f"case {case_id} keeps its {names}, as a later message has been applied")
    return {name: value for name, value in fields.items() if name not in late}


def _readiness(translation: Translation, order: Order, known: Case | None) -> dict[str, bool]:
    case_id, before = order.case_id, translation.source(order.case_id).ready_before_hold
    ready = known.ready if known else True
    if order.hold == "held":
        if ready or before is None:
            translation.remember(case_id, ready_before_hold=order.fields.get("ready", ready) != 0)
        return {"ready": False}
    translation.remember(case_id, ready_before_hold=None)
    if ready:
        return {}
    if before or (before is None and order.hold == "released"):
        return {"ready": True}
    if "ready" not in order.fields:
        translation.warn(f"case {case_id} is still not ready, as no hold of this order made it so")
    return {}


def _defaults(translation: Translation, order: Order, fields: dict[str, Any]) -> dict[str, Any]:
    defaults = procedures.usual_fields(translation, order.services)
    if old := order.replaces:
        defaults |= _inherited(translation, order, old, fields)
    elif "urgency" not in fields:
        case_id = order.case_id[:128]
        if "urgency" not in defaults:
            raise Refusal("required", f"case {case_id} needs a priority")
        translation.warn(f"case {case_id} has no priority, so it has urgency {defaults['urgency']}")
    return defaults


def _inherited(
    translation: Translation, order: Order, old: Case, fields: dict[str, Any]
) -> dict[str, Any]:
    """The patient has waited, and is as fit and as free, whatever the order's number."""
    kept = {"urgency", "unavailable", "preferred", "short_notice", "surgeon", "specialty"}
    if not translation.source(old.case_id).ready_before_hold:
        kept.add("ready")
    if not order.services or fields.get("procedure") == old.procedure:
        kept |= {"procedure", "minutes", "needs"} - set(getattr(old, "usual", ()))
    inherited = old.model_dump(include=kept, exclude_defaults=True)
    if dates := [date for date in (old.listed, fields.pop("listed", None)) if date]:
        inherited["listed"] = min(map(str, dates))
    urgency, schedule = fields.get("urgency", old.urgency), translation.schedule
    if old.due and urgency in range(old.urgency, 4):
        sooner = schedule.today + schedule.settings.target(urgency)
        inherited["due"] = old.due if urgency == old.urgency else min(old.due, sooner)
    return inherited


def _doubt(translation: Translation, order: Order, case: Case) -> str | None:
    if order.doubt:
        return order.doubt
    if queued := translation.doubtful(order.case_id):
        return queued.doubt
    if patients.is_known_dead(translation, order.patient):
        return DIED
    if translation.overtaken(order.case_id, ORDER):
        return "its cancellation, which was written later, came first"
    has_length = case.minutes is not None
    return procedures.doubt_of(translation, order.services, order.sign, has_length=has_length)


def _queue(translation: Translation, case: Case, doubt: str) -> None:
    today, queued = translation.schedule.today, translation.doubtful(case.case_id)
    if not queued and len(translation.memory.doubtful) >= MAX_DOUBTFUL_ORDERS:
        cause = f"{MAX_DOUBTFUL_ORDERS:,} doubtful orders wait; name the profile's procedures"
        raise Refusal("conflict", f"case {case.case_id} is not kept, as {doubt} and {cause}")
    order = translation.notes.orders[case.case_id] = DoubtfulOrder(
        case=case.model_copy(update={"listed": case.listed or today}),
        doubt=doubt,
        received=queued.received if queued else today,
        dismissed=bool(queued and queued.dismissed),
    )
    fate = "a coordinator has dismissed it" if order.dismissed else "it waits for a coordinator"
    translation.warn(f"case {case.case_id} is not listed, as {doubt}; {fate}")
