"""The programs that these tests need. Run as a module, it installs those that are missing."""

import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from deploy.local import tools

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm/slotwise"
_CONDA_FORGE = {
    "helm": "kubernetes-helm=4.2",
    "kube-apiserver": "kubernetes-server=1.34",
    "etcd": "etcd",
    "docker-compose": "docker-compose",
}
_DEBIAN = ("prometheus", "promtool")


@cache
def program(name):
    if name in _DEBIAN:
        return shutil.which(name) or _from_debian(name)
    # A pinned version where one can be had: what is on PATH may be years old.
    if tools.conda():
        return tools.from_conda_forge(_CONDA_FORGE[name], name, name)
    if found := shutil.which(name):
        return found
    raise tools.StackError(f"{name} is missing. Put it on PATH, or install micromamba.")


def _from_debian(name):
    """Unpacked, not installed: that needs no root and starts no service. Conda has no promtool."""
    folder = tools.CACHE / "prometheus"
    if not (folder / "usr/bin" / name).exists():
        if not shutil.which("apt-get"):
            raise tools.StackError("prometheus and promtool are missing. Put them on PATH.")
        tools.CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=tools.CACHE) as scratch:
            Path(scratch, "lists/partial").mkdir(parents=True)
            apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={scratch}/lists"]
            apt += ["-o", f"Dir::Cache={scratch}"]
            run(*apt, "update")
            run(*apt, "download", "prometheus", cwd=scratch)
            run("dpkg", "-x", *Path(scratch).glob("*.deb"), f"{scratch}/unpacked")
            if not folder.exists():
                Path(scratch, "unpacked").rename(folder)
    return str(folder / "usr/bin" / name)


def attempt(*command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)


def run(*command, **options):
    result = attempt(*command, **options)
    assert result.returncode == 0, f"{command[:3]} failed:\n{result.stdout}{result.stderr}"
    return result.stdout


if __name__ == "__main__":
    try:
        for each in (*_CONDA_FORGE, *_DEBIAN):
            program(each)
        tools.redis_server()
        tools.kafka_classpath()
    except tools.StackError as error:
        sys.exit(str(error))
