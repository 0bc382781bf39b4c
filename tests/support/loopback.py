"""What the stand-ins for other systems share: each is a server on 127.0.0.1, in a thread."""

import threading
from contextlib import contextmanager


@contextmanager
def running(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class SpeaksJson:
    """For a subclass of BaseHTTPRequestHandler. It logs nothing."""

    def read_body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def begin_answer(self, status, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
