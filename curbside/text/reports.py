"""Reports: which part of the body one is about, and where one has been pasted into a history."""

import datetime
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from curbside.cases.document import Segment
from curbside.specialties import Region
from curbside.text.durations import age
from curbside.text.sentences import split, words

_IMAGING = (
    r"x-? ?rays?|xr|cxr|radiographs?|films?|ct|ctpa|mri|(?-i:MR|US)|ultraso\w+|sonogra\w+|mammogra\w+"
    r"|echocardiogra\w+|scan|axr|ogd|ctap|mrcp|ercp|fluorosc\w+|doppler|duplex|angiogra\w+|venogra\w+|scintigra\w+|dexa|mr[av]|cta|(?-i:PET)"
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
_EARLIER = words(
    r"(?:prior|previous|earlier|old|past|outside|last)(?! (?:read\w*|radiolog(?:ist|y resident)|review\w*"
    r"|interpret\w*|opinion|to)\b)"
    r"|(?:weeks?|months?|years?) (?:ago|earlier|before)"
)
THIS_STUDY = words(
    r"(?:this|current|today['’]s|present|same|attached) (?:\w+ ){0,2}(?:image|film|study|scan|x-?ray|radiograph|ct"
    r"|mri|photo\w*|exam\w*)|today|compared (?:to|with)"
)
SECTION = re.compile(
    r"\W*(exam(?:ination)?|study|procedure|date|(?:clinical )?indications?|technique|comparison|findings?"
    r"|impression|conclusion|opinion)\s*(?::|$)",
    re.I,
)
_PRESENT = re.compile(
    r"\W*(?:(?:current|today|now|presenting|presents|hpi|referr\w+|patient|pt|s?he|i|my|complains|end of)\b"
    r"|(?:clinical )?(?:history|notes?)\s*:)",
    re.I,
)
_REPORT_WORDS = words(
    r"normal|unremarkable|intact|acute|no (?:evidence|\w+)|seen|noted|findings?|mild\w*|moderate|effusion|fracture"
    r"|lesion|tear|mass|consistent with|preserved|\d+ ?[cm]m"
)
_VOICE = words(
    r"says?|said|thinks?|reader|colleague|radiologist|complain\w*|itch\w*|cough\w*|fever|hurts?|bleeds?"
    r"|for \w+ (?:days|weeks|months|years)"
)


@dataclass
class Report:
    """A report inside a history. One that is not `earlier` may be about the current image."""

    sentences: list[Segment] = field(default_factory=list)
    earlier: bool = False
    date: datetime.date | None = None

    @property
    def title(self) -> str:
        return self.sentences[0].text

    @property
    def text(self) -> str:
        return "\n".join(sentence.text for sentence in self.sentences)

    @property
    def sections(self) -> list[str]:
        return [match[1].lower() for sentence in self.sentences if (match := SECTION.match(sentence.text))]

    @property
    def concluded(self) -> bool:
        return bool({"impression", "conclusion", "opinion"} & set(self.sections))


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


def find_reports(
    history: str, segments: Sequence[Segment], regions: Mapping[str, Region]
) -> tuple[list[Segment], list[Report]]:
    """A history's own sentences, and the reports pasted among them."""
    own: list[Segment] = []
    reports: list[Report] = []
    current: Report | None = None
    for sentence in segments:
        gap = history[current.sentences[-1].end : sentence.start] if current else ""
        if current and not re.search(r"\w", gap) and _continues(current, sentence.text, gap, regions):
            current.sentences.append(sentence)
            if len(current.sentences) <= 3 and not {"findings", "comparison", "indication"} & set(current.sections):
                current.earlier |= bool(DATE.search(sentence.text))
        elif _opens(sentence.text, regions):
            current = Report([sentence], _is_earlier(sentence.text))
            reports.append(current)
        else:
            current = None
            own.append(sentence)
    return own, reports


def _is_earlier(text: str) -> bool:
    return bool(DATE.search(text) or _EARLIER.search(text)) and not THIS_STUDY.search(text)


def _opens(text: str, regions: Mapping[str, Region]) -> bool:
    """A heading such as "MRI brain, 2 March 2026", or a sentence that starts by citing a study."""
    study = STUDY.search(text[:80])
    if not study or THIS_STUDY.search(text) or age(text[: study.start()]) is not None:
        return bool(DATE.fullmatch(text.strip("[]():.-= ")))
    placed = any(region.words.search(text[: study.end() + 30]) for region in regions.values())
    lead = DATE.sub("", text[: study.start()])
    if _VOICE.search(lead) or len(lead.split()) > 6:
        return False
    named = study[0].lower() not in ("report", "film", "scan", "imaging")
    return (placed and (named or _is_earlier(text))) or (
        _is_earlier(text[: study.end() + 25]) and (named or ":" in text)
    )


def _continues(report: Report, text: str, gap: str, regions: Mapping[str, Region]) -> bool:
    section, sections = SECTION.match(text), report.sections
    if section:
        name = section[1].lower()
        return name not in sections and not (report.concluded and name.startswith(("exam", "study", "proc", "date")))
    last = report.sentences[-1].text
    dangling = bool(SECTION.fullmatch(last)) or last.endswith(":")
    if dangling and not (_opens(text, regions) and sections):
        return True
    if sections and not report.concluded:  # mid-report, "Patient reports pain" is the report's own indication
        return "\n" not in gap or (
            not (_opens(text, regions) and _is_earlier(text) and "findings" in sections)
            and (gap.count("\n") < 2 or not _PRESENT.match(text))
        )
    if _opens(text, regions) and (_is_earlier(text) or "\n" in gap or ":" in text[:50]) and len(report.text) > 40:
        return False
    if report.concluded and "\n" not in gap and re.search(r"\b(?:advised|recommended|suggested)\b", text):
        return True
    if _PRESENT.match(text) or THIS_STUDY.search(text) or _VOICE.search(text) or age(text) is not None:
        return False
    if report.concluded:
        return "\n" not in gap or bool(re.match(r"\d+[.)]|[-*•]", text))
    placed = any(region.words.search(text) for region in regions.values())
    return gap.count("\n") < 2 and bool(placed or _REPORT_WORDS.search(text))
