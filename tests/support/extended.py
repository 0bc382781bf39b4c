"""Slotwise with one source file changed, as a developer would change it."""

import shutil
from pathlib import Path

from tests.support.server import ServeProcess

SOURCE = Path(__file__).parents[2] / "shared" / "slotwise"
_DECLARATIONS = """
    trial_ward: Name | None = about(None, "Trial ward", headings="Trial unit")
    trial_grade: Count | None = about(None, "Trial grade")
    trial_score: float | None = about(None, "Trial score")
    trial_fit: bool = about(True, "Trial fit")
    trial_agreed: bool | None = about(None, "Trial agreed")
    trial_seen: Date | None = about(None, "Trial seen")
    trial_numbing: Literal["general", "local", "none"] = about("general", "Trial numbing")
    trial_kit: tuple[Name, ...] = about((), "Trial kit")
"""
VALUES = {
    "trial_ward": "East 2",
    "trial_grade": 0,
    "trial_score": 1.125,
    "trial_fit": False,
    "trial_agreed": False,
    "trial_seen": "2027-01-25",
    "trial_numbing": "none",
    "trial_kit": ["robot", "ward:3d"],
}


def changed(folder, file, *insertions):
    """The environment in which each (anchor, text) has its text after its anchor in that file."""
    package = file.split("/")[0]
    shutil.copytree(SOURCE / package, folder / "slotwise" / package)
    path = folder / "slotwise" / file
    source = path.read_text(encoding="utf-8")
    for anchor, text in insertions:
        assert source.count(anchor) == 1, anchor
        source = source.replace(anchor, anchor + text)
    path.write_text(source, encoding="utf-8")
    return {"PYTHONPATH": str(folder)}


def serve_with_new_fields(folder):
    anchor = '''"""One patient's operation, under an opaque id."""\n'''
    env = changed(folder, "domain/records.py", (anchor, _DECLARATIONS))
    return ServeProcess(folder / "data", env=env)


def new_values(waiting_list, case_id):
    case = waiting_list.case(case_id)["case"]
    return {name: case[name] for name in VALUES}
