"""When two spellings probably mean the same thing."""

import re

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u2010\u2011\u2013", "''---")
# A full stop between digits tells room 1.1 from room 11.
_SPACING = re.compile(r"(?<=\D)[\s.]+|[\s.]+(?=\D|$)")
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


def name_key(text: str) -> str:
    """A surgeon, a specialty or a room, without its capitals, spacing and full stops."""
    return _SPACING.sub("", text.casefold().translate(_TYPOGRAPHY))


def id_key(case_id: str) -> str:
    """An id without what a spreadsheet or a typist loses: capitals and leading zeros."""
    return _LEADING_ZEROS.sub("", case_id.casefold())
