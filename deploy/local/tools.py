"""Finds Java, Kafka's jars and Redis, and installs what is missing into the user's cache."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slotwise"
_POM = Path(__file__).with_name("pom.xml")
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


class StackError(Exception):
    """Something is missing or did not start. The text says what to do."""


@contextmanager
def _installing(folder: Path) -> Iterator[bool]:
    """Whether `folder` is yet to be filled. Other checkouts wait, and a broken try is redone."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = folder / ".installed"
        if not done.exists():
            print(f"Installing {folder} ...", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
        yield not done.exists()
        done.touch()


def run_tool(command: list[str], env: dict[str, str] | None = None) -> None:
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if result.returncode:
        output = (result.stdout + result.stderr)[-3000:]
        raise StackError(f"{Path(command[0]).name} failed:\n{output}")


def conda() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def from_conda_forge(package: str, program: str, debian_package: str) -> str:
    folder = CACHE / re.sub(r"\W+", "-", package)
    manager = conda()
    if not manager and not (folder / ".installed").exists():
        raise StackError(
            f"{program} is missing or too old. Install it (on Debian or Ubuntu: `apt-get install"
            f" {debian_package}`), or install micromamba and it is fetched from conda-forge."
        )
    with _installing(folder) as is_missing:
        if is_missing and manager:
            channel = ["--override-channels", "-c", "conda-forge"]
            run_tool([manager, "create", "-q", "-y", "-p", str(folder), *channel, package])
    return str(folder / "bin" / program)


def _on_path(program: str, option: str, pattern: str, least: int) -> str | None:
    if path := shutil.which(program):
        said = subprocess.run([path, option], capture_output=True, text=True, check=False)
        if (major := re.search(pattern, said.stdout + said.stderr)) and int(major[1]) >= least:
            return path
    return None


@cache
def java() -> str:
    found = _on_path("java", "-version", r'version "(\d+)', 17)
    return found or from_conda_forge("openjdk=17", "java", "default-jre-headless")


@cache
def redis_server() -> str:
    found = _on_path("redis-server", "--version", r"v=(\d+)", 7)
    return found or from_conda_forge("redis-server", "redis-server", "redis-server")


def kafka_classpath() -> str:
    folder = CACHE / f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:8]}"
    with _installing(folder) as is_missing:
        if is_missing:
            maven = shutil.which("mvn") or from_conda_forge("maven", "mvn", "maven")
            env = {"JAVA_HOME": str(Path(java()).resolve().parents[1]), **os.environ}
            options = ["-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
            run_tool([maven, "-B", "-q", "-f", str(_POM), _COPY_JARS, *options], env)
    return f"{folder}/*"


if __name__ == "__main__":
    try:
        redis_server()
        kafka_classpath()
    except StackError as error:
        sys.exit(str(error))
