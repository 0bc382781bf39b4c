"""The published figures are those that the benchmarks recorded."""

import re
import shutil

import pytest

from benchmarks import page, records
from benchmarks.records import ROOT, figure

PAGE = ROOT / "docs/benchmarks.md"


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """A copy of the kept records, over which a benchmark then writes."""
    monkeypatch.setattr(records, "FRESH", shutil.copytree(page.KEPT, tmp_path / "kept"))
    return records.FRESH


def test_the_page_and_the_readmes_headlines_are_current():
    for path, text in page.pages().items():
        assert path.read_text(encoding="utf-8") == text, f"run `make figures` for {path.name}"


def test_a_new_result_reaches_the_page_with_its_digits_command_and_hardware(kept):
    row = {"A": figure(1234.5, 2, 0.1), "B": figure(-0.001, 1, 0.01), "C": figure(float("inf"))}
    records.record("game_speed", "make bench-game", ["--more"], steps={"paper": row})
    text = page.pages(kept)[PAGE]
    assert "| paper | 1,234.50 ± 0.10 | 0.0 | – |" in text
    assert re.search(r"From `make bench-game --more` at commit `\S+`, on \d+ cores of", text)


def test_a_recorded_table_cannot_be_left_off_the_page(kept):
    records.record("new", "make new", waits={"row": {"column": 1}})
    with pytest.raises(ValueError, match="new: waits"):
        page.pages(kept)


def test_every_link_to_the_page_names_one_of_its_sections():
    headings = re.findall(r"^#+ (.+)", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
    anchors = {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}
    for path in (ROOT / "README.md", *PAGE.parent.glob("*.md")):
        linked = re.findall(r"benchmarks\.md#([\w-]+)", path.read_text(encoding="utf-8"))
        assert set(linked) <= anchors, path.name
