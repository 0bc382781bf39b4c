"""A list as the agents' hospital game, for training on it."""

from fastapi import APIRouter

from slotwise.domain.errors import InputError
from slotwise.gateway.auth import Reader
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.problems import Problem
from slotwise.marl.hospital.own_list import CaseMix
from slotwise.planning.mappo.fitting import case_mix

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Schedule"])


@router.get("/case-mix")
def read_case_mix(list_id: ListPath, gateway: GatewayDep, _: Reader) -> CaseMix:
    """Each team's timetable, lengths and rates. `slotwise train --list` learns from them."""
    with gateway.horizon(list_id) as horizon:
        try:
            return case_mix(horizon.schedule)
        except InputError as error:
            raise Problem(409, str(error)) from None
