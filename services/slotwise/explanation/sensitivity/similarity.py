"""The three measures of Table 2. Each is 1 for equal texts and 0 for texts with nothing alike."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

# As scikit-learn's TfidfVectorizer has it, which the paper used.
_TERM = re.compile(r"\w\w+")
_WORD = re.compile(r"\w+")


class Similarity(NamedTuple):
    cosine: float
    jaccard: float
    levenshtein: float


def compare(one: str, other: str) -> Similarity:
    return Similarity(
        cosine(one, other), jaccard(one, other), Levenshtein.normalized_similarity(one, other)
    )


def mean(similarities: Sequence[Similarity]) -> Similarity:
    return Similarity(*map(fmean, zip(*similarities, strict=True)))


def cosine(one: str, other: str) -> float:
    """Of TF-IDF vectors, fitted to the two texts with a smoothed inverse document frequency."""
    a, b = (Counter(_TERM.findall(text.lower())) for text in (one, other))
    if not a or not b:
        return float(one == other)
    idf = {term: math.log(3 / (1 + (term in a) + (term in b))) + 1 for term in a | b}
    u, v = ([counts[term] * weight for term, weight in idf.items()] for counts in (a, b))
    product = sum(x * y for x, y in zip(u, v, strict=True))
    return min(1.0, product / (math.hypot(*u) * math.hypot(*v)))


def jaccard(one: str, other: str) -> float:
    a, b = (set(_WORD.findall(text.lower())) for text in (one, other))
    return len(a & b) / len(a | b) if a or b else float(one == other)
