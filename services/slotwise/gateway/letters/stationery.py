"""A list's own templates, and which letter each patient was last sent."""

from slotwise.domain.values import Record
from slotwise.messages.envelope import Payload
from slotwise.messages.events import CaseForgotten
from slotwise.messages.patients import LettersSent, Medium, Occasion, TemplatesSaved
from slotwise.runtime.tables import Tables

# More than a list has open cases.
_MARKS_KEPT = 250_000


class _Text(Record):
    text: str


class _Use(Record):
    has_letters: bool = False


def template_key(language: str, occasion: Occasion, medium: Medium) -> str:
    return f"{language}/{occasion}/{medium}"


class Stationery:
    def __init__(self, tables: Tables) -> None:
        self._templates = tables.table("template", _Text)
        self._sent = tables.recent("sent", _Text, _MARKS_KEPT)
        self._use = tables.cell("use", _Use())

    @property
    def has_letters(self) -> bool:
        return self._use.value.has_letters

    def templates(self) -> dict[str, str]:
        return {key: each.text for key, each in self._templates.items()}

    def is_sent(self, case_id: str, mark: str) -> bool:
        return case_id in self._sent and self._sent[case_id].text == mark

    def follow(self, data: Payload) -> None:
        match data:
            case TemplatesSaved():
                for key in [key for key in self._templates if key.startswith(f"{data.language}/")]:
                    del self._templates[key]
                for occasion, by_medium in data.templates.items():
                    for medium, text in by_medium.items():
                        key = template_key(data.language, occasion, medium)
                        self._templates[key] = _Text(text=text)
            case LettersSent():
                for case_id, mark in sorted(data.marks.items()):
                    self._sent[case_id] = _Text(text=mark)
                self._use.update(has_letters=True)
            case CaseForgotten():
                self._sent.pop(data.case_id, None)
