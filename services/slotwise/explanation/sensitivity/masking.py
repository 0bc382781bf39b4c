"""Asks for a prompt's concepts and their words, and masks those. Replies are only ever searched."""

import re
from collections.abc import Iterable, Mapping, Sequence

from slotwise.explanation.models import Turn

MASK = "[MASK]"
# Stands in where the model gave no word for a blank.
VAGUE_WORD = "something"
_LONGEST_PHRASE = 4
_MOST_WORDS = 6
_GRAMMAR = (
    "a an and are as at be by for from has have in is it its of on one or that the their then"
    " this to we what which with you"
)
_MINOR_WORDS = frozenset(_GRAMMAR.split())
_SEPARATORS = re.compile(r"""[,;:\n"\[\]{}()]|(?<!\w)'|'(?!\w)""")
_BULLET = re.compile(r"^(?:[\s*#•-]|\d+[.)])*(?:and )?|[\s*.]+$")


def concepts_prompt(text: str) -> list[Turn]:
    task = "List the key concepts of this text, the most important first, separated by commas."
    return [
        Turn("user", f"Text: The ferry sailed into the harbour through thick fog.\n\n{task}"),
        Turn("assistant", "ferry, harbour, thick fog"),
        Turn("user", f"Text: {text}\n\n{task}"),
    ]


def words_prompt(text: str, concept: str) -> str:
    return (
        f'Text: {text}\n\nWhich words of this text belong to the concept "{concept}"? Copy them'
        " exactly. Answer with a comma-separated list and nothing else."
    )


def blanks_prompt(text: str, words: Sequence[str]) -> list[Turn]:
    """With a worked example, as a small model would otherwise write the whole text out."""
    task = "Guess a common, general word for each blank. Answer with one numbered line for each."
    numbered = replace(text, {word: f"[BLANK {n}]" for n, word in enumerate(words, 1)})
    return [
        Turn("user", f"Text: The [BLANK 1] sailed into the [BLANK 2] at dawn.\n\n{task}"),
        Turn("assistant", "1: boat\n2: place"),
        Turn("user", f"Text: {numbered}\n\n{task}"),
    ]


def phrases_in(reply: str) -> list[str]:
    """The items of a list, however it is written: with commas, bullets, numbers, JSON or Python."""
    # A line that ends in a colon introduces the list.
    reply = re.sub(r"(?m)^[^\n{\[]*\w \w[^\n{\[]*:[ \t]*$", "", reply)
    items = (_BULLET.sub("", item).lower() for item in _SEPARATORS.split(reply))
    return list(
        dict.fromkeys(
            item
            for item in items
            if re.fullmatch(r"[^\W\d_][\w' -]+", item)
            and len(item.split()) <= _LONGEST_PHRASE
            and not _MINOR_WORDS.issuperset(item.split())
        )
    )


def words_of(text: str, concept: str, reply: str) -> list[str]:
    """The concept's own words and those of the reply, as far as the text has them."""
    own = [concept] if _pattern([concept]).search(text) else concept.split()
    named = (word for word in (*own, *phrases_in(reply)) if word not in _MINOR_WORDS)
    return list(dict.fromkeys(w for w in named if _pattern([w]).search(text)))[:_MOST_WORDS]


def fillings(words: Sequence[str], reply: str) -> dict[str, str]:
    """By masked word, the model's guess. A guess that gives the word back masks nothing."""
    lines = re.findall(r"""(\d{1,2})["'\]]?\s*[:.)=-]\s*["'*]*([^\W\d_][\w -]*)""", reply)
    guesses = {int(number): guess.strip().lower() for number, guess in reversed(lines)}
    return {
        word: guess
        for number, word in enumerate(words, 1)
        if (guess := guesses.get(number, word)) != word
        and len(guess.split()) <= _LONGEST_PHRASE
        and not guess.startswith("blank")
    }


def replace(text: str, replacements: Mapping[str, str]) -> str:
    def replacement(found: re.Match[str]) -> str:
        return replacements.get(found[0].lower(), found[0])

    return _pattern(replacements).sub(replacement, text)


def _pattern(phrases: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(phrases, key=len, reverse=True)
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b", re.IGNORECASE)
