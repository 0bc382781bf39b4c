"""One list run in the test's own thread, by messages and with no server."""

import asyncio
import datetime as dt
import uuid

from slotwise.consent.service import CONSENT
from slotwise.explaining.dossiers import read_dossier
from slotwise.explanation import service
from slotwise.gateway import asking, explaining
from slotwise.gateway.core import Gateway
from slotwise.messages import hospital
from slotwise.messages.envelope import CLOCK_SOURCE, Message, Topic
from slotwise.patient.service import PATIENT
from slotwise.policy.service import policy
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.horizon import horizons
from slotwise.runtime.ports import Outgoing

LIST = "ward"
START = dt.datetime(2027, 1, 4, 8, tzinfo=dt.UTC)


def day(offset):
    return START.date() + dt.timedelta(days=offset)


def block(offset, **fields):
    limit = {} if "minutes" in fields else {"cases": 1}
    return hospital.BlockSet(**{"block_id": f"b{offset}", "date": day(offset)} | limit | fields)


def case(case_id, urgency=1, **fields):
    return hospital.CaseListed(case_id=case_id, urgency=urgency, **fields)


def send(runtime, *payloads, topic=Topic.HOSPITAL, **envelope):
    """Publish without running any service. A tick that has no `actor` is the ticker's own."""

    def wrap(data):
        source = CLOCK_SOURCE if isinstance(data, hospital.ClockTicked) else "/test"
        usual = {"id": uuid.uuid4().hex, "source": source, "time": START}
        return Message(list_id=LIST, data=data, **usual | envelope)

    messages = [wrap(data) for data in payloads]
    runtime.publish([Outgoing.of(topic, message) for message in messages])
    return messages


def offer_a_date(runtime):
    """Begin the list with case `a` on offer, and room for four more."""
    send(runtime, hospital.ListConfigured(planner="fifo"), block(2, cases=5), case("a"))
    runtime.drain()


def statuses(runtime):
    with horizons(runtime).open(LIST) as horizon:
        return {case_id: entry.status for case_id, entry in horizon.entries.items()}


class Ward:
    """The list with all four services, and its explanations as the gateway gives them."""

    def __init__(self, model=None, start=START):
        def consumers(store):
            return [PATIENT, CONSENT, policy(store), *service.consumers(store, model)]

        self.runtime = Embedded(None, consumers)
        self.gateway = Gateway(self.runtime, admin_token="token", secret_key="key")
        self.start, self.sent = start, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.runtime.close()

    def send(self, *events):
        for index, data in enumerate(events, 1):
            self.sent += 1
            more = index < len(events)
            send(self.runtime, data, id=f"e{self.sent}", time=self.start, actor="desk-1", more=more)

    def given(self, *events):
        self.send(*events)
        self.runtime.drain()

    def open(self, *events, **settings):
        self.given(hospital.ListConfigured(**{"planner": "fifo"} | settings), *events)
        return self

    def entries(self):
        with self.gateway.horizon(LIST) as horizon:
            return dict(horizon.entries)

    def answer(self, kind, *case_ids):
        entries = self.entries()
        self.given(*(kind(case_id=c, offer_id=entries[c].offer.offer_id) for c in case_ids))

    def accept(self, *case_ids):
        self.answer(hospital.OfferAccepted, *case_ids)

    def explain(self, case_id, audience="operator"):
        return asyncio.run(explaining.explain(self.gateway, LIST, case_id, audience))

    def facts(self, case_id):
        return read_dossier(self.runtime, LIST, case_id).facts

    def ask(self, case_id, question, audience="operator"):
        return asyncio.run(asking.ask_about_case(self.gateway, LIST, case_id, question, audience))

    def records(self, fold="explanation"):
        return self.runtime.read(fold, LIST).records
