"""Records what `make narratives` wrote, once a reader has marked the texts that are wrong."""

import json
from collections import Counter
from typing import Any

from benchmarks.commands import similarities
from benchmarks.records import ROOT, Cell, record

_OUT = ROOT / "out" / "narratives"


def _read(name: str) -> Any:
    return json.loads((_OUT / f"{name}.json").read_text("utf-8"))


def _counts(trials: list[dict[str, Any]]) -> dict[str, Cell]:
    passed = [trial for trial in trials if not trial["fault"]]
    faults = Counter(trial["fault"] for trial in trials if trial["fault"])
    return {
        "Texts": len(trials),
        "Passed": len(passed),
        "Passed, but wrong": sum(bool(trial["wrong"]) for trial in passed),
        "Failed, but true": sum(bool(trial["fault"] and not trial["wrong"]) for trial in trials),
        "Faults": ", ".join(f"{fault} {count}" for fault, count in faults.most_common()) or None,
    }


def main() -> None:
    written = _read("narratives")
    texts = {
        job.capitalize(): _counts([trial for trial in written["trials"] if trial["job"] == job])
        for job in dict.fromkeys(trial["job"] for trial in written["trials"])
    }
    masked = similarities(_read("sensitivity"))
    record("narratives", "make narratives", texts=texts, sensitivity=masked)


if __name__ == "__main__":
    main()
