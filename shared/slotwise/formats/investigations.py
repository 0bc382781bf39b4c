"""Tells a test from an operation by its English name, where its code is only the sender's own."""

import re
from collections.abc import Sequence

_NAME_CHARACTERS = 200


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(pattern.split())})\b", re.IGNORECASE)


# Any of these outweighs the rest, as in "washout and culture" or "MRI under GA".
_THEATRE = _words(
    r"""\w+(?:ectom(?:y|ies)|otomy|ostomy|plasty|pexy|rrhaphy|desis|tripsy|centesis)
    (?!microscop)\w+scop(?:y|ic) surg\w+ operat\w+ an(?:ae|e)sthe\w+ sedation ga eua mua theatre
    guid\w+ assisted biops\w+ repair replacement excision incision resection removal insertion
    implant\w* revision reconstruction release fixation fusion graft\w* transplant\w* bypass
    drainage washout debridement aspiration injection ablation amputation decompression
    exploration reduction closure stent\w* block"""
)
# Whole names only: within a longer one, these letters may stand for anything.
_SHORT = _words(
    r"""fbc cbc fbe u&es? uec euc lfts? tfts? tsh crp esr inr a?ptt bmp cmp hba1c a1c psa bnp egfr
    abg vbg bun hb hgb mc&s msu ecg ekg eeg cxr"""
)
_LABORATORY = _words(
    r"""(?:blood|cell|platelet).count blood.(?:tests?|gas(?:es)?|group|film) bloods h(?:ae|e)mogram
    (?:metabolic|liver|hepatic|renal|thyroid|lipid|bone|iron|clotting|coagulation).(?:panel|profile)
    (?:liver|renal|kidney|thyroid).function (?:clotting|coagulation|mrsa).screen serum
    urinalysis cultures? serology antibod(?:y|ies) antigen assay pcr swab cross.?match
    (?:group|type).(?:and|&).(?:save|screen|hold) electrolytes? h(?:ae|e)moglobin glucose creatinine
    urea potassium sodium magnesium cholesterol lipids bilirubin albumin ferritin troponin d.dimer
    prothrombin c.reactive sedimentation thyroid.stimulating vitamin"""
)
_IMAGING = _words(
    r"""x.?rays? radiograph mri ct ultrasound mammogra(?:m|phy) electrocardiogram spirometry"""
)


def names_a_test(codes: Sequence[str], texts: Sequence[str], *, has_length: bool) -> bool:
    """A code counts only where there is no text. Imaging with a length may be a theatre's case."""
    names = [name[:_NAME_CHARACTERS].strip() for name in list(filter(None, texts)) or codes]
    if any(map(_THEATRE.search, names)):
        return False
    return any(
        _SHORT.fullmatch(name)
        or _LABORATORY.search(name)
        or (not has_length and _IMAGING.search(name))
        for name in names
    )
