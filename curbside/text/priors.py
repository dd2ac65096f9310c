"""What a report of another region may tell that matters today: a cancer, or something acute.

The words are model-written, and not clinically reviewed.
"""

import re
from collections.abc import Sequence

from curbside.text.context import asserts, assess
from curbside.text.sentences import words

CANCER, THROMBOSIS = "cancer, known or suspected", "thrombosis"
_CANCER = words(
    r"cancers?|\w*carcinom\w+|malignan\w+|metasta\w+|mets|secondaries|lymphoma\w*|leuka?emi\w+|myeloma\w*|melanomas?|\w*sarcomas?"
    r"|\w+blastoma|mesothelioma|seminoma|glioma|astrocytoma|carcinoid|hodgkin\w*|tumou?rs?|neoplas\w+"
    r"|(?-i:RCC|HCC|SCC|TCC|IDC|ILC|DCIS|GBM|GIST|CLL|CML|AML|NHL|DLBCL|N?SCLC|CRC)"
    r"|(?:breast|lung|bowel|prostate|colon|bladder|\w+(?:al|ian|ic)) ca|ca (?:of the )?[a-z]{4,}"
)
# These are said only of a patient who has had one, even in a sentence that denies its return.
_TREATED = words(
    r"chemo\w*(?<!chemosis)|radiotherapy|immunotherapy|mastectomy|lumpectomy|tamoxifen|letrozole|anastrozole|gleason"
    r"|(?:re)?staging|figo|[a-z]{0,3}t[1-4][a-d]? ?[cp]?n[0-3x]\w*|pt[1-4][a-d]?|(?:bi|li|pi)-?rads:? [56]|remission"
    r"|oncolog\w+|\w+(?:tinib|platin|taxel|rubicin)|chemorad\w+|neoadjuvant"
    r"|(?:recurren\w+|residual|relapse\w*)(?: \w+){0,3}? (?:tumou?r|cancer|\w*carcinoma|\w*sarcoma|lymphoma|melanoma)"
    r"|(?:tumou?r|cancer|\w*carcinoma|\w*sarcoma|lymphoma|melanoma) recurrence"
)
# Before a cancer's name, these make it a question or someone else's, unless the patient is said to have it.
_ASKED = words(
    r"exclude|rule out|r/o|quer\w+|question|versus|vs|(?:assess|evaluat|look|check|screen|search)\w* for"
    r"|concern\w*|worr\w+|fear\w*|risk|non|suspected"
)
_KIN = words(r"family|fhx?|(?:grand)?(?:mother|father|parent)s?|mum|mom|dad|sisters?|brothers?|aunts?|uncles?|cousins?")
_OWNED = words(
    r"known|history|hx|h/o|treated|resected|proven|suspicious|concerning|worrying|cannot|staging|her own|his own"
)
_SERVICE = re.compile(r"\W(?:pathway|screening|service|clinic|team|unit|risk)\b", re.I)
_BENIGN = words(r"(?<!not )benign|non-?cancerous|no (?:\w+ ){0,3}(?:aggressive|malignan\w+)")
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
    benign = any(map(_BENIGN.search, sentences))
    for sentence in sentences:
        for match in [*_TREATED.finditer(sentence), *_CANCER.finditer(sentence)]:
            before = sentence[: match.start()]
            if _KIN.search(before) and not re.search(r"\b(?:patient|own|personal|herself|himself)\b", before, re.I):
                continue
            if match.re is _TREATED and assess(sentence, *match.span()).state != "family":
                return sentence
            asked = _ASKED.search(before) or _SERVICE.match(sentence, match.end())
            harmless = benign and match[0].lower().startswith(("tumo", "neopl"))
            held = assess(sentence, *match.span()).state in ("present", "resolved")
            if held and not harmless and (not asked or _OWNED.search(before)):
                return sentence
    return None


def acute_in(sentences: Sequence[str]) -> dict[str, str]:
    """The first kind of acute finding that a report gives, with the sentence that does."""
    for name, pattern in _ACUTE.items():
        for sentence in sorted(sentences, key=lambda sentence: bool(_INDICATION.match(sentence))):
            if asserts(sentence, pattern):
                return {name: sentence}
    return {}
