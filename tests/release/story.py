"""What a release is put through before its data is kept. It speaks HTTP only.

`begin` comes before the last snapshot, and `go_on` is the log's tail. The tail holds what a later
rule may forbid or treat otherwise: folded again, it must still give what was published.
"""

import json
from urllib.parse import quote

from tests.support.access import client, link_to, new_token
from tests.support.hospital_messages import order
from tests.support.integrations import send_hl7, send_notices_to, upload, wait_for_failure
from tests.support.server import WaitingList, block, case, day, event, new_list, override

MAPPING = {"urgency_scale": "1-highest", "cases": {"columns": {"case_id": "Ticket"}}}
_OF_A_LIST = (
    "",
    "/schedule",
    "/blocks",
    "/draft",
    "/rejections",
    "/edits",
    "/mappings",
    "/profile",
)
_OF_A_CASE = ("", "/history", *(f"/explanation?audience={a}" for a in ("patient", "operator")))


def changed(case_id, **fields):
    return event("case.changed", case_id=case_id, **fields)


class Story:
    def __init__(self, server):
        self.server = server
        self.lists = {}
        # What a test needs to carry on: secrets, links and the messages that were sent.
        self.kept = {"tokens": {}, "sent": []}
        server.http.event_hooks["response"].append(self._note_events)

    def _note_events(self, response):
        request = response.request
        if request.url.path.endswith("/events") and response.is_success:
            results = json.loads(response.read())["results"]
            self.kept["sent"] += [
                {
                    "list": request.url.path.split("/")[3],
                    "token": request.headers["Authorization"].split()[1],
                    "event": sent,
                    "status": result["status"],
                }
                for sent, result in zip(json.loads(request.content), results, strict=True)
            ]

    def _list(self, name, *events, **settings):
        self.lists[name] = new_list(self.server.http, name, **settings)
        self.lists[name].given(*events)
        return self.lists[name]

    def begin(self):
        ward = self._list(
            "ward",
            *(block(n, room="OR1", start="08:00", minutes=240, target=200) for n in range(3, 10)),
            event("surgeon.set", surgeon="S1", date=day(3), minutes=120),
            case("booked", 3, minutes=90, surgeon="S1", specialty="hips", patient="p1"),
            case("done", 2, minutes=60, complexity=1, completeness=0, listed=day(-40)),
            case("gone", minutes=60, earliest=day(5), due=day(20), preferred=["tue"]),
            case("erased", minutes=30),
            timezone="Europe/London",
            turnover_minutes=15,
        )
        ward.accept("booked", "done")
        ward.given(
            event("case.completed", case_id="done"),
            event("case.withdrawn", case_id="gone"),
            event("case.erased", case_id="erased"),
        )
        assert ward.http.put(f"{ward.path}/mappings/pas", json=MAPPING).is_success
        profile = {"adt": {"urgency": ["ZWL-2"]}, "codes": {"urgency": {"1": 3}}}
        assert ward.http.put(f"{ward.path}/profile", json=profile).is_success
        self.kept["hl7"] = order("from-hl7")
        assert send_hl7(ward, self.kept["hl7"])[0] == "AA"
        for name in ("coordinator", "viewer", "revoked"):
            made = new_token(self.server, name.replace("revoked", "viewer"), ["ward"], name)
            self.kept["tokens"][name] = made["token"]
        assert self.server.http.delete(f"/v1/tokens/{made['token_id']}").is_success

        for name in ("swap", "changed-swap"):
            self._list(
                name,
                *(block(2), block(9)),
                *(case("gives-way", booked_block="b2"), case("worse", booked_block="b9")),
                planner="lookahead",
            )
        self._list(
            "long-group",
            *(block(n, minutes=120, start="08:00") for n in (2, 20)),
            # Three short cases will give way to a linked pair: five moves in one group.
            *(case(f"c{n}", minutes=40, booked_block="b2") for n in range(3)),
            case("worse", minutes=60, booked_block="b20"),
            case("follows", 3, minutes=60, after="worse", booked_block="b20"),
            planner="lookahead",
        )
        self._list("drafted", *map(block, range(3, 8)), case("a"), case("b"), approval="manual")
        self._list("agents", *map(block, range(3, 8)), case("a", 3), planner="mappo")
        self._list(
            "odd",
            *(block(2, room, room=room, start="08:00", minutes=240) for room in ("OR1", "OR2")),
            *(block(n, f"night{n}", room="OR3", start="23:00", minutes=300) for n in (1, 4)),
            block(0, "past", cases=2),
            *(block(n, cases=3) for n in (6, 7, 8)),
        )

    def go_on(self, receiver_url):
        self._swaps()
        self._same_times()
        self._changes_of_mind()
        self._drafts()
        self._two_senders()
        ward = self.lists["ward"]
        file = "Ticket,Priority,minutes\nfrom-file,2,45\n"
        assert upload(ward, params={"mapping": "pas"}, cases=file).is_success
        ward.given(case("declined", minutes=60, patient="p2"), case("too-long", minutes=600))
        ward.decline("declined")
        ward.given(event("patient.merged", patient="p2", into="p1"))
        ward.given(event("case.unavailable", case_id="declined", dates=[f"{day(20)}/{day(22)}"]))
        ward.refusal(case("booked"))
        self.lists["agents"].given(case("b", 2), case("c"))

        self.kept["notice_secret"] = send_notices_to(ward, receiver_url)
        self.kept["receiver"] = receiver_url
        ward.given(case("offered", 2, minutes=60))
        self.kept["link"] = link_to(ward, "offered")
        wait_for_failure(ward)

    def _swaps(self):
        for name, moves in (("swap", 2), ("changed-swap", 2), ("long-group", 5)):
            self.lists[name].given(changed("worse", urgency=3, due=day(2)))
            assert len(self.lists[name].case("worse")["offer"]["partners"]) == moves - 1
        self.lists["swap"].accept("gives-way")
        # The urgent half is no longer urgent, after the other has agreed to give way.
        self.lists["changed-swap"].accept("gives-way")
        self.lists["changed-swap"].given(changed("worse", urgency=1, due=day(60)))
        self.lists["changed-swap"].accept("worse")

    def _same_times(self):
        odd = self.lists["odd"]
        odd.given(
            # One patient, in two theatres at once.
            case("left", minutes=60, patient="p", booked_block="OR1", booked_start="08:00"),
            case("right", minutes=60, patient="p", booked_block="OR2", booked_start="08:00"),
            # 00:30 is on a date that the patient ruled out, though the block's own date is not.
            case("small-hours", minutes=60, unavailable=[day(5)]),
            override("small-hours", "night4", start="00:30"),
            case("overnight", minutes=240, booked_block="night1", booked_start="23:00"),
        )
        assert odd.case("small-hours")["booking"]["start"] == "00:30"
        odd.tick(1, "23:30")
        odd.given(case("long-ago", booked_block="past"))
        odd.tick(2, "00:30")
        assert {"overnight", "long-ago"}.isdisjoint(odd.cases())

    def _changes_of_mind(self):
        odd = self.lists["odd"]
        odd.given(case("pinned", booked_block="b6", pinned=True), case("moved", booked_block="b7"))
        odd.given(event("booking.cancelled", case_id="pinned", by="hospital"))
        odd.given(case("up-down"), case("again"), case("asked", booked_block="b6"))
        odd.given(changed("up-down", urgency=3))
        odd.given(changed("up-down", urgency=1))
        odd.given(event("case.withdrawn", case_id="again"))
        odd.given(case("again", 2))
        odd.given(block(10, "b7", cases=3))
        odd.given(override("asked", "b8", "patient_request"))
        odd.given(
            block(12, cases=5), case("l0"), *(case(f"l{n + 1}", after=f"l{n}") for n in range(4))
        )
        assert len(odd.case("l0")["offer"]["partners"]) == 4
        odd.accept(*(f"l{n}" for n in range(5)))
        odd.given(event("booking.cancelled", case_id="asked", by="patient"))
        odd.given(event("block.cancelled", block_id="b6"))
        # Every open offer expires.
        odd.tick(4, "09:00")

    def _drafts(self):
        drafted = self.lists["drafted"]
        draft_id = drafted.get("/draft")["draft_id"]
        drafted.given(event("draft.approved", draft_id=draft_id, only=["a"], edits={"a": "b5"}))
        draft_id = drafted.get("/draft")["draft_id"]
        drafted.given(event("draft.rejected", draft_id=draft_id, only=["b"]), case("c", 2))
        assert len(drafted.get("/draft")["moves"]) == 2

    def _two_senders(self):
        first = event("case.listed", "1001", case_id="first-sender", urgency=1, minutes=30)
        self.lists["ward"].given(first)
        with client(self.server, self.kept["tokens"]["coordinator"]) as http:
            other = WaitingList(http, "ward")
            assert other.post(first)[0]["status"] == "duplicate"
            other.refusal(event("case.listed", "1001", case_id="second-sender", urgency=2))

    def answers(self):
        """By path, what the release says of everything that it holds."""
        paths = ["/v1/tokens"]
        for name, each in self.lists.items():
            sent = (s["event"]["data"] for s in self.kept["sent"] if s["list"] == name)
            cases = {*each.cases(), *(data["case_id"] for data in sent if "case_id" in data)}
            paths += [each.path + path for path in _OF_A_LIST]
            paths += [f"{each.path}/cases/{quote(c)}{p}" for c in sorted(cases) for p in _OF_A_CASE]
        responses = {path: self.server.http.get(path) for path in paths}
        return {
            path: {"status": response.status_code, "body": response.is_success and response.json()}
            for path, response in responses.items()
        }
