"""A patient's link, for a coordinator to pass on."""

import asyncio
import datetime as dt

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from slotwise.domain.entry import Entry
from slotwise.gateway.auth import Coordinator
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.gateway.patient_page import finding
from slotwise.gateway.problems import Problem
from slotwise.messages.access import AccessNoted

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Access"])


class PatientLink(BaseModel):
    url: str
    offer_id: str | None = Field(description="Of the open offer, if there is one.")
    expires_at: dt.datetime | None = Field(description="When that stops taking an answer.")


def _entry(gateway: Gateway, list_id: str, case_id: str) -> Entry:
    with gateway.horizon(list_id) as horizon:
        if record := finding.record_of(horizon, case_id):
            return finding.entry_of(record)
    raise Problem(404, f"no such case is on this list, or left it in {finding.DAYS_SHOWN} days")


@router.get("/cases/{case_id:id}/link")
async def read_patient_link(
    list_id: ListPath, case_id: str, request: Request, gateway: GatewayDep, caller: Coordinator
) -> PatientLink:
    """Whoever has the link can act as the patient, so asking for it is audited."""
    entry = await asyncio.to_thread(_entry, gateway, list_id, case_id)
    offer = entry.offer
    detail = f"offer {offer.offer_id}" if offer else None
    noted = AccessNoted(action="link.issued", case_id=case_id, detail=detail)
    await gateway.log(list_id, noted, caller.name)
    return PatientLink(
        url=finding.url_of(gateway, list_id, entry, str(request.base_url)),
        offer_id=offer.offer_id if offer else None,
        expires_at=offer.expires_at if offer else None,
    )
