"""Letters to print, texts and links for a mail merge, and the templates of both."""

import asyncio
import datetime as dt
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field, RootModel

from slotwise.domain.settings import LanguageCode
from slotwise.domain.values import Record
from slotwise.explaining.languages import language_of
from slotwise.formats.exports.spreadsheets import Cell
from slotwise.gateway.access.guard import GuardDep
from slotwise.gateway.auth import Coordinator, Reader
from slotwise.gateway.bodies import documented, read_model
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.downloads import spreadsheet
from slotwise.gateway.integrations.outbox import OUTBOX
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.letters import batches, templates
from slotwise.gateway.letters.batches import Letter, Which
from slotwise.gateway.letters.printing import printable
from slotwise.gateway.patient_page import finding
from slotwise.gateway.problems import malformed
from slotwise.messages.access import AccessNoted
from slotwise.messages.patients import (
    MAX_BATCH_LETTERS,
    LettersSent,
    Marks,
    Medium,
    Occasion,
    TemplatesSaved,
)

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Letters"])

_TEXTS = {"type": "object", "additionalProperties": {"type": ["string", "null"]}}


class Letters(BaseModel):
    total: int = Field(description=f"Of which one answer has up to {MAX_BATCH_LETTERS:,}.")
    letters: list[Letter]


class Sent(Record):
    marks: Marks


class Templates(RootModel[dict[Occasion, dict[Medium, str | None]]]):
    """By occasion, the templates of the `letter` and the `sms`."""


class _Written(NamedTuple):
    letters: list[Letter]
    total: int
    today: dt.date
    language: LanguageCode


async def _write(
    list_id: ListPath,
    request: Request,
    gateway: GatewayDep,
    guard: GuardDep,
    caller: Coordinator,
    which: Which = "unsent",
    case_id: Annotated[list[str], Query(max_length=100, description="Just these.")] = [],  # noqa: B006
    language: Annotated[LanguageCode | None, Query(description="If not the list's.")] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> _Written:
    """Each holds its patient's link, so each is audited."""

    def write() -> _Written:
        states, base = states_of(gateway), str(request.base_url)
        batch = states.addressees(list_id, which, case_id, offset)
        composer = states.composer(list_id, language or batch.language, guard.config)
        letters = [
            batches.write(composer, each, finding.url_of(gateway, list_id, each.entry, base))
            for each in batch.addressees
        ]
        return _Written(letters, batch.total, batch.today, composer.language.code)

    def is_first_batch() -> bool:
        with states_of(gateway).outboxes.open(list_id) as outbox:
            return not outbox.stationery.has_letters

    written = await asyncio.to_thread(write)
    if await asyncio.to_thread(is_first_batch):
        await states_of(gateway).record(OUTBOX, list_id, LettersSent(marks={}), caller.name)
    notes = (AccessNoted(action="letter.issued", case_id=each.case_id) for each in written.letters)
    await asyncio.gather(*(gateway.log(list_id, note, caller.name) for note in notes))
    return written


Written = Annotated[_Written, Depends(_write)]


@router.get("/letters")
async def read_letters(written: Written) -> Letters:
    """Each case's letter, text message and link, for those who must hear soonest first."""
    return Letters(total=written.total, letters=written.letters)


def _cell(value: Cell | dt.datetime) -> Cell:
    return f"{value:%Y-%m-%d %H:%M}" if isinstance(value, dt.datetime) else value


@router.get("/letters.{suffix}", response_class=Response)
def export_letters(
    list_id: ListPath, suffix: Literal["html", "csv", "xlsx"], request: Request, written: Written
) -> Response:
    """The same to print, or for a mail merge. The header `Slotwise-Total` counts them all."""
    headings = list(Letter.model_fields)
    rows = ([_cell(value) for _, value in letter] for letter in written.letters)
    if suffix == "html":
        response = printable(request, written.letters, language_of(written.language), written.today)
    else:
        response = spreadsheet(f"{list_id}-letters.{suffix}", "Letters", headings, rows)
    response.headers["Slotwise-Total"] = str(written.total)
    return response


@router.post("/letters/sent", openapi_extra=documented(Sent.model_json_schema()))
async def mark_as_sent(
    list_id: ListPath, request: Request, gateway: GatewayDep, caller: Coordinator
) -> Sent:
    """These cases leave `unsent` until there is something new to say. Gives those still kept."""
    sent = await read_model(request, Sent)

    def of_known_cases() -> dict[str, str]:
        with gateway.horizon(list_id) as horizon:
            return {key: m for key, m in sent.marks.items() if finding.record_of(horizon, key)}

    marks = await asyncio.to_thread(of_known_cases)
    await states_of(gateway).record(OUTBOX, list_id, LettersSent(marks=marks), caller.name)
    return Sent(marks=marks)


@router.get("/templates/{language}")
async def read_templates(
    list_id: ListPath, language: LanguageCode, gateway: GatewayDep, guard: GuardDep, _: Reader
) -> Templates:
    """The hospital's own templates, or else Slotwise's."""
    await gateway.require_list(list_id)
    composer = await asyncio.to_thread(states_of(gateway).composer, list_id, language, guard.config)
    return Templates(
        {o: {m: composer.template(o, m) for m in templates.MEDIA} for o in templates.OCCASIONS}
    )


@router.put(
    "/templates/{language}",
    openapi_extra=documented({"type": "object", "additionalProperties": _TEXTS}),
)
async def put_templates(
    list_id: ListPath,
    language: LanguageCode,
    request: Request,
    gateway: GatewayDep,
    guard: GuardDep,
    caller: Coordinator,
) -> Templates:
    """Replaces them all. One that is left out or empty goes back to Slotwise's own."""
    await gateway.require_list(list_id)
    own: dict[Occasion, dict[Medium, str]] = {}
    faults = []
    for occasion, by_medium in (await read_model(request, Templates)).root.items():
        for medium, given in by_medium.items():
            text = templates.tidied(given or "")
            if text not in ("", templates.usual(medium, language_of(language))):
                own.setdefault(occasion, {})[medium] = text
                causes = templates.faults(text, occasion, medium)
                faults += [(f"{occasion}.{medium}", cause) for cause in causes]
    if faults:
        raise malformed(faults)
    saved = TemplatesSaved(language=language, templates=own)
    await states_of(gateway).record(OUTBOX, list_id, saved, caller.name)
    await gateway.log(list_id, AccessNoted(action="templates.saved", detail=language), caller.name)
    return await read_templates(list_id, language, gateway, guard, caller)
