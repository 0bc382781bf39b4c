"""A patient's link, for a coordinator to pass on."""

import asyncio
import datetime as dt

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from slotwise.domain.entry import Offer
from slotwise.gateway.access.links import patient_link
from slotwise.gateway.auth import Coordinator
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.gateway.problems import Problem
from slotwise.messages.access import AccessNoted

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Access"])


class PatientLink(BaseModel):
    url: str
    offer_id: str
    expires_at: dt.datetime = Field(description="When it stops taking an answer.")


def _open_offer(gateway: Gateway, list_id: str, case_id: str) -> Offer:
    with gateway.horizon(list_id) as horizon:
        if (entry := horizon.entries.get(case_id)) and entry.offer:
            return entry.offer
    raise Problem(404, "there is no open offer for such a case on this list")


@router.get("/cases/{case_id:id}/link")
async def read_patient_link(
    list_id: ListPath, case_id: str, request: Request, gateway: GatewayDep, caller: Coordinator
) -> PatientLink:
    """Whoever has the link can answer as the patient, so asking for it is audited."""
    offer = await asyncio.to_thread(_open_offer, gateway, list_id, case_id)
    noted = AccessNoted(action="link.issued", case_id=case_id, detail=f"offer {offer.offer_id}")
    await gateway.log(list_id, noted, caller.name)
    url = patient_link(gateway.secret_key, list_id, offer, str(request.base_url))
    return PatientLink(url=url, offer_id=offer.offer_id, expires_at=offer.expires_at)
