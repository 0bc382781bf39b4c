"""An appointment's general resources (AIG) as a case's needs."""

from slotwise.domain.values import MAX_NEEDS, Need
from slotwise.formats.hl7v2.message import Segments
from slotwise.formats.translation import Translation


def _resource(translation: Translation, segment: Segments) -> str | None:
    """AIG also names people and rooms. Only what the list counts is a need."""
    own = translation.profile.codes.get("needs", {})
    counted = {name.casefold(): name for name in translation.schedule.resources}
    for path in ("AIG-3.1", "AIG-3.2", "AIG-4.1", "AIG-4.2"):
        if (text := segment.get(path)) in own:
            return str(own[text])
        if text.casefold() in counted:
            return counted[text.casefold()]
    return None


def _days(segment: Segments, amount: str, unit: str) -> int:
    text = segment.get(amount)
    is_days = segment.get(unit).lower() in ("d", "day", "days")
    return int(text) if is_days and text.isascii() and text.isdecimal() and len(text) < 5 else 0


def needs_after(
    translation: Translation, before: tuple[Need, ...], kept: Segments, whole: Segments
) -> list[str] | None:
    """None if no AIG names a resource of the list. Needs that none names stay as they are."""
    named = [_resource(translation, segment) for segment in whole.each("AIG")]
    if None in named and translation.schedule.resources:
        translation.warn("an AIG names no resource of this list; see the profile's codes.needs")
    if not (names := {name.partition(":")[0] for name in named if name}):
        return None
    needs = [str(need) for need in before if need.resource not in names and not need.is_none]
    for segment in kept.each("AIG"):
        if resource := _resource(translation, segment):
            stays = [str(need) for need in before if need.resource == resource and need.days]
            days, quantity = _days(segment, "AIG-11", "AIG-12"), segment.get("AIG-6")
            if stays and not days:
                # A bed that is named without its days must not lose those that are known.
                needs += [stay for stay in stays if stay not in needs]
                continue
            offset = _days(segment, "AIG-9", "AIG-10") if days else 0
            need = resource if ":" in resource else str(Need(resource, days, offset))
            count = int(quantity) if quantity.isdecimal() and len(quantity) < 5 else 1
            # Each of several procedures may name the one robot.
            needs += [need] * (min(count, MAX_NEEDS + 1) - needs.count(need))
    if sorted(needs) == sorted(map(str, before)):
        return None
    return needs or ["none"]
