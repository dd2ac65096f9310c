"""Whether a history says that the patient is well, in words that are all understood."""

import re
from collections.abc import Sequence

from curbside.cases.results import Finding
from curbside.specialties import Specialty
from curbside.text.context import assess
from curbside.text.forms import DENIED
from curbside.text.sentences import words

_WELL = words(r"(?:feel\w*|is|fit and|otherwise) (?:well|fine)|asymptomatic|no (?:symptoms|complaints)")
# Beside the words of the history form, a reassuring history may have only these.
_PLAIN = frozenset(
    """
    a an the and or with of on in at for since to it its she he her his they has have had is was does do did been never
    no not nor nil denies any there patient pt year years yr yrs month months old aged y o yo f m same many several
    childhood birth routine screening check up checkup pre employment operative op insurance visa medical annual
    mole spot lesion freckle left right small long standing noticed present
    """.split()
)


def tells_of_a_well_patient(history: str, facts: Sequence[Finding], specialty: Specialty) -> bool:
    """It must deny a symptom or call the patient well, and tell of no symptom or illness. Silence says neither."""
    clinical = [fact for fact in facts if (line := specialty.history_form[fact.field]).clinical and line.kind != "age"]
    denials = {"no", *(DENIED + value for line in specialty.history_form.values() for value in line.values)}
    if any(fact.value not in denials for fact in clinical):
        return False
    well = [assess(line, *said.span()).holds for line in history.splitlines() for said in _WELL.finditer(line)]
    left = _WELL.sub(" ", history)
    for line in specialty.history_form.values():
        for pattern in filter(None, [line.denials, line.words, *line.values.values()]):
            left = pattern.sub(" ", left)
    return bool(clinical or well) and all(well) and set(re.findall(r"[^\W\d]+", left.casefold())) <= _PLAIN
