"""Masks each concept of each prompt of a chain, and measures how far the answer moves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from slotwise.explanation.models import Model, Reply, Turn
from slotwise.explanation.prompts import SYSTEM, Link
from slotwise.explanation.sensitivity import masking
from slotwise.explanation.sensitivity.similarity import Similarity, compare, mean
from slotwise.explanation.writer import acknowledgement

_ANALYST = "You analyse texts, and answer in exactly the form that is asked for."


@dataclass(frozen=True)
class Masked:
    prompt: str
    answer: str
    # The mean over the unmasked prompt's answers.
    similarity: Similarity


@dataclass(frozen=True)
class ConceptResult:
    concept: str
    words: list[str]
    # Words for which the model had no usable guess.
    unfilled: list[str]
    hard: Masked
    soft: Masked


@dataclass(frozen=True)
class PromptResult:
    name: str
    prompt: str
    answers: list[str]
    # Between answers to the same, unmasked prompt. Only a value well below it shows an effect.
    noise_floor: Similarity
    concepts: list[ConceptResult]


def analyse(
    model: Model, links: Sequence[Link], concepts: int, repeats: int
) -> Iterator[PromptResult]:
    """Each prompt is tried after the unmasked prompts before it, with their first answers."""
    before: list[Turn] = []
    for link in links:
        result = _analyse_link(model, before, link, concepts, repeats)
        before += [Turn("user", link.text), acknowledgement(Reply(result.answers[0]))]
        yield result


def _analyse_link(
    model: Model, before: Sequence[Turn], link: Link, count: int, repeats: int
) -> PromptResult:
    text = link.instruction

    def ask(prompt: str) -> str:
        return model.reply(_ANALYST, [Turn("user", prompt)]).text

    def answer(instruction: str) -> str:
        turn = Turn("user", link._replace(instruction=instruction).text)
        return model.reply(SYSTEM, [*before, turn]).text.strip()

    # The masks are settled first, so that a server can reuse the chain that it has read.
    masks = []
    named = masking.phrases_in(model.reply(_ANALYST, masking.concepts_prompt(text)).text)
    # Concepts that the prompt has in so many words come first, as they are sure of a mask.
    for concept in sorted(named, key=lambda each: not masking.words_of(text, each, ""))[:count]:
        if words := masking.words_of(text, concept, ask(masking.words_prompt(text, concept))):
            guesses = model.reply(_ANALYST, masking.blanks_prompt(text, words)).text
            masks.append((concept, words, masking.fillings(words, guesses)))

    answers = [answer(text) for _ in range(repeats)]

    def masked(replacements: dict[str, str]) -> Masked:
        prompt = masking.replace(text, replacements)
        reply = answer(prompt)
        return Masked(prompt, reply, mean([compare(reply, each) for each in answers]))

    results = [
        ConceptResult(
            concept,
            words,
            unfilled=[word for word in words if word not in filled],
            hard=masked(dict.fromkeys(words, masking.MASK)),
            soft=masked(dict.fromkeys(words, masking.VAGUE_WORD) | filled),
        )
        for concept, words, filled in masks
    ]
    floor = mean([compare(one, other) for one, other in combinations(answers, 2)])
    return PromptResult(link.name, text, answers, floor, results)
