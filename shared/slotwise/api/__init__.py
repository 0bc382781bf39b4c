"""Slotwise from Python: read a waiting list, plan it, and ask why. See docs/python.md."""

from slotwise.api.planning import make_list, plan
from slotwise.api.results import Outcome, Plan
from slotwise.domain.closures import Closure
from slotwise.domain.errors import InputError
from slotwise.domain.estimates import PastCase
from slotwise.domain.records import Block, Case, Procedure, Resource, SurgeonDay
from slotwise.formats.appointments import Appointment
from slotwise.formats.files import read_list, read_mapping
from slotwise.formats.tables.reader import WaitingList

__all__ = [
    "Appointment",
    "Block",
    "Case",
    "Closure",
    "InputError",
    "Outcome",
    "PastCase",
    "Plan",
    "Procedure",
    "Resource",
    "SurgeonDay",
    "WaitingList",
    "make_list",
    "plan",
    "read_list",
    "read_mapping",
]
