"""Named sets of weights: one safetensors file each, with the record of how it was made."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import safetensors
import safetensors.numpy

from slotwise.domain.errors import InputError
from slotwise.marl.agents import Agents
from slotwise.marl.protocol import Floats
from slotwise.marl.rules import Rules

FORMAT = 1
SUFFIX = ".safetensors"
SHIPPED = Path(__file__).parent / "sets"
MAX_BYTES = 64 << 20


@dataclass(frozen=True)
class WeightSet:
    """The actors, and the critic that tuning goes on from."""

    name: str
    tensors: Mapping[str, Floats] = field(repr=False)
    seed: int
    settings: Mapping[str, Any]  # JSON: "rules", "training", and whatever the game adds
    scores: Mapping[str, float]

    @cached_property
    def agents(self) -> Agents:
        return Agents(self.tensors)

    @cached_property
    def rules(self) -> Rules:
        """The rules that the agents were trained under, and must be played under."""
        return Rules(**self.settings["rules"])

    @cached_property
    def label(self) -> str:
        """The name and a checksum of the tensors, such as `general@5f0c21aa`."""
        checksum = 0
        for name in sorted(self.tensors):
            checksum = crc32(self.tensors[name].tobytes(), checksum)
        return f"{self.name}@{checksum:08x}"

    def to_bytes(self) -> bytes:
        return _content(self.tensors, self._record())

    def save(self, path: Path) -> None:
        write_tensors(path, self.tensors, self._record())

    def _record(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "name": self.name,
            "seed": self.seed,
            "settings": self.settings,
            "scores": self.scores,
        }


def shipped(name: str) -> WeightSet:
    """A set that came with the package."""
    names = sorted(path.stem for path in SHIPPED.glob(f"*{SUFFIX}"))
    if name not in names:
        raise InputError(f"no weights are named {name!r}; there are {', '.join(names)}")
    return load(SHIPPED / f"{name}{SUFFIX}")


def load(path: Path) -> WeightSet:
    return parse(_read(path), str(path))


def parse(content: bytes, source: str) -> WeightSet:
    """`source` names the file in errors."""
    tensors, record = _tensors_in(content, source)
    try:
        weights = WeightSet(
            str(record["name"]),
            tensors,
            int(record["seed"]),
            dict(record["settings"]),
            dict(record["scores"]),
        )
        weights.agents.check()
    except (KeyError, TypeError, ValueError, IndexError, OverflowError) as error:
        raise InputError(f"{source} is not a whole set of weights: {error}") from error
    return weights


def write_tensors(path: Path, tensors: Mapping[str, Floats], record: Mapping[str, Any]) -> None:
    """Replace the file in one step, so that a reader sees the old one or the new one."""
    content = _content(tensors, record)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def read_tensors(path: Path) -> tuple[dict[str, Floats], dict[str, Any]]:
    return _tensors_in(_read(path), str(path))


def _content(tensors: Mapping[str, Floats], record: Mapping[str, Any]) -> bytes:
    return safetensors.numpy.save(dict(tensors), {"slotwise": json.dumps(record)})


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    return content


def _tensors_in(content: bytes, source: str) -> tuple[dict[str, Floats], dict[str, Any]]:
    try:
        # The library gives them in a different order each time.
        tensors = dict(sorted(safetensors.numpy.load(content).items()))
        # The library gives the metadata only of a file on disk.
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        record = json.loads(header["__metadata__"]["slotwise"])
        version = record["format"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{source} was not written by `slotwise train`, or is damaged") from error
    if version != FORMAT:
        raise InputError(
            f"{source} has format {str(version)[:20]}, and this release reads format {FORMAT}"
        )
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise InputError(f"{source} holds numbers that are not finite")
    return tensors, record
