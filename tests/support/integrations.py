"""Stand-ins for a hospital's systems, on loopback, and short ways to use a list's integrations."""

import json
import socketserver
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.hospital_messages import fields_of
from tests.support.loopback import SpeaksJson, running
from tests.support.server import until


def send_hl7(ward, text):
    """The ACK's code and text."""
    response = ward.http.post(f"{ward.path}/hl7", content=text)
    assert response.status_code == 200, response.text
    _, code, _, *words = fields_of(response.content, "MSA")
    return code, "".join(words)


def upload(ward, mapping=None, params=None, **files):
    parts = {kind: (f"{kind}.csv", data) for kind, data in files.items()}
    form = {"mapping": json.dumps(mapping)} if mapping else None
    return ward.http.post(f"{ward.path}/imports", files=parts, data=form, params=params)


def export(ward, name):
    response = ward.http.get(f"{ward.path}/exports/{name}")
    assert response.status_code == 200, response.text
    return response.content


def send_notices_to(ward, url, name="hospital"):
    response = ward.http.put(f"{ward.path}/destinations/{name}", json={"url": url})
    assert response.status_code == 200, response.text
    return response.json()["secret"]


def wait_for_failure(ward):
    return until(lambda: [n for n in ward.get("/notices")["notices"] if n["failures"]])


class _Webhooks(SpeaksJson, BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.read_body(), self.server.status
        self.server.attempts.append((dict(self.headers), body))
        if status == 204:
            self.server.notices.append(json.loads(body))
        self.begin_answer(status)


def webhook_receiver(status=204):
    """`attempts` holds every request, and `notices` those that it took. Set `status` to refuse."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Webhooks)
    server.status, server.attempts, server.notices = status, [], []
    server.url = f"http://127.0.0.1:{server.server_port}/notices"
    return running(server)


def read_frame(connection):
    data = b""
    while not data.endswith(b"\x1c\r"):
        byte = connection.recv(1)
        assert byte, "the connection closed within a frame"
        data += byte
    assert data.startswith(b"\x0b")
    return data[1:-2]


class _Theatre(socketserver.BaseRequestHandler):
    def handle(self):
        text = read_frame(self.request).decode()
        self.server.messages.append(text)
        ack = f"MSH|^~\\&|T|GH|||20270104||ACK|1|P|2.5.1\rMSA|AA|{fields_of(text, 'MSH')[9]}\r"
        self.request.sendall(b"\x0b" + ack.encode() + b"\x1c\r")


def theatre_system():
    """Takes SIU over MLLP into `messages`."""
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Theatre)
    server.messages, server.url = [], f"mllp://127.0.0.1:{server.server_address[1]}"
    return running(server)
