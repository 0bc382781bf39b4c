"""Every rule, declared once with its code, wording and remedy."""

from slotwise.domain.rulebook import capacities, choices, gates  # noqa: F401
