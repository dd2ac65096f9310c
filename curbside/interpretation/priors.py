"""What a report of another region may tell that matters today: a cancer, or something acute.

The words are model-written, and not clinically reviewed.
"""

import re
from collections.abc import Sequence

from curbside.language.assertion import assess
from curbside.language.sentences import words

CANCER, THROMBOSIS = "cancer, known or suspected", "thrombosis"
_CANCER = words(
    r"cancers?|\w*carcinom\w+|malignan\w+|metasta\w+|mets|secondaries|lymphomas?|leuka?emia|myeloma|melanomas?|\w*sarcomas?"
    r"|\w+blastoma|mesothelioma|seminoma|glioma|astrocytoma|carcinoid|hodgkin\w*|tumou?rs?|neoplas\w+"
    r"|(?-i:RCC|HCC|SCC|TCC|IDC|ILC|DCIS|GBM|GIST|CLL|CML|AML|NHL|DLBCL|N?SCLC|CRC)"
    r"|(?:breast|lung|bowel|prostate|colon|renal|ovarian|rectal|bladder) ca|ca (?:of the )?[a-z]{4,}"
)
# These are said only of a patient who has had one, even in a sentence that denies its return.
_TREATED = words(
    r"chemo\w*(?<!chemosis)|radiotherapy|immunotherapy|mastectomy|lumpectomy|tamoxifen|letrozole|anastrozole|gleason"
    r"|(?:re)?staging|figo|[cpy]?t[1-4][a-c]? ?n[0-3x]\w*|(?:bi|li|pi)-?rads:? [56]|remission"
    r"|(?:recurren\w+|residual|relapse\w*)(?: \w+){0,3}? (?:tumou?r|cancer|\w*carcinoma|\w*sarcoma|lymphoma|melanoma)"
    r"|(?:tumou?r|cancer|\w*carcinoma|\w*sarcoma|lymphoma|melanoma) recurrence"
)
_ONLY_ASKED = words(r"pathway|screening|exclude|rule out|r/o|query|(?:assess|evaluate|look|check)\w* for")
_BENIGN = words(r"(?<!not )benign")
_ACUTE = {
    THROMBOSIS: words(
        r"dvt|vte|thromb(?!ocyt)\w+|clots?|embol(?:us|i|ism|ic)|non-? ?compressible|incompressible|filling defects?"
    ),
    "a fracture": words(r"(?<!old )(?<!healed )(?<!united )(?:fractur\w+|fx)(?! risk)"),
    "a bleed": words(r"ha?emorrhag\w+|ha?ematomas?|bleed\w*|ha?emoperitoneum|lacerat\w+"),
    "an acute finding": words(
        r"acute\w*|perforat\w+|pneumoperitoneum|ruptur\w+|abscess\w*|obstruction|infarct\w*|ischa?emi\w+|dissection"
    ),
}
_INDICATION = re.compile(r"\W*(?:clinical )?(?:indications?|reason\b[^:]*|question)\s*:", re.I)


def cancer_in(sentences: Sequence[str]) -> str | None:
    """The first sentence that tells of the patient's own cancer. One that was only looked for is none."""
    for sentence in sentences:
        if any(assess(sentence, *match.span()).state != "family" for match in _TREATED.finditer(sentence)):
            return sentence
        for match in _CANCER.finditer(sentence):
            growth = match[0].lower().startswith(("tumo", "neopl"))
            asked = _ONLY_ASKED.search(sentence) and not re.search(
                r"\b(?:known|cannot|not|history|hx)\b", sentence, re.I
            )
            held = assess(sentence, *match.span()).state in ("present", "resolved")
            if held and not asked and not (growth and _BENIGN.search(sentence)):
                return sentence
    return None


def acute_in(sentences: Sequence[str]) -> dict[str, str]:
    """The first kind of acute finding that a report gives, with the sentence that does."""
    for name, pattern in _ACUTE.items():
        for sentence in sorted(sentences, key=lambda sentence: bool(_INDICATION.match(sentence))):
            if any(assess(sentence, *match.span()).holds for match in pattern.finditer(sentence)):
                return {name: sentence}
    return {}
