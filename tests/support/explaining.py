"""Stand-ins for the language model that words explanations."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from slotwise.explanation.models import Reply
from tests.support.loopback import SpeaksJson


def faithful(prompt):
    """The required facts of a prompt, slightly reworded. Any other prompt is acknowledged."""
    facts = re.findall(r"(?m)^- (?!\(optional\))(.+)$", prompt)
    return " ".join(facts).replace("your operation", "your surgery") or "Understood."


class ScriptedModel:
    name = "scripted"

    def __init__(self, respond=faithful):
        self.respond, self.calls = respond, []

    def reply(self, system, turns, schema=None):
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
    def do_GET(self):
        self.begin_answer(200)
        self.wfile.write(json.dumps({"data": [{"id": "the-one-served"}]}).encode())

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
