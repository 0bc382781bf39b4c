"""A list run in memory with its explanations, and stand-ins for a language model."""

import asyncio
import datetime as dt
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from slotwise.consent.service import CONSENT
from slotwise.explaining.dossiers import read_dossier
from slotwise.explanation import service
from slotwise.explanation.models import Reply
from slotwise.gateway import explaining
from slotwise.gateway.core import Gateway
from slotwise.messages import hospital
from slotwise.messages.envelope import CLOCK_SOURCE, Message, Topic
from slotwise.patient.service import PATIENT
from slotwise.policy.service import policy
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.ports import Outgoing
from tests.support.loopback import SpeaksJson

LIST = "ward"
START = dt.datetime(2027, 1, 4, 8, tzinfo=dt.UTC)


def day(offset):
    return START.date() + dt.timedelta(days=offset)


def block(offset, **fields):
    limit = {} if "minutes" in fields else {"cases": 1}
    return hospital.BlockSet(**{"block_id": f"b{offset}", "date": day(offset)} | limit | fields)


def case(case_id, urgency=1, **fields):
    return hospital.CaseListed(case_id=case_id, urgency=urgency, **fields)


class Ward:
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
            message = Message(
                list_id=LIST,
                data=data,
                id=f"e{self.sent}",
                source=CLOCK_SOURCE if isinstance(data, hospital.ClockTicked) else "/test",
                time=self.start,
                actor="desk-1",
                more=index < len(events),
            )
            self.runtime.publish([Outgoing.of(Topic.HOSPITAL, message)])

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

    def ask(self, case_id, question):
        return asyncio.run(explaining.ask_about_case(self.gateway, LIST, case_id, question))

    def records(self, fold="explanation"):
        return self.runtime.read(fold, LIST).records


def faithful(prompt):
    """The required facts of a prompt, slightly reworded. Any other prompt is acknowledged."""
    facts = re.findall(r"(?m)^- (?!\(optional\))(.+)$", prompt)
    return " ".join(facts).replace("your operation", "your surgery") or "Understood."


class ScriptedModel:
    name = "scripted"

    def __init__(self, respond=faithful):
        self.respond, self.calls = respond, []

    def reply(self, system, turns):
        self.calls.append(list(turns))
        return Reply(self.respond(turns[-1].text))


class ModelServer(ThreadingHTTPServer):
    """Speaks both providers' protocols on loopback.

    `respond(prompt)` gives the text, or (status, headers, body) to answer with instead.
    """

    daemon_threads = True

    def __init__(self, respond=faithful):
        super().__init__(("127.0.0.1", 0), _ModelHandler)
        self.respond, self.requests, self.finished = respond, [], True
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def environment(self, provider):
        url = f"http://127.0.0.1:{self.server_port}{'/v1' if provider == 'openai' else ''}"
        names = {"PROVIDER": provider, "URL": url, "MODEL": "stand-in", "API_KEY": "test-key"}
        return {f"SLOTWISE_LLM_{name}": value for name, value in names.items()}

    def handle_error(self, request, client_address):
        """A client that has timed out is no longer there to be answered."""

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _ModelHandler(SpeaksJson, BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.read_body())
        self.server.requests.append((self.path, self.headers, request))
        answer = self.server.respond(request["messages"][-1]["content"])
        status, headers, body = (200, {}, self._body(answer)) if isinstance(answer, str) else answer
        self.begin_answer(status, **headers)
        for part in [body] if isinstance(body, bytes) else body:
            self.wfile.write(part)

    def _body(self, text):
        finished = self.server.finished
        if self.path.endswith("/messages"):
            reason = "end_turn" if finished else "max_tokens"
            reply = {"content": [{"type": "text", "text": text}], "stop_reason": reason}
        else:
            reason = "stop" if finished else "length"
            reply = {"choices": [{"message": {"content": text}, "finish_reason": reason}]}
        return json.dumps(reply).encode()
