"""The paper's agents play on the list, and a guard holds their bids to the hard rules."""

from slotwise.marl.library import Library
from slotwise.planning.mappo.planner import Mappo


def create() -> Mappo:
    return Mappo(Library.from_environment())
