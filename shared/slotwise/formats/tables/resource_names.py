"""Finds a list's resources in what people write, such as "Da Vinci robot, 2 nurses"."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from slotwise.domain.values import MAX_NEEDS, Need, parse_need
from slotwise.formats.tables.faults import Unreadable, quoted
from slotwise.formats.tables.headings import key

_MAX_NAME_WORDS = 8
_NAMES_SHOWN = 12
_JOINS = {"and", "&", "+", "then"}
_UNITS = re.compile(r"[x×]?([1-9]\d?)[x×]?", re.IGNORECASE)
_SAME = {"itu": "icu", "intensivecare": "icu", "highdependency": "hdu"}


def _stem(name: str) -> str:
    """The same for "ITU bed" and "icu", or "nurses" and "Nurse"."""
    plain = re.sub(r"(?<=.)(unit)?(bed)?s?$", "", key(name))
    return _SAME.get(plain, plain)


class ResourceNames:
    def __init__(self, names: Iterable[str] = ()) -> None:
        self._spellings: dict[str, str] = {}
        self._names: set[str] = set()
        self._alike: dict[tuple[bool, str], list[str]] = defaultdict(list)
        for name in sorted(names):
            self._add(name)

    def __bool__(self) -> bool:
        return bool(self._names)

    def _add(self, name: str) -> None:
        if name not in self._names:
            self._names.add(name)
            self._spellings.setdefault(name.casefold().replace("_", "-"), name)
            self._alike[False, key(name)].append(name)
            self._alike[True, _stem(name)].append(name)

    def declare(self, text: str) -> str:
        """The one word under which a resource of this name is kept."""
        if text in self._names:
            return text
        plain = unicodedata.normalize("NFKC", text)
        word = re.sub(r"-*[^\w.&-]+-*", " ", plain).strip(" .").replace(" ", "-") or text
        self._add(name := self._spellings.get(word.casefold().replace("_", "-"), word))
        return name

    def find(self, text: str) -> str | None:
        if text in self._names:
            return text
        alike = self._alike.get((False, key(text))) or self._alike.get((True, _stem(text)), [])
        if len(alike) > 1:
            raise Unreadable(f"{quoted(text)} could be {' or '.join(alike)}; write which")
        return alike[0] if alike else None

    def unknown(self, text: str) -> Unreadable:
        names = sorted(self._names)
        shown = ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
        has = f"the list has {shown}" if names else "the list has none"
        return Unreadable(
            f"the resource {quoted(text)} is unknown ({has}); correct it, or give its capacity "
            "in a file of resources"
        )

    def needs_in(self, text: str) -> list[Need]:
        needs: list[Need] = []
        for part in re.split(r"[,;|]", text):
            words = re.findall(r"[^\s/]+", re.sub(r"(?<!\d[dD])\+", " ", part))
            if len(words) + len(needs) > MAX_NEEDS * _MAX_NAME_WORDS:
                raise Unreadable(f"there can be at most {MAX_NEEDS} needs")
            needs += self._needs_of(words)
        return needs

    def _needs_of(self, words: list[str]) -> list[Need]:
        needs: list[Need] = []
        units = 1
        while words:
            need, length = self._first_need(words)
            count = _UNITS.fullmatch(words[0])
            if need:
                needs, units = [*needs, *[need] * units], 1
            elif count and needs and words[0][0] in "xX×":
                needs += needs[-1:] * (int(count[1]) - 1)
            elif count and self._first_need(words[1:])[0]:
                units = int(count[1])
            elif words[0].lower() not in _JOINS:
                ends = (at for at in range(1, len(words)) if self._first_need(words[at:])[0])
                raise self.unknown(" ".join(words[: next(ends, None)]).partition(":")[0])
            words = words[length:]
        return needs

    def _first_need(self, words: list[str]) -> tuple[Need | None, int]:
        """The longest name that these words begin with, and how many of them it takes."""
        stays = (at + 1 for at, word in enumerate(words) if ":" in word)
        for length in range(min(next(stays, len(words)), _MAX_NAME_WORDS), 0, -1):
            written, colon, stay = " ".join(words[:length]).partition(":")
            name = self.find(written)
            if name or (colon and length == 1):
                try:
                    need = parse_need(f"{written if colon and length == 1 else name}{colon}{stay}")
                except ValueError as error:
                    raise Unreadable(str(error)) from None
                return need._replace(resource=name) if name else None, length
        return None, 1
