"""What a report says: its date, the part of the body, and what still matters if that is not today's part.

The words for a cancer and for something acute are model-written, and not clinically reviewed.
"""

import datetime
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from dateutil import parser

from curbside.specialties import Region
from curbside.text.context import asserts, assess
from curbside.text.durations import durations
from curbside.text.sentences import split, words

_IMAGING = (
    r"x-? ?rays?|xr|cxr|radiographs?|films?|ct|ctpa|mri|(?-i:MR|US)|ultraso\w+|sonogra\w+|mammogra\w+"
    r"|echocardiogra\w+|scan|axr|ogd|ctap|mrcp|ercp|fluorosc\w+|doppler|duplex|angiogra\w+|venogra\w+|scintigra\w+"
    r"|dexa|mr[av]|cta|(?-i:PET)"
)
IMAGING = words(_IMAGING)
STUDY = words(
    rf"{_IMAGING}|imaging|\w+oscopy|procedure note|biopsy|histology|(?:histo)?pathology report|(?:clinic"
    r"|dermatology) (?:note|letter|visit|review)|skin (?:check|exam\w*)|report"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = words(
    rf"\d{{4}}-\d\d(?:-\d\d)?|\d{{4}}[/.]\d\d?[/.]\d\d?|\d\d?[/.-]\d\d?[/.-]\d{{2,4}}|\d\d?/\d{{4}}"
    rf"|(?:\d\d?(?:st|nd|rd|th)?[ -])?{_MONTH}(?: \d\d?(?:st|nd|rd|th)?,?)?[ -]\d{{4}}|(?:in"
    rf"|from) (?:(?:19|20)\d\d|{_MONTH})"
)
_YEAR = words(r"(?:19|20)\d\d")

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


def latest_date(text: str, today: datetime.date) -> datetime.date | None:
    """The latest day that a heading can mean, as "03/02/2026" and "2026" can mean several."""
    found = []
    for written in [match[0] for match in DATE.finditer(text)] or _YEAR.findall(text):
        for day_first in (False, True) if not re.match(r"\d{4}", written) else (False,):
            try:
                last = datetime.datetime(today.year, 12, 31)
                found.append(parser.parse(written, dayfirst=day_first, default=last, fuzzy=True).date())
            except (ValueError, OverflowError):
                return None
    if re.search(r"\b(?:ago|earlier)\b", text, re.I):
        found += [today - datetime.timedelta(min(duration.days, 36500)) for duration in durations(text)]
    return max(found, default=None)


def regions_of(title: str, text: str, regions: Mapping[str, Region]) -> list[str]:
    """The regions that a report is about: those that its heading names, else those that most of its words belong to."""
    opening = split(text[:400])
    heading = " ".join(
        [title, *(s.text for s in opening[:2] if STUDY.search(s.text) and len(s.text) < 100 and ":" in s.text)]
    )
    for part in (title, heading):
        named = [name for name, region in regions.items() if region.words.search(part)]
        if "skin" in named and not IMAGING.search(part):  # "skin biopsy, left knee" is not a report on the knee
            return ["skin"]
        if named:
            return named
    counts = Counter({name: len(region.words.findall(text)) for name, region in regions.items()})
    most = max(counts.values())
    if counts["skin"] == most > 0 and not IMAGING.search(text):
        return ["skin"]
    return [name for name, count in counts.most_common() if count and count >= 0.75 * most]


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
