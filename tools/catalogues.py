"""Brings the patients' catalogues in line with the texts in the code: `make catalogues`."""

from pathlib import Path

from babel.messages import Catalog, pofile
from babel.messages.extract import extract_from_file

from slotwise.domain import rulebook  # noqa: F401  Declares the rules.
from slotwise.domain.vocabulary import Rule
from slotwise.explaining.languages import CATALOGUES, CODES, first_form

_ROOT = Path(__file__).parent.parent
_SOURCES = (
    "shared/slotwise/explaining/languages.py",
    "shared/slotwise/explaining/patient.py",
    "services/slotwise/gateway/patient_page/**/*",
    "services/slotwise/gateway/letters/**/*",
)
_READERS = {".py": "python", ".html": "jinja2"}


def in_the_code() -> Catalog:
    catalogue = Catalog()
    for path in sorted(path for pattern in _SOURCES for path in _ROOT.glob(pattern)):
        if reader := _READERS.get(path.suffix):
            for _, message, _, _ in extract_from_file(reader, path, options={"silent": "false"}):
                catalogue.add(first_form(message) if isinstance(message, str) else message)
    for rule in Rule:
        why = "Follows “On earlier dates,” or “When we last looked for a date,”."
        catalogue.add(first_form(rule.wording.patient), auto_comments=[why])
    return catalogue


def stored(code: str) -> Catalog:
    path = CATALOGUES / f"{code}.po"
    if not path.exists():
        return Catalog(locale=code, project="Slotwise", fuzzy=False)
    with path.open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


if __name__ == "__main__":
    for code in (code for code in CODES if code != "en"):
        catalogue = stored(code)
        catalogue.update(in_the_code(), no_fuzzy_matching=True, update_creation_date=False)
        with (CATALOGUES / f"{code}.po").open("wb") as file:
            pofile.write_po(file, catalogue, width=100, ignore_obsolete=True)
