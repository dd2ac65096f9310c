"""What a report says of itself: the study, its date, and the part of the body."""

import datetime
import re
from collections import Counter
from collections.abc import Mapping

from dateutil import parser

from curbside.specialties import Region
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
