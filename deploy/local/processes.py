"""A child process with a log file, which can be stopped, killed, frozen and started again."""

import fcntl
import os
import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Self

import httpx

from deploy.local.tools import CACHE, StackError
from slotwise.runtime.waiting import wait_for

HOST = "127.0.0.1"
_START_SECONDS = 180
_given_ports: set[int] = set()


@cache
def _reservations() -> int:
    """A file with a byte for each port, which stays locked until the process that took it ends."""
    CACHE.mkdir(parents=True, exist_ok=True)
    return os.open(CACHE / "ports.lock", os.O_CREAT | os.O_WRONLY, 0o600)


def free_port(preferred: int = 0) -> int:
    """One that stays free over a restart: neither the kernel nor another stack gives it away."""
    reservations = _reservations()
    first = 10_000 + os.getpid() * 61 % 20_000
    for port in [*filter(None, [preferred]), *range(first, 32_768)]:
        if port not in _given_ports:
            try:
                socket.create_server((HOST, port)).close()
                fcntl.lockf(reservations, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            except OSError:
                continue
            _given_ports.add(port)
            return port
    raise StackError("no port is free")


def accepts(port: int) -> bool:
    try:
        socket.create_connection((HOST, port), 5).close()
    except OSError:
        return False
    return True


def get(url: str) -> httpx.Response:
    """For plain HTTP, where loading the system's authorities would only slow each poll."""
    return httpx.get(url, timeout=60, trust_env=False, verify=False)


def answers(url: str, ask: Callable[[str], httpx.Response] = get) -> bool:
    try:
        return ask(url).is_success
    except httpx.TransportError:
        return False


class Process:
    stop_seconds = 15

    def __init__(self, name: str, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.name = name
        self.log = folder / f"{name}.log"
        self._child: subprocess.Popen[bytes] | None = None

    def command(self) -> Sequence[str]:
        raise NotImplementedError

    def is_ready(self) -> bool:
        raise NotImplementedError

    def environment(self) -> Mapping[str, str]:
        return os.environ

    @property
    def pid(self) -> int:
        assert self._child, f"{self.name} was never started"
        return self._child.pid

    def is_running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self) -> Self:
        with self.log.open("ab") as log:
            # In a session of its own, Ctrl-C does not reach it before its turn to stop.
            self._child = subprocess.Popen(
                self.command(),
                env=self.environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def wait_until_ready(self) -> Self:
        def has_started() -> bool | None:
            return self.is_ready() or (None if self.is_running() else False)

        if not wait_for(has_started, _START_SECONDS, every=0.1):
            tail = self.log.read_text(errors="replace")[-3000:]
            raise StackError(f"{self.name} did not start. {self.log} ends:\n{tail}")
        return self

    def signal(self, number: signal.Signals) -> None:
        if self._child:
            self._child.send_signal(number)

    def kill(self) -> None:
        if self._child:
            self._child.kill()
            self._child.wait()

    def stop(self) -> int | None:
        """Ask, and in the end insist. Returns the exit status."""
        self.signal(signal.SIGCONT)
        self.signal(signal.SIGTERM)
        return self.wait()

    def wait(self) -> int | None:
        try:
            return self._child.wait(self.stop_seconds) if self._child else None
        except subprocess.TimeoutExpired:
            self.kill()
            return -signal.SIGKILL

    def __enter__(self) -> Self:
        try:
            return self.start().wait_until_ready()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_: object) -> None:
        self.stop()
