"""Run the stack until Ctrl-C, or for as long as a command takes."""

import argparse
import fcntl
import os
import secrets
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from deploy.local.processes import Process
from deploy.local.stack import Services, servers, settings_for
from deploy.local.tools import StackError


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m deploy.local", description=__doc__)
    parser.add_argument("--data", type=Path, help="keep data and logs here (default: nowhere)")
    parser.add_argument("--servers-only", action="store_true", help="just Kafka and Redis")
    parser.add_argument("--manual-clock", metavar="TIMESTAMP")
    parser.add_argument("command", nargs="*", help="run with the SLOTWISE_ variables; after --")
    return parser.parse_args()


def _write_private(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text)


def _kept_secret(path: Path) -> str:
    if not path.exists():
        _write_private(path, secrets.token_urlsafe(32) + "\n")
    return path.read_text().strip()


def _supervise(processes: Iterable[Process]) -> None:
    while True:
        time.sleep(1)
        for process in processes:
            if not process.is_running():
                print(f"{process.name} ended, and is started again; see {process.log}", flush=True)
                process.start()


def _run(args: argparse.Namespace, running: ExitStack) -> int:
    folder = args.data or Path(running.enter_context(tempfile.TemporaryDirectory(prefix="stack-")))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        fcntl.flock(
            running.enter_context((folder / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB
        )
    except BlockingIOError:
        raise StackError(f"a stack is already running in {folder}") from None

    print("Starting Kafka and Redis ...", file=sys.stderr)
    usual_ports = not args.command
    kafka, redis = running.enter_context(servers(folder, usual_ports))
    settings = {k: v for k, v in os.environ.items() if k.startswith("SLOTWISE_")}
    settings = {
        "SLOTWISE_ADMIN_TOKEN": _kept_secret(folder / "admin-token"),
        "SLOTWISE_SECRET_KEY": _kept_secret(folder / "secret-key"),
        **settings,
        **settings_for(kafka, redis),
    }
    if args.manual_clock:
        settings["SLOTWISE_MANUAL_CLOCK"] = args.manual_clock
    processes: list[Process] = [kafka, redis]
    if not args.servers_only:
        print("Starting the services ...", file=sys.stderr)
        services = Services(folder, settings, gateway_port=8000 if usual_ports else 0)
        processes += running.enter_context(services).processes.values()
        settings["SLOTWISE_URL"] = services["gateway"].url

    if args.command:
        return subprocess.run(args.command, env=os.environ | settings, check=False).returncode
    exports = "".join(f"export {k}={shlex.quote(v)}\n" for k, v in settings.items())
    _write_private(folder / "env", exports)
    if url := settings.get("SLOTWISE_URL"):
        print(f"Slotwise is serving at {url}")
    print(f"Kafka is at {kafka.bootstrap}, Redis at {redis.url}, and the logs in {folder}.")
    print(f"For the token and addresses: . {folder / 'env'}\nCtrl-C stops it all.", flush=True)
    _supervise(processes)
    return 0


def main() -> int:
    args = _parse()
    stop_signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in stop_signals:
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as running:
        try:
            return _run(args, running)
        except KeyboardInterrupt:
            return 130 if args.command else 0
        except StackError as error:
            print(error, file=sys.stderr)
            return 2
        finally:
            # A second Ctrl-C would leave the broker running with nobody to stop it.
            for number in stop_signals:
                signal.signal(number, signal.SIG_IGN)


if __name__ == "__main__":
    sys.exit(main())
