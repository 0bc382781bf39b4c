"""A list in memory that takes HL7 and FHIR as a gateway would, with no server."""

import datetime as dt
import json
import zlib

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.settings import ListSettings
from slotwise.formats.diary import Diary
from slotwise.formats.fhir import answers, inbound, requests, search
from slotwise.formats.hl7v2.inbound import translate
from slotwise.formats.hl7v2.message import read_message
from slotwise.formats.memory import Memory
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages import hospital
from slotwise.messages.profiles import Profile
from slotwise.runtime.tables import Tables
from tests.support.hospital_messages import message, pid, segment
from tests.support.ward import START, block

# START is Monday 4 January.
THURSDAY, FRIDAY, NEXT_WEEK = "202701070800", "202701080800", "202701140800"


def hidden(text):
    return str(zlib.crc32(text.encode()))


def at(text, time):
    """The message, as written at that time on the first day."""
    return text.replace("|202701040800||", f"|20270104{time}||", 1)


def siu(trigger, start=THURSDAY, *segments, case_id="a", who=None, **sch):
    fields = {"f1": case_id, "f9": "60", "f10": "min", "f11": f"^^^{start}"} | sch
    resources = segments or ["AIL|1||^T1"]
    return message(f"SIU^{trigger}", segment("SCH", **fields), who or pid(), "RGS|1", *resources)


def numbered(numbers, **fields):
    """A PID with exactly these identifiers."""
    return segment("PID", f3=numbers, **fields)


class Feed:
    """It has T1 on Thursday, Friday and the next Thursday, and T2 on the first."""

    def __init__(self, settings=None, **profile):
        self.list = Rehearsal.start(ListSettings(planner="fifo", **settings or {}), START)
        self.profile, self.memory, self.diary = (
            Profile(**profile),
            Memory(Tables()),
            Diary(Tables()),
        )
        theatre = {"start": "08:00", "minutes": 480}
        self.given(*(block(day, room="T1", **theatre) for day in (3, 4, 10)))
        self.given(block(3, block_id="t2", room="T2", **theatre))

    def given(self, *events):
        for event in events:
            result = self.list.apply(event)
            assert result.refusal is None, f"{event.TYPE}: {result.refusal}"
            self._follow(result)
        if self.list.needs_plan:
            self._follow(self.list.plan())

    def _follow(self, result):
        for event in result.events:
            self.diary.follow(event)

    def tick(self, days):
        self.given(hospital.ClockTicked(now=START + dt.timedelta(days=days)))

    def _take(self, translate):
        horizon = self.list.horizon
        done = Translation(
            horizon.schedule, horizon.closed, self.profile, hidden, horizon.procedures, self.memory
        )
        try:
            translate(done)
        except Refusal:
            self.memory.take(done.lasting_notes)
            raise
        self.memory.take(done.notes)
        self.memory.index(done.notes.sources)
        self.given(*done.events)
        return done

    def hl7(self, *texts):
        """The last message's translation."""
        parsed = [read_message(text.encode(), "utf-8") for text in texts]
        return [self._take(lambda done, each=each: translate(done, each)) for each in parsed][-1]

    def fhir(self, resource):
        resource = inbound.read_resource(json.dumps(resource).encode(), resource["resourceType"])

        def take(done):
            inbound.check_purpose(done, resource)
            if resource["resourceType"] == "ServiceRequest":
                return requests.translate_order(done, resource)
            case_id = answers.booked_case(done, self.diary.pages, resource["id"])
            return answers.translate_outcome(done, resource, case_id)

        return self._take(take)

    def read(self, kind, wanted):
        return search.read(self.list.schedule, self._past, kind, wanted)

    def search(self, kind, **query):
        bundle = search.search(self.list.schedule, self._past, kind, list(query.items()), "")
        return [entry["resource"] for entry in bundle.get("entry", [])]

    @property
    def _past(self):
        return search.Past(self.list.horizon.closed, self.diary.pages)

    @property
    def open(self):
        return sorted(self.list.schedule.entries)

    def entry(self, case_id="a"):
        return self.list.schedule.entries[case_id]

    def case(self, case_id="a"):
        return self.entry(case_id).case

    def closed(self, case_id="a"):
        return self.list.horizon.closed[case_id]

    def booked(self, case_id="a"):
        place = self.entry(case_id).booked
        return place and place.block_id
