"""HL7's minimal lower layer protocol: framed messages over TCP, in and out."""

import asyncio
import ipaddress
import logging
import re
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated, Self

from pydantic import field_validator, model_validator
from pydantic_settings import NoDecode

from slotwise.domain.errors import InputError
from slotwise.domain.values import ListId
from slotwise.formats.hl7v2.message import MAX_MESSAGE_BYTES
from slotwise.formats.translation import Refusal
from slotwise.gateway.integrations.hl7_intake import answer
from slotwise.gateway.sockets import listen
from slotwise.runtime.config import Config

logger = logging.getLogger(__name__)

MAX_CONNECTIONS = 100
# A connection may idle for ever between messages, but not in the middle of one.
FRAME_SECONDS = 60
_START, _END = b"\x0b", b"\x1c"
_LINGER_SECONDS = 2

# From a message and who sent it, its acknowledgement.
Receiver = Callable[[bytes, str], Awaitable[bytes]]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class MllpConfig(Config):
    # Written as `ortho=2575,ent=2576`: each list's port.
    mllp_ports: Annotated[dict[ListId, int], NoDecode] = {}
    mllp_host: str = "127.0.0.1"
    mllp_cert: Path | None = None
    mllp_key: Path | None = None
    mllp_client_ca: Path | None = None
    mllp_insecure: bool = False

    @field_validator("mllp_ports", mode="before")
    @classmethod
    def _pairs(cls, text: object) -> object:
        if not isinstance(text, str):
            return text
        pairs = [re.fullmatch(r"\s*(\S+)=(\d{1,5})\s*", pair) for pair in text.split(",")]
        if not all(pair and int(pair[2]) < 2**16 for pair in pairs):
            raise ValueError("must be pairs of list and port, such as ortho=2575,ent=2576")
        return {pair[1]: int(pair[2]) for pair in pairs if pair}

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        if (self.mllp_key or self.mllp_client_ca) and not self.mllp_cert:
            raise ValueError("SLOTWISE_MLLP_CERT is needed for TLS")
        guarded = self.mllp_client_ca or self.mllp_insecure or is_loopback(self.mllp_host)
        if self.mllp_ports and not guarded:
            raise ValueError(
                "MLLP has no passwords, so beyond this machine it needs SLOTWISE_MLLP_CERT and "
                "SLOTWISE_MLLP_CLIENT_CA, or SLOTWISE_MLLP_INSECURE=true on a private network"
            )
        return self

    def tls(self) -> ssl.SSLContext | None:
        if self.mllp_cert is None:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.mllp_cert, self.mllp_key, password="")
            if self.mllp_client_ca:
                context.load_verify_locations(self.mllp_client_ca)
                context.verify_mode = ssl.CERT_REQUIRED
        except OSError as error:
            raise InputError(f"the MLLP certificate, key or CA cannot be used: {error}") from None
        return context


def frame(message: bytes) -> bytes:
    return _START + message + _END + b"\r"


class BadFrame(Exception):
    def __init__(self, cause: str, head: bytes) -> None:
        super().__init__(cause)
        self.head = head


async def read_frame(reader: asyncio.StreamReader) -> bytes:
    """The next whole message. The reader's limit bounds its size."""
    while (first := await reader.readexactly(1)) in b"\r\n\x00 ":
        pass
    if first != _START:
        raise BadFrame(
            "an MLLP frame must begin with the byte 0x0B", first + await reader.read(4096)
        )
    try:
        async with asyncio.timeout(FRAME_SECONDS):
            data = await reader.readuntil(_END)
    except asyncio.LimitOverrunError:
        cause = f"the message is larger than {MAX_MESSAGE_BYTES:,} bytes"
        raise BadFrame(cause, await reader.read(4096)) from None
    # A sender that broke off and began again has abandoned what came before.
    return data[:-1].rpartition(_START)[2]


class Listener:
    """One list's port. It is bound at once, so that a port in use stops the start."""

    def __init__(self, config: MllpConfig, list_id: str, receive: Receiver) -> None:
        self._list_id, self._receive, self._tls = list_id, receive, config.tls()
        self._conversations: set[asyncio.Task[object]] = set()
        self._socket = listen(config.mllp_host, config.mllp_ports[list_id])
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        server = await asyncio.start_server(
            self._serve, sock=self._socket, ssl=self._tls, limit=MAX_MESSAGE_BYTES
        )
        host, port = self._socket.getsockname()[:2]
        logger.info("list %s takes MLLP at %s:%d", self._list_id, host, port)
        try:
            yield
        finally:
            server.close()
            for task in self._conversations:
                task.cancel()
            await asyncio.gather(*self._conversations, return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task
        self._conversations.add(task)
        try:
            if len(self._conversations) <= MAX_CONNECTIONS:
                with suppress(EOFError, OSError, asyncio.CancelledError):
                    await self._converse(reader, writer)
        finally:
            self._conversations.discard(task)
            writer.close()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        subject = (writer.get_extra_info("peercert") or {}).get("subject", ())
        names = [value for part in subject for key, value in part if key == "commonName"]
        actor = f"mllp:{names[0] if names else writer.get_extra_info('peername')[0]}"
        try:
            while True:
                writer.write(frame(await self._receive(await read_frame(reader), actor)))
                async with asyncio.timeout(FRAME_SECONDS):
                    await writer.drain()
        except BadFrame as bad:
            writer.write(frame(answer(bad.head, Refusal("structure", str(bad)), [])))
        # Closing with bytes unread would reset the connection, and lose the refusal.
        async with asyncio.timeout(_LINGER_SECONDS):
            while await reader.read(2**16):
                pass


async def send(host: str, port: int, message: bytes, tls: ssl.SSLContext | None) -> bytes:
    """Send one message on a connection of its own, and return the answer."""
    reader, writer = await asyncio.open_connection(host, port, ssl=tls, limit=MAX_MESSAGE_BYTES)
    try:
        writer.write(frame(message))
        return await read_frame(reader)
    finally:
        writer.close()
