"""Hospitals' words for whether a patient is fit for surgery."""

from collections.abc import Mapping

from slotwise.formats.tables.headings import key

_LABELS = {
    True: "fit, fit for surgery, fit to proceed, medically fit, ready, ready for surgery, "
    "ready for care, pass, passed, cleared, clear, approved, complete, completed, done, ok, "
    "not required, not needed",
    False: "unfit, not fit, not yet fit, not fit for surgery, unfit for surgery, medically unfit, "
    "temporarily unfit, not ready, not ready for surgery, not ready for care, fail, failed, "
    "not passed, not cleared, pending, waiting, expired, lapsed, outstanding, incomplete, "
    "not complete, not done, not started, not assessed, not booked, in progress, on hold, "
    "deferred, required, needs assessment, needs review, under review, tbc",
}
_READY = {key(label): ready for ready, labels in _LABELS.items() for label in labels.split(", ")}


def readiness_of(label: str, site_labels: Mapping[str, bool]) -> bool | None:
    """What a label means, if anything. A site's own labels come first."""
    wanted = key(label)
    for own, ready in site_labels.items():
        if key(own) == wanted:
            return ready
    if wanted.startswith(("awaiting", "pending")):
        return False
    # "Fit?" is a doubt.
    return None if "?" in label else _READY.get(wanted)
