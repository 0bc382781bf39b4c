"""A small OpenID Connect provider on 127.0.0.1, which a test can make misbehave."""

import base64
import hashlib
import json
import secrets
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

from tests.support.loopback import SpeaksJson

CLIENT_ID, CLIENT_SECRET = "slotwise", "client-secret"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "1"})


class Provider(ThreadingHTTPServer):
    """Whoever comes is signed in at once, with `claims` in the ID token. None refuses them."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.published_key = self.signing_key = new_key()
        self.claims, self.userinfo, self._requests = {}, {}, {}

    def discovery(self):
        return {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.issuer}/authorize",
            "token_endpoint": f"{self.issuer}/token",
            "userinfo_endpoint": f"{self.issuer}/userinfo",
            "jwks_uri": f"{self.issuer}/jwks",
            "id_token_signing_alg_values_supported": ["ES256"],
        }

    def authorize(self, request):
        code = secrets.token_hex()
        self._requests[code] = request
        answer = {"error": "access_denied"} if self.claims is None else {"code": code}
        return f"{request['redirect_uri']}?{urlencode(answer | {'state': request['state']})}"

    def token(self, form, authorization):
        request = self._requests.pop(form["code"], None)
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        client = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if (
            request is None
            or authorization != f"Basic {client}"
            or form["redirect_uri"] != request["redirect_uri"]
            or base64.urlsafe_b64encode(digest).decode().rstrip("=") != request["code_challenge"]
        ):
            return 400, {"error": "invalid_grant"}
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": CLIENT_ID, "sub": "1", "iat": now, "exp": now + 3600}
        claims |= {"nonce": request["nonce"]} | self.claims
        id_token = jwt.encode({"alg": "ES256", "kid": "1"}, claims, self.signing_key)
        return 200, {"token_type": "Bearer", "access_token": "opaque", "id_token": id_token}


class _Handler(SpeaksJson, BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/authorize":
            return self._answer(302, {}, Location=provider.authorize(dict(parse_qsl(url.query))))
        documents = {
            "/.well-known/openid-configuration": provider.discovery(),
            "/jwks": {"keys": [provider.published_key.as_dict(private=False)]},
            "/userinfo": {"sub": "1"} | provider.userinfo,
        }
        return self._answer(200 if url.path in documents else 404, documents.get(url.path, {}))

    def do_POST(self):
        form = dict(parse_qsl(self.read_body().decode()))
        self._answer(*self.server.token(form, self.headers["Authorization"]))

    def _answer(self, status, document, **headers):
        self.begin_answer(status, **headers)
        self.wfile.write(json.dumps(document).encode())
