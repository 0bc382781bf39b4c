"""A list with something on every page of the console, and markup in every name."""

from urllib.parse import quote

from tests.support.server import block, case, day, event

MARKUP = "<img src=x>\"'&"


def busy_list(server, **settings):
    waiting_list = server.new_list(max_declines=1, offer_hours=24, outcomes="recorded", **settings)
    theatre = {"room": f"R{MARKUP}", "surgeon": f"S{MARKUP}", "start": "08:30", "minutes": 240}
    waiting_list.given(
        block(2, f"b/{MARKUP}", specialty="general", **theatre),
        block(3, "lost", specialty="eyes"),
        block(9, "later", cases=9, target=6, specialty="general"),
        event("resource.set", resource="robot", capacity=1),
        event("procedure.set", procedure=f"P{MARKUP}", name=f"N{MARKUP}", needs=["robot"]),
        event("surgeon.set", surgeon=f"S{MARKUP}", date=day(9), minutes=300),
        case(f"c/{MARKUP}", 3, minutes=60, specialty="general", unavailable=[day(20)]),
        case("offered", 2, minutes=60, specialty="general", due=day(1)),
        case("refuses", minutes=60, specialty="general"),
        case("loses", specialty="eyes"),
        block(0, "today", start="08:30", minutes=240, specialty="ears"),
        block(-1, "past", specialty="ears"),
        case(f"t/{MARKUP}", minutes=60, specialty="ears", booked_block="today"),
        case("awaits", specialty="ears", booked_block="past"),
        case("closed", minutes=30, specialty="general"),
    )
    waiting_list.accept(f"c/{MARKUP}", "loses")
    waiting_list.decline("refuses")
    waiting_list.tick(0, "21:00")
    assert server.http.patch(waiting_list.path, json={"approval": "manual"}).status_code == 200
    waiting_list.given(
        event("block.cancelled", block_id="lost"),
        event("case.withdrawn", case_id="closed"),
        case(f"d/{MARKUP}", minutes=60, specialty="general"),
    )
    # A case's page waits only briefly for its history, and is then served without it.
    for case_id in waiting_list.cases():
        waiting_list.get(f"/cases/{quote(case_id, safe='')}/history")
    return waiting_list


def full_morning(server, **settings):
    """Cases a, b and c fill block b2 from 08:30, an hour each. Block b9 is empty."""
    waiting_list = server.new_list(**settings)
    waiting_list.given(
        block(2, room="T1", start="08:30", minutes=180),
        block(9, room="T1", start="08:30", minutes=180),
        *(case(case_id, minutes=60, surgeon="Hip team") for case_id in "abc"),
    )
    waiting_list.accept(*"abc")
    return waiting_list


def swap(server):
    """A draft in which a booked patient gives up their place to an urgent one."""
    waiting_list = server.new_list(planner="lookahead")
    waiting_list.given(block(2), case("routine"))
    waiting_list.accept("routine")
    assert server.http.patch(waiting_list.path, json={"approval": "manual"}).status_code == 200
    waiting_list.given(block(27), case("urgent", 3, due=day(3)))
    return waiting_list


_ID = quote(f"/{MARKUP}", safe="")
# Each page, with something that it must show of that list.
PAGES = {
    "": f"R{MARKUP}",
    "/queue/drafts": f"d/{MARKUP}",
    "/queue/tell": "The block was cancelled",
    "/queue/outcomes": "awaits",
    "/queue/urgent": "No urgent patient needs room",
    "/queue/phone": "offered",
    "/queue/expiring": "11 hours",
    "/queue/lost": "The block was cancelled",
    "/queue/review": "declined too many dates",
    "/cases": f"c/{MARKUP}",
    f"/cases/c{_ID}": "Accepted by the patient",
    f"/cases/c{_ID}/game": f"The decision on c/{MARKUP}",
    f"/cases/d{_ID}": "Proposed, and waiting for approval",
    "/cases/offered": "The offer expires in 11 hours",
    "/cases/refuses": "A clinician should review this case",
    "/cases/loses": "The patient has not been told",
    "/cases/closed": "This case is withdrawn",
    "/blocks": f"S{MARKUP}",
    f"/blocks/b{_ID}": "Who could use the free room",
    f"/days/{day(2)}": f"c/{MARKUP}",
    "/queue/unready": "Everybody is ready",
    "/resources": "robot",
    f"/resources/robot/days/{day(2)}": "1 of 1 free",
    "/procedures": f"P{MARKUP}",
    "/lengths": "Too little history",
    "/gaps": "who could be offered it",
    "/meeting": f"S{MARKUP}",
    "/closures": "Public holidays",
    "/timetables": "Cancelled blocks",
    f"/days/{day(0)}": f"t/{MARKUP}",
    "/reports": "No outcome yet",
    "/reports/awaiting": "awaits",
    "/files": "Calendar file",
    "/planners": "No shadow planner",
    "/settings": "Waiting targets",
}
COORDINATORS_PAGES = {
    f"/blocks/b{_ID}/cancel": "7 days later",
    "/audit": "Who did what",
    "/letters": f"c/{MARKUP}",
    "/letters/templates": "Request to postpone",
}
