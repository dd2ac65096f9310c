"""The date of a report that is pasted into a history, and how far it certainly runs."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence

from dateutil import parser

from curbside.cases.document import Segment
from curbside.specialties import Region
from curbside.text.durations import durations
from curbside.text.reports import DATE, SECTION, STUDY, THIS_STUDY, Report
from curbside.text.sentences import words

_YEAR = words(r"(?:19|20)\d\d")
_WHOLE_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?(?:st|nd|rd|th)?[ ,-]+(?:[a-z]{3,9}[ ,-]+)?\d{4}", re.I)
_LABEL = re.compile(
    r"(?!(?:history|hx|hpi|exam\w*|o/e|obs\w*|vitals|today|now|current\w*|plan|assessment)\b)[a-z /]{3,25}:", re.I
)
_NOW = words(
    r"today|now|currently|presents|presenting|since|tonight|yesterday|last night|this (?:morning|evening|week)"
)
# A report's sections come in this order. A heading that breaks it opens something else, such as today's note.
_ORDER = {"ex": 0, "st": 0, "pr": 0, "da": 0, "cl": 1, "in": 1, "te": 1, "fi": 2, "im": 3, "op": 3}
_REPORTING = words(
    r"normal|unremarkable|intact|evidence|seen|noted|appearances?|findings?|fractur\w+|lesions?|tear|mass|patent"
    r"|consistent with|in keeping with|preserved|\d+ ?[cm]m|enhanc\w+|signal|contrast|infarct|thromb\w+|ha?ematoma"
    r"|identified|demonstrated|show[sn]?|there (?:is|are)|mild\w*|moderate\w*|dilated|displaced|typical of|fx"
)
_PERSON = words(r"s?he|his|her|him|i|my|we|patient|pt")
_LONGEST_HEADING = 90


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


def dated_reports(
    history: str, segments: Sequence[Segment], regions: Mapping[str, Region], region: str, today: datetime.date
) -> Iterator[Report]:
    """Each dated report, less any sentence at its end that may be today's. `region` is that of today's image."""
    lines: list[list[Segment]] = []
    for sentence in segments:
        if lines and "\n" not in history[lines[-1][-1].end : sentence.start]:
            lines[-1].append(sentence)
        else:
            lines.append([sentence])
    at = 0
    while at < len(lines):
        taken = _lines_of_a_report(lines[at : at + 60], history, regions[region])
        heading = _heading(taken)
        about = [each for each in regions.values() if each.words.search(heading)]
        # A short line with a whole date, and no warning in it, heads a report whatever it calls the study.
        headed = len(taken) > 1 and len(heading.split()) <= 10 and bool(_WHOLE_DATE.search(heading))
        names_a_study = STUDY.search(heading) or (headed and about and not any(map(_warns, taken[0])))
        date = latest_date(heading, today) if names_a_study and not THIS_STUDY.search(heading) else None
        sentences = _certain(taken, about, regions[region], headed) if date else []
        if sentences:
            yield Report(sentences, earlier=True, date=date)
        at += len(taken) if sentences else 1


def tail_of(report: Report) -> list[Segment]:
    """The sentences after the last one that reads like a report's."""
    texts = [sentence.text for sentence in report.sentences]
    last = max((n for n, text in enumerate(texts) if _section(text) or _REPORTING.search(text)), default=0)
    return report.sentences[last + 1 :]


def _heading(lines: list[list[Segment]]) -> str:
    """What stands before the report's body. Its date may have a line of its own."""
    opening = [sentence.text for line in lines[:3] for sentence in line[:3]]
    named = [text for text in opening[1:3] if _section(text) == 0 or DATE.fullmatch(text.strip(" .()[]:"))]
    first = " ".join(sentence.text for sentence in lines[0][: 2 if len(lines) > 1 else 1])
    return " ".join([first[:_LONGEST_HEADING], *named])


def _section(text: str) -> int | None:
    """The place of the section that a sentence opens. Any label that is not known stands inside its neighbour."""
    if not (match := SECTION.match(text)):
        return None
    name = match[1].lower()
    return {"comparison": 1, "conclusion": 3}.get(name) or _ORDER[name[:2]]


def _lines_of_a_report(lines: list[list[Segment]], history: str, own: Region) -> list[list[Segment]]:
    """Up to the last section that follows in order, or with no sections, the heading and one line."""
    last, place, named = None, 0, False
    for number, line in enumerate(lines):
        apart = number > 0 and history.count("\n", lines[number - 1][-1].end, line[0].start) > 1
        places = [found for sentence in line if (found := _section(sentence.text)) is not None]
        another = number > 1 and place > 0 and STUDY.search(line[0].text[:40]) and DATE.search(line[0].text[:90])
        if (number and not places and (apart or another)) or (places and (places[0] < place or place == 3)):
            break
        if places:
            last, place, named = number, max(places), named or 2 in places
    if (
        last is None
        or place < 2
        or (not named and any(own.words.search(s.text) for line in lines[: last + 1] for s in line))
    ):
        last = 0
    ending = lines[last][-1].text
    alone = not last and len(lines[0]) <= 2 and lines[0][-1].end - lines[0][0].start <= _LONGEST_HEADING
    dangling = SECTION.fullmatch(ending) or (alone and not _REPORTING.search(ending.partition(":")[2]))
    if dangling and last + 1 < len(lines) and history.count("\n", lines[last][-1].end, lines[last + 1][0].start) == 1:
        last += 1
    # Hospitals label their sections in many ways.
    while (
        last
        and place < 3
        and last + 1 < len(lines)
        and all(_LABEL.match(line[0].text) for line in lines[last : last + 2])
    ):
        if history.count("\n", lines[last][-1].end, lines[last + 1][0].start) > 1:
            break
        last += 1
    while place == 3 and last + 1 < len(lines) and re.match(r"\d+[.)]", lines[last + 1][0].text):
        last += 1
    return lines[: last + 1]


def _warns(segment: Segment) -> bool:
    """Whether it has a warning sign of its own, or tells of a symptom."""
    told = [mention for mention in segment.mentions if mention.end <= segment.end and mention.holds]
    return any(m.kind in ("red flag", "emergency", "sign part") or "symptom" in m.concept for m in told)


def _certain(lines: list[list[Segment]], about: list[Region], own: Region, headed: bool) -> list[Segment]:
    """Today's history may run on from a report's last line, so that line counts only while it reads like a report.

    Under a heading of its own, it also runs over what names the report's region, and over what warns of nothing.
    """
    *body, line = lines
    kept, reported = 0, headed or any(_section(sentence.text) for each in body for sentence in each)
    for number, sentence in enumerate(line, 1):
        text = sentence.text
        concludes = _section(text) == 3 or (len(body) > 1 and number == 1 and bool(_LABEL.match(text)))
        if not concludes and (_NOW.search(text) or (own.words.search(text) and not _REPORTING.search(text))):
            break
        reported = reported or concludes or bool(_REPORTING.search(text))
        placed = any(region.words.search(text) for region in about) and not _PERSON.search(text)
        quiet = kept == number - 1 and not _PERSON.search(text) and not _warns(sentence)
        if concludes or (_REPORTING.search(text) and not own.words.search(text)) or (body and (placed or quiet)):
            kept = number
    return [sentence for each in body for sentence in each] + line[:kept] if reported else []
