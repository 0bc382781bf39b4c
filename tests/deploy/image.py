"""Follows the Dockerfile without a container engine, with a folder in place of `/`."""

import os
import re
import shutil
import sys
from pathlib import Path
from string import Template

from tests.deploy.programs import ROOT, run


def stages():
    """Each stage's instructions, as pairs of the word and the rest."""
    text = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")
    lines = [line.split(None, 1) for line in text.splitlines() if line and line[0] != "#"]
    found = []
    for word, rest in lines:
        if word == "FROM":
            found.append([])
        elif found:
            found[-1].append((word, rest))
    return found


def _pairs(rest):
    return dict(pair.split("=", 1) for pair in rest.split())


def _context(folder):
    """The files that .dockerignore lets through."""
    allowed = re.findall(r"^!(.+?)/?$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    folder.mkdir(parents=True)
    for path in (path for pattern in allowed for path in ROOT.glob(pattern)):
        if path.is_dir():
            shutil.copytree(path, folder / path.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(path, folder)
    return folder


def build(root, **arguments):
    """Runs the build stage, keeps what the last stage copies of it, and returns that one's ENV."""
    building, final = stages()
    context, scratch, python = _context(root / "context"), root / "stage", root / "bin/python"
    python.parent.mkdir(parents=True)
    python.symlink_to(Path(sys.executable).resolve())
    # The machine's package index and certificates apply, but not this process's Python.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "VIRTUAL_ENV"))}
    env |= {"PATH": f"{python.parent}:{os.defpath}", "UV_NATIVE_TLS": "1"}

    def rebased(text):
        return text.replace("/opt/", f"{root}/opt/")

    for word, rest in building:
        if word in ("ARG", "ENV"):
            env |= {name: arguments.get(name, value) for name, value in _pairs(rest).items()}
        elif word == "WORKDIR":
            workdir = scratch / rest.lstrip("/")
            workdir.mkdir(parents=True)
        elif word == "COPY":
            source, target = Template(rest).substitute(env).split()
            run("cp", "-R", f"{context}/{source}", workdir / target)
        else:
            assert word == "RUN", word
            run("sh", "-ec", rebased(rest), cwd=workdir, env=env)

    kept = [Path(rebased(rest.split()[-1])) for word, rest in final if word == "COPY"]
    for path in {context, scratch, *(root / "opt").iterdir()} - set(kept):
        shutil.rmtree(path)
    variables = {}
    for word, rest in final:
        if word == "ENV":
            variables |= _pairs(Template(rebased(rest)).substitute(PATH=os.defpath))
    return variables
