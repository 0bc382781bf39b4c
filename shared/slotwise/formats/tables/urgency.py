"""Hospitals' words for urgency, on our scale: 3 is the most urgent."""

from collections.abc import Mapping

from slotwise.formats.tables.headings import key

# Each goes to the urgency whose default target (30, 90 or 365 days) is nearest its own deadline.
_LABELS = {
    3: "p1 p1a p1b p2 cat1 category1 urgent veryurgent high emergency immediate stat asap 2ww",
    2: "p3 cat2 category2 semiurgent soon medium moderate",
    1: "p4 cat3 category3 routine nonurgent noturgent low elective",
}
_URGENCIES = {label: urgency for urgency, labels in _LABELS.items() for label in labels.split()}


def urgency_of(label: str, site_labels: Mapping[str, int]) -> int | None:
    """What a label means, if anything. A site's own labels come first."""
    wanted = key(label)
    for own, urgency in site_labels.items():
        if key(own) == wanted:
            return urgency
    return _URGENCIES.get(wanted)
