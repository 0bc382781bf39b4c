"""What users must still be able to do once today's code has opened a release's data."""

import json
from itertools import groupby

from standardwebhooks import Webhook

from slotwise.marl.weights import load
from tests.release.containing import differences, refuse
from tests.release.stored import FIXTURES
from tests.support.access import client
from tests.support.hospital_messages import message, pid
from tests.support.integrations import send_hl7, send_notices_to, upload
from tests.support.server import WaitingList, block, case, day, event, until


def settings_of(release, kept):
    return {
        "SLOTWISE_SECRET_KEY": kept["secret_key"],
        "SLOTWISE_WEIGHTS_DIR": str(FIXTURES / release / "weights"),
    }


class Upgraded:
    """`kept` is what the release's users were given and told, and `receiver` takes notices."""

    def __init__(self, release, server, kept, receiver):
        self.release, self.server, self.kept, self.receiver = release, server, kept, receiver
        self.ward = self.list("ward")

    def list(self, name):
        return WaitingList(self.server.http, name)

    def is_whole_and_carries_on(self):
        self.everything_is_as_the_release_left_it()
        self.events_sent_again_are_duplicates()
        self.the_waiting_notice_is_delivered()
        self.tokens_keep_their_rights()
        self.the_patients_link_accepts_the_open_offer()
        self.the_half_agreed_swap_is_finished()
        self.the_long_group_is_booked_together()
        self.the_pending_draft_is_approved()
        self.the_saved_mapping_reads_a_file()
        self.hl7_knows_its_message_and_its_patient()
        self.the_tuned_weights_plan()
        self.a_list_with_odd_bookings_goes_on()

    def _get(self, path):
        """A state that is being rebuilt answers 503 until it is up to date."""
        return until(lambda: (r := self.server.http.get(path)).status_code != 503 and r)

    def everything_is_as_the_release_left_it(self):
        def faults():
            for path, answer in self.kept["answers"].items():
                response = self._get(path)
                today = {"status": response.status_code}
                today["body"] = response.is_success and response.json()
                yield from differences(answer, today, f"GET {path} ", reworded={"text"})

        refuse(
            faults(),
            f"The data of {self.release} no longer reads as it did. Give a new field a default,"
            " and upcast a record whose form has changed.",
        )

    def events_sent_again_are_duplicates(self):
        applied = (each for each in self.kept["sent"] if each["status"] == "applied")
        for (name, token), run in groupby(applied, lambda each: (each["list"], each["token"])):
            before = self.list(name).cases()
            with client(self.server, token) as http:
                results = WaitingList(http, name).post(*(each["event"] for each in run))
            refuse(
                (f"{name}: {result}" for result in results if result["status"] != "duplicate"),
                f"Events that {self.release} applied are not known again. Keep their digest.",
            )
            assert self.list(name).cases() == before

    def the_waiting_notice_is_delivered(self):
        # Saving the address again ends the back-off, which runs on real time.
        assert send_notices_to(self.ward, self.receiver.url) == self.kept["notice_secret"]
        until(lambda: self.receiver.notices)
        headers, body = self.receiver.attempts[0]
        notice = Webhook(self.kept["notice_secret"]).verify(body, headers)
        assert notice["type"] == "offer.made"
        assert notice["data"]["link"].endswith(self.kept["link"])

    def tokens_keep_their_rights(self):
        def statuses(name):
            with client(self.server, self.kept["tokens"][name]) as http:
                paths = ("ward/schedule", "ward/audit", "odd/schedule")
                return [http.get(f"/v1/lists/{path}").status_code for path in paths]

        assert statuses("coordinator") == [200, 200, 403]
        assert statuses("viewer") == [200, 403, 403]
        assert statuses("revoked") == [401, 401, 401]

    def the_patients_link_accepts_the_open_offer(self):
        offered = self.ward.dates("offer")
        with client(self.server) as patient:
            assert patient.get(self.kept["link"]).status_code == 200
            patient.post(f"{self.kept['link']}/accept")
        self.ward.accept("declined")
        for case_id in ("offered", "declined"):
            assert self.ward.dates("booking")[case_id] == offered[case_id]
        self.ward.given(event("booking.cancelled", case_id="offered", by="hospital"))
        with client(self.server) as patient:
            assert "has been cancelled" in patient.get(self.kept["link"]).text

    def the_half_agreed_swap_is_finished(self):
        self.list("swap").accept("worse")
        assert self.list("swap").dates("booking") == {"worse": day(2), "gives-way": day(9)}

    def the_long_group_is_booked_together(self):
        group = self.list("long-group")
        offered = group.dates("offer")
        group.accept(*offered)
        assert len(offered) == 5
        assert group.dates("booking") == offered

    def the_pending_draft_is_approved(self):
        drafted = self.list("drafted")
        draft = self.kept["answers"][f"{drafted.path}/draft"]["body"]
        drafted.given(event("draft.approved", draft_id=draft["draft_id"]))
        moves = {move["case_id"]: move["to"]["date"] for move in draft["moves"]}
        assert drafted.dates("offer") == {"a": day(5), **moves}

    def the_saved_mapping_reads_a_file(self):
        file = "Ticket,Priority,minutes\nfrom-file,2,45\nnew-in-file,1,45\n"
        assert upload(self.ward, params={"mapping": "pas"}, cases=file).status_code == 200
        assert self.ward.case("new-in-file")["urgency"] == 3

    def hl7_knows_its_message_and_its_patient(self):
        # The saved profile reads ZWL, and the case is found by the hash of the patient's number.
        assert send_hl7(self.ward, message("ADT^A08", pid(), "ZWL|1|1"))[0] == "AA"
        assert send_hl7(self.ward, self.kept["hl7"])[0] == "AA"
        assert self.ward.case("from-hl7")["urgency"] == 3

    def the_tuned_weights_plan(self):
        agents = self.list("agents")
        agents.given(case("new", 3))
        label = load(FIXTURES / self.release / "weights/general.safetensors").label
        assert label in json.dumps(self.kept["answers"])
        assert agents.get("/cases/new/trace")["weights"] == label

    def a_list_with_odd_bookings_goes_on(self):
        odd = self.list("odd")
        booked = odd.dates("booking")
        odd.given(block(15, cases=20), case("new"))
        odd.accept("new")
        assert booked.items() < odd.dates("booking").items()

    def what_was_acknowledged_but_unread_is_applied(self):
        unread = self.list("unread")
        until(lambda: self.server.http.get(unread.path).is_success and unread.dates("offer"))
        assert unread.dates("offer") == {"a": day(3)}
