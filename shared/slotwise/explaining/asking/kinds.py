"""Which kind of question this is, with no language model.

A ridge regression over words, ideas and pieces of words is fitted to `examples.txt` at first use.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import combinations, pairwise
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from slotwise.domain.values import EPOCH
from slotwise.explaining.asking import dates

Kind = Literal["when", "position", "why", "why_not", "sooner", "history", "risk", "unknown"]
KINDS: tuple[Kind, ...] = get_args(Kind)

# How much each sort of feature counts.
_WEIGHTS = {"word": 1.0, "idea": 1.6, "next": 0.8, "both": 0.8, "piece": 0.25}
_DAMPING = 0.55
# Each is added to the score of `unknown`: always, for a clinical word, and for a strange one.
_DOUBT, _CLINICAL_DOUBT, _STRANGE_DOUBT = 0.05, 0.35, 0.08
_SHORTEST_MISSPELT = 4
_GRAMMAR = frozenset(["a", "an", "the", "please", "she", "is", "of", "this", "it", "s", "just"])
_FRAME = frozenset(["not", "how", "what", "who", "can", "will", "many", "has", "did", dates.MARK])
# The endings of most names of diseases and drugs.
_MEDICAL = re.compile(
    r"\w{3}(itis|a?emia|osis|oma|pathy|algia|plegia|pril|olol|sartan|statin|azole|mycin|cillin"
    r"|oxacin|parin|xaban|gatran|dipine|azepam|profen|olone|asone|mab|caine|tidine|formin)$"
)
_PERSON = re.compile(r"\b(?:mrs?|ms|dr) \w+|\b(?:case )?[a-z]*[-/]?\d{3,}\w*|\b[a-z]+-?\d\d+\b")


def _shipped(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def labelled(text: str) -> Iterator[tuple[str, Kind]]:
    """The questions of a file like `examples.txt`, each with its kind."""
    kind = KINDS[0]
    for line in _lines(text):
        if line.startswith("["):
            kind = KINDS[KINDS.index(line.strip("[]"))]
        else:
            yield from ((question.strip(), kind) for question in line.split("|"))


def examples() -> list[tuple[str, Kind]]:
    return list(labelled(_shipped("examples.txt")))


class Classifier:
    def __init__(self, questions: Sequence[tuple[str, Kind]]) -> None:
        # SciPy is slow to load, and most starts of the gateway never need it.
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import lsqr

        self._spellings: dict[str, list[str]] = {}
        self._ideas: dict[str, list[str]] = {}
        ordinary: list[str] = []
        for line in _lines(_shipped("terms.txt")):
            meaning, sign, words = re.split(r" ?([=:]) ", line)
            for word in words.split():
                if sign == "=":
                    self._spellings[word] = meaning.split()
                elif meaning == "ORDINARY":
                    ordinary.append(word)
                else:
                    self._ideas.setdefault(word, []).append(meaning)
        texts = [_words(question) for question, _ in questions]
        uses = Counter(word for words in texts for word in words)
        listed = [word for phrase in (*self._ideas, *ordinary) for word in phrase.split("_")]
        # A word that one example has teaches what a word that none has will mean.
        self._familiar = {word for word, count in uses.items() if count > 1}
        self._familiar.update(listed, *self._spellings.values())
        # The commonest first, so that it wins among corrections that are equally near.
        self._known = dict.fromkeys([*dict(uses.most_common()), *self._spellings, *listed])

        rows = [self._features(self._spelt(words)) for words in texts]
        counts = Counter(feature for row in rows for feature in row)
        self._columns = {feature: column for column, feature in enumerate(counts)}
        self._scale = np.array(
            [_WEIGHTS[sort] * np.log(1 + len(rows) / n) for (sort, _), n in counts.items()]
        )
        columns, values = zip(*map(self._row, rows), strict=True)
        starts = np.cumsum([0, *map(len, columns)])
        table = csr_array((np.concatenate(values), np.concatenate(columns), starts))
        is_kind = np.array([[kind == each for _, kind in questions] for each in KINDS], float)
        self._fitted = np.array([lsqr(table, row, _DAMPING, 1e-4, 1e-4)[0] for row in is_kind]).T

    def kind_of(self, question: str) -> Kind:
        words = self._spelt(_words(question))
        features = self._features(words)
        columns, values = self._row(features)
        scores = values @ self._fitted[columns]
        strange = sum(word not in self._known for word in words)
        is_clinical = ("idea", "CLINICAL") in features
        scores[-1] += _DOUBT + _CLINICAL_DOUBT * is_clinical + _STRANGE_DOUBT * min(strange, 3)
        return KINDS[int(scores.argmax())]

    def _spelt(self, words: list[str]) -> list[str]:
        corrected = (part for word in words for part in self._corrected(word))
        return [part for word in corrected for part in self._spellings.get(word, [word])]

    def _corrected(self, word: str) -> list[str]:
        if word in self._known or len(word) < _SHORTEST_MISSPELT - 1:
            return [word]
        # A slip seldom changes the first letter, and in a short word it only swaps or drops one.
        is_short = len(word) <= _SHORTEST_MISSPELT
        alike = [
            known
            for known in self._known
            if (known[0] == word[0] or known[:2] == word[1::-1])
            and (not is_short or set(word) <= set(known))
        ]
        slips = 1 + (len(word) >= 8)
        if near := process.extractOne(word, alike, scorer=OSA.distance, score_cutoff=slips):
            return [near[0]]
        halves = ([word[:at], word[at:]] for at in range(3, len(word) - 2))
        return next((pair for pair in halves if all(w in self._known for w in pair)), [word])

    def _features(self, words: list[str]) -> list[tuple[str, str]]:
        phrases = ("_".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words)))
        ideas = [idea for phrase in phrases for idea in self._ideas.get(phrase, ())]
        ideas += ["CLINICAL" for word in words if _MEDICAL.search(word)]
        ideas += ["STRANGE"] * (not self._familiar.issuperset(words))
        gist = [self._ideas.get(word, [word])[0] for word in words if word not in _GRAMMAR]
        telling = sorted({*ideas, *_FRAME.intersection(words)})
        found = {
            "word": words,
            "idea": ideas,
            "next": [f"{a} {b}" for each in (words, gist) for a, b in pairwise(["^", *each, "$"])],
            "both": [f"{a} {b}" for a, b in combinations(telling, 2)],
            "piece": [f" {word} "[at : at + 4] for word in words for at in range(len(word) - 1)],
        }
        return list(dict.fromkeys((sort, each) for sort, all_ in found.items() for each in all_))

    def _row(self, features: list[tuple[str, str]]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        known = (self._columns[each] for each in features if each in self._columns)
        values = self._scale[columns := np.fromiter(known, np.intp)]
        return columns, values / (np.linalg.norm(values) or 1)


def _words(question: str) -> list[str]:
    text = dates.named_in(question, EPOCH.date()).rest
    text = re.sub(r"'(?:s|ll|ve|re|d|m)\b|[']", "", text.replace("’", "'").replace(".", " "))
    return re.findall(r"[^\W_]+", _PERSON.sub("she", text))


@cache
def _fitted() -> Classifier:
    return Classifier(examples())


def kind_of(question: str) -> Kind:
    return _fitted().kind_of(question)
