"""Builds the Dockerfile with no registry and no engine, and books cases with what it built.

It needs root, and Debian's buildah and debootstrap. The base is the machine's own Debian release.
"""

import os
import platform
import shutil
import signal
import ssl
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from deploy.local.processes import HOST
from deploy.local.stack import Service, servers
from slotwise.hosting.wiring import SERVICES
from tests.deploy.programs import ROOT, run
from tests.stack.installation import new_settings
from tests.support.server import START, Server, block, case, day, until

USER = 10001
_PACKAGES = "python3,python3-venv,python-is-python3,ca-certificates"
_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"
_INDEX_SETTINGS = ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "http_proxy", "https_proxy", "no_proxy")


class Contained(Service):
    """A command of the image's `slotwise`, as whichever user the image names."""

    def __init__(self, name, words, folder, settings, buildah):
        super().__init__(name, folder, settings)
        self._words, self._buildah = words, buildah

    def command(self):
        variables = [f"--env={name}={value}" for name, value in self.settings.items()]
        start = [*self._buildah, "run", "--isolation=chroot", *variables, "slotwise", "--"]
        return [*start, "slotwise", *self._words, "--host", HOST, "--port", str(self.port)]

    def inside(self):
        """The process within buildah's own."""
        children = psutil.Process(self.pid).children(recursive=True)
        return [each for each in children if "/opt/slotwise/" in each.cmdline()[0]]

    def signal(self, number):
        with suppress(psutil.NoSuchProcess):
            for process in self.inside() if self.is_running() else ():
                process.send_signal(number)

    def kill(self):
        self.signal(signal.SIGKILL)
        super().kill()


def _mirror(suite):
    if mirror := os.environ.get("DEBIAN_MIRROR"):
        return mirror
    wanted = "Origin: Debian", f"Codename: {suite}"
    found = run("apt-get", "indextargets", "--format", "$(REPO_URI)", *wanted).split()
    return found[0] if found else sys.exit("Run `apt-get update`, or set DEBIAN_MIRROR.")


def _make_base(buildah, tree):
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    run("debootstrap", "--variant=minbase", f"--include={_PACKAGES}", suite, tree, _mirror(suite))
    # The machine's package index and authorities apply to the build.
    shutil.copy(ssl.get_default_verify_paths().cafile or _AUTHORITIES, f"{tree}{_AUTHORITIES}")
    settings = {name: os.environ[name] for name in _INDEX_SETTINGS if name in os.environ}
    settings |= {"PIP_CERT": _AUTHORITIES, "UV_NATIVE_TLS": "1", "PATH": "/usr/sbin:/usr/bin"}
    run(*buildah, "from", "--name=base", "scratch")
    run(*buildah, "add", "base", tree, "/")
    run(*buildah, "config", *(f"--env={name}={value}" for name, value in settings.items()), "base")
    run(*buildah, "commit", "--rm", "base", "localhost/base")


def _book(server):
    """In minutes and with a bed, so that the compiled search is loaded from the image."""
    ward = server.new_list(planner="lookahead")
    beds = {"id": "beds", "type": "resource.set", "data": {"resource": "ward", "capacity": 2}}
    cases = (case(name, minutes=90, needs=["ward:1d"]) for name in "ab")
    ward.given(beds, block(2, start="08:00", minutes=240), *cases)
    ward.accept("a", "b")
    assert ward.dates("booking") == {"a": day(2), "b": day(2)}
    until(lambda: ward.http.get(f"{ward.path}/cases/a/explanation").is_success)
    assert server.http.get("/console/lists").is_success


def _try_out(processes):
    """The last of them serves the API."""
    with ExitStack() as running:
        for process in processes:
            running.callback(process.start().kill)
        for process in processes:
            (inside,) = process.wait_until_ready().inside()
            assert {*inside.uids(), *inside.gids()} == {USER}, inside.uids()
        _book(Server(processes[-1].url))
        for process in processes:
            assert process.stop() == 0, process.log.read_text()
            assert "failed" not in process.log.read_text(), process.log.read_text()
            print(f"{process.name} ran as user {USER}, and stopped cleanly.")


def main():
    if os.geteuid() or not all(map(shutil.which, ("buildah", "debootstrap"))):
        sys.exit("Run this as root, after `apt-get install buildah debootstrap`.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        buildah = ["buildah", "--storage-driver=vfs", f"--root={name}/images"]
        buildah.append(f"--runroot={name}/run")
        print("Making a base image ...", flush=True)
        _make_base(buildah, folder / "base")
        print("Building the Dockerfile ...", flush=True)
        options = ["--isolation=chroot", "--pull-never", "--build-arg=PYTHON_IMAGE=localhost/base"]
        run(*buildah, "build", *options, "-f", ROOT / "deploy/Dockerfile", "-t", "slotwise", ROOT)
        run(*buildah, "from", "--pull-never", "--name=slotwise", "localhost/slotwise")
        with servers(folder) as (kafka, redis):
            settings = new_settings(kafka, redis)
            names = sorted(SERVICES, key=lambda service: service == "gateway")
            _try_out([Contained(n, ["run", n], folder, settings, buildah) for n in names])
        token = {"SLOTWISE_ADMIN_TOKEN": settings["SLOTWISE_ADMIN_TOKEN"]}
        serve = ["serve", "--data", "/data", "--manual-clock", START]
        _try_out([Contained("serve", serve, folder, token, buildah)])


if __name__ == "__main__":
    main()
