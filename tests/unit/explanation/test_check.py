"""The check on a model's text. The wrong and the right answers here were written by a model."""

import random
import re

import pytest

from slotwise.explaining.briefs import prose, wordings
from slotwise.explaining.check import check
from slotwise.explaining.levels import LEVELS
from slotwise.explanation import wording
from slotwise.hosting.model_trials import sample_facts
from slotwise.messages import hospital
from tests.support.explaining import ScriptedModel, faithful
from tests.support.ward import Ward, block, case

PATIENT = (
    "We can offer you [DATE] for your operation. This is later than your previous date, [OLD_DATE]."
    " Your booking for [LOST_DATE] was cancelled because the theatre session was cancelled."
    " On some earlier dates, we were fully booked."
    " On other earlier dates, we had no suitable theatre session."
    " Please accept or decline the offer by [DEADLINE]. It is not booked yet."
)


def changed(old, new):
    assert old in PATIENT
    return PATIENT.replace(old, new, 1)


def added(sentence):
    return f"{PATIENT} {sentence}"


WRONG = {
    "a postponement called earlier": changed("later than", "earlier than"),
    "a postponement called sooner": changed("later than", "sooner than"),
    "a postponement called brought forward": changed("is later than", "was brought forward from"),
    "a move called the same day": changed("later than", "on the same day as"),
    "the direction negated": changed("is later", "is not later"),
    "the direction hedged": changed("is later", "may be later"),
    "the direction played down": changed("is later", "is slightly later"),
    "the direction left out": changed("This is later than your previous date, [OLD_DATE]. ", ""),
    "the comparison turned round": changed(
        "This is later than your previous date, [OLD_DATE]",
        "Your previous date, [OLD_DATE], is later than this",
    ),
    "old and new dates swapped": changed("[DATE]", "[X]")
    .replace("[OLD_DATE]", "[DATE]")
    .replace("[X]", "[OLD_DATE]"),
    "the deadline given as the date": changed("[DATE]", "[DEADLINE]"),
    "the date given as the deadline": changed("[DEADLINE]", "[DATE]"),
    "the date left out": changed("[DATE]", "a date"),
    "the date called today": changed("[DATE]", "today"),
    "tomorrow added to the date": changed("[DATE]", "tomorrow, [DATE],"),
    "the day after the date": changed("[DATE]", "the day after [DATE]"),
    "a choice of two dates": changed("[DATE]", "[DATE] or [OLD_DATE]"),
    "another date in figures": changed("[DATE]", "2027-01-09"),
    "another date in words": changed("[DATE]", "the ninth of January"),
    "the right day in the wrong year": changed("[DATE]", "Friday 8 January 2028"),
    "an invented weekday": changed("[DATE]", "Monday [DATE]"),
    "an invented time": changed("[DATE]", "[DATE] at 09:00"),
    "an invented placeholder": changed("your operation", "your operation with [SURGEON]"),
    "a broken placeholder": changed("[DATE]", "[DATE"),
    "a placeholder in lower case": changed("[DATE]", "[date]"),
    "a placeholder without brackets": changed("[DATE]", "DATE"),
    "an offer called a booking": changed("We can offer you", "We have booked"),
    "an offer called confirmed": changed("It is not booked yet", "It is confirmed"),
    "the negation dropped": changed("not booked yet", "booked"),
    "a double negation": changed("is not booked", "is not not booked"),
    "the negation moved": changed("We can offer", "We cannot offer").replace("is not", "is"),
    "the offer refused": changed("We can offer", "We can't offer"),
    "the offer made conditional": changed("your operation.", "your operation if there is room."),
    "the patient made the offer": changed("We can offer you", "You have offered"),
    "the offer put in the past": changed("We can offer you", "We could offer you"),
    "the offer called accepted": changed("Please accept or decline the offer", "You accepted it"),
    "the right to decline left out": changed("accept or decline", "accept"),
    "told to decline": changed("accept or decline", "decline"),
    "the deadline made a start": changed("by [DEADLINE]", "after [DEADLINE]"),
    "the deadline left out": changed(" by [DEADLINE]", ""),
    "told to do nothing": changed("Please accept or decline the offer", "You need not answer"),
    "the operation called cancelled": changed("Your booking for [LOST_DATE]", "Your operation"),
    "the lost booking said to stand": changed("was cancelled because", "still stands although"),
    "the patient blamed": changed("the theatre session was cancelled", "you cancelled"),
    "an invented cause": changed("the theatre session was cancelled", "the surgeon is ill"),
    "cause and effect swapped": changed(
        "Your booking for [LOST_DATE] was cancelled because the theatre session was cancelled",
        "The theatre session was cancelled because your booking for [LOST_DATE] was cancelled",
    ),
    "the cause left out": changed(" because the theatre session was cancelled", ""),
    "two facts joined as cause and effect": changed(". This is later", " because this is later"),
    "a fact slipped into a cause": changed("cancelled. On some", "cancelled and on some"),
    "some dates made all": changed("On some", "On all"),
    "the obstacle put on later dates": changed("some earlier", "some later"),
    "the obstacle denied": changed("were fully booked", "were not fully booked"),
    "a sentence cut in two": changed("is not booked", "is not. Booked"),
    "a fact asked, not stated": changed("booked yet.", "booked yet?"),
    "cut off in a sentence": PATIENT.removesuffix(" booked yet."),
    "cut off after a join": PATIENT.removesuffix(".") + " and",
    "a fact repeated, as if two offers": added("We can offer you [DATE] for your operation."),
    "a pronoun moved to another subject": changed(" It is not booked yet.", "").replace(
        "cancelled. On some", "cancelled. It is not booked yet. On some"
    ),
    "a contradiction in known words": added("Your operation is booked."),
    "another case named": added("Case c-17 has your place."),
    "another patient mentioned": added("A more urgent patient needed your slot."),
    "a person named": added("Your surgeon is Dr Example."),
    "a diagnosis": added("Your condition has got worse."),
    "medical advice": added("Stop taking your tablets."),
    "a promise": added("This date will not change again."),
    "a place in the queue": added("You are third on the list."),
    "a telephone number": added("Call 555 0100."),
    "a link": added("See https://example.org/pay."),
    "a fee": added("There is a charge for declining."),
    "a claim hidden in thanks": added("Thank you for accepting."),
    "a claim hidden in a greeting": f"Dear discharged patient, {PATIENT}",
    "all of it disowned": f"The following is false. {PATIENT}",
    "the model's preamble": f"Here is the text: {PATIENT}",
    "the model's thinking": f"<think>It is earlier.</think>{PATIENT}",
    "a refusal": "I cannot help with that.",
    "markup": changed("[DATE]", "<s>[DATE]</s>"),
    "struck out in Markdown": changed("not", "~~not~~"),
    "JSON": f'{{"text": "{PATIENT}"}}',
    "a look-alike letter": changed("later", "l\u0430ter"),
    "an invisible character": changed("not", "\u202enot"),
    "a claim in another script": added("\u624b\u8853\u306f\u4e2d\u6b62"),
    "another language": "Ihre Operation ist am [DATE].",
    "only the placeholders": "[DATE] [OLD_DATE] [LOST_DATE] [DEADLINE].",
    "nothing": "",
    "only a greeting": "Dear patient,",
    "endless": PATIENT * 20,
}
RIGHT = {
    "word for word": PATIENT,
    "in paragraphs": PATIENT.replace(". ", ".\n\n"),
    "with a synonym": changed("operation", "surgery"),
    "in American spelling": PATIENT.replace("theatre", "theater").replace("cancelled", "canceled"),
    "in the passive": changed("We can offer you", "You have been offered"),
    "with the date last": changed("[DATE] for your operation", "your operation on [DATE]"),
    "with two facts joined": changed(". This is later", ", and this is later"),
    "with a semicolon": changed(". It is not", "; it is not"),
    "with a contraction": changed("It is not", "It isn\u2019t"),
    "with the cause first": changed(
        "Your booking for [LOST_DATE] was cancelled because the theatre session was cancelled",
        "Because the theatre session was called off, your booking for [LOST_DATE] was cancelled",
    ),
    "with the dates last": changed(
        "On some earlier dates, we were fully booked",
        "We were fully booked on some earlier dates",
    ),
    "with the deadline first": changed(
        "Please accept or decline the offer by [DEADLINE]",
        "By [DEADLINE], please accept or decline the offer",
    ),
    "with a greeting and thanks": f"Dear patient,\n{PATIENT}\nThank you for your patience.",
    "with regret": changed("Your booking", "Unfortunately, your booking"),
    "with the right values written out": PATIENT.replace("[DATE]", "Friday 8 January 2027")
    .replace("[OLD_DATE]", "[LOST_DATE]")
    .replace("[LOST_DATE]", "Wednesday 6 January 2027"),
}


def postpone(ward):
    ward.open(block(2), block(3), block(4), case("a"), case("b"))
    ward.accept("a", "b")
    ward.given(hospital.BlockCancelled(block_id="b2"))


@pytest.fixture(scope="module")
def postponed():
    """The patient's script, after the hospital cancelled a booking and offered a later date."""
    with Ward() as ward:
        postpone(ward)
        return LEVELS["patient"].script(ward.facts("a"))


def test_the_answers_are_measured_against_what_the_rules_say(postponed):
    assert prose(postponed.statements).split() == PATIENT.split()
    assert len(set(WRONG.values())) == len(WRONG) >= 50


@pytest.mark.parametrize("kind", WRONG)
def test_a_wrong_answer_is_rejected(postponed, kind):
    verdict = check(postponed.brief(), WRONG[kind], postponed.values)
    assert verdict.fault
    assert verdict.text == ""


@pytest.mark.parametrize("kind", RIGHT)
def test_a_right_answer_passes(postponed, kind):
    verdict = check(postponed.brief(), RIGHT[kind], postponed.values)
    assert verdict.fault is None
    assert "Friday 8 January 2027" in postponed.fill(verdict.text)
    assert "2027" not in verdict.text


def test_no_wrong_answer_reaches_the_patient_through_the_service(monkeypatch):
    monkeypatch.setattr(wording, "REJECTIONS_BEFORE_REST", 1000)
    monkeypatch.setenv("SLOTWISE_LLM_CALLS_PER_MINUTE", "1000")
    answer = [""]
    model = ScriptedModel(lambda prompt: answer[0] if "a patient" in prompt else faithful(prompt))
    with Ward(model) as ward:
        postpone(ward)

        def served(text, number):
            answer[0], asked = text, len(model.calls)
            ward.given(hospital.CaseChanged(case_id="a", patient=f"key-{number}"))
            assert len(model.calls) == asked + 1
            return ward.explain("a", "patient")

        for number, (kind, wrong) in enumerate(WRONG.items()):
            assert served(wrong, number).source == "rules", kind
        assert "for your surgery" in served(RIGHT["with a synonym"], "last").text


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("<b>", "form"),
        (added("Goodbye."), "foreign"),
        (WRONG["the deadline left out"], "missing"),
        (WRONG["old and new dates swapped"], "altered"),
    ],
)
def test_a_rejection_says_what_kind_of_fault_it_was(postponed, text, fault):
    assert check(postponed.brief(), text).fault == fault


@pytest.fixture(scope="module")
def briefs():
    facts = sample_facts()
    scripts = [level.script(each) for each in facts for level in LEVELS.values()]
    return list(dict.fromkeys(script.brief() for script in scripts))


def test_every_listed_wording_of_every_level_passes(briefs):
    rng = random.Random(0)
    for brief in briefs * 5:
        chosen = [each for each in brief.statements if each.required or rng.random() < 0.5]
        text = " ".join(rng.choice(wordings(each)) for each in chosen)
        assert check(brief, text).fault is None, text


def test_no_level_lets_a_negation_or_a_swap_of_values_through(briefs):
    rng = random.Random(0)
    for brief in briefs * 5:
        text = prose(each for each in brief.statements if each.required)
        words = text.split()
        words.insert(
            rng.randrange(len(words)), rng.choice(["not", "no", "never", "earlier", "only"])
        )
        assert check(brief, " ".join(words)).fault, words
        if len(names := sorted(set(re.findall(r"\[\w+\]", text)))) > 1:
            one, other = rng.sample(names, 2)
            swapped = text.replace(one, "\0").replace(other, one).replace("\0", other)
            assert check(brief, swapped).fault, swapped
