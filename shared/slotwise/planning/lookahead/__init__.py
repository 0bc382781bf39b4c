"""The planner that minimises the objective while holding room for patients not yet listed."""

from slotwise.planning.lookahead.planner import Lookahead, create

__all__ = ["Lookahead", "create"]
