"""The reports that are pasted into a history, and how far each one runs.

Today's history may follow a report with nothing between them. So a sentence is a report's only where the layout or
its own wording shows that it is.
"""

import datetime
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from curbside.cases.document import Segment
from curbside.specialties import Region, Specialty
from curbside.text.durations import age
from curbside.text.reports import DATE, STUDY, latest_date
from curbside.text.sentences import words


class Section(IntEnum):
    """A report's sections come in this order. One that breaks it opens something else, such as today's note."""

    EXAMINATION = 0
    INDICATION = 1
    FINDINGS = 2
    IMPRESSION = 3


_SECTION = re.compile(
    r"\W*(?:(?P<EXAMINATION>exam(?:ination)?|study|procedure|date(?: of \w+)?)"
    r"|(?P<INDICATION>(?:clinical )?indications?|technique|comparison)"
    r"|(?P<FINDINGS>findings?)|(?P<IMPRESSION>impression|conclusion|opinion))\s*(?::|$)",
    re.I,
)
# Hospitals label their sections in many more ways.
_LABEL = re.compile(
    r"(?!(?:history|hx|hpi|exam\w*|o/e|obs\w*|vitals|today|now|current\w*|plan|assessment)\b)[a-z /-]{3,25}:", re.I
)
_NUMBERED = re.compile(r"\d+[.)]")
_WHOLE_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?(?:st|nd|rd|th)?[ ,-]+(?:[a-z]{3,9}[ ,-]+)?\d{4}", re.I)
# These name a study only in a heading with a whole date.
_TEST = words(r"uss|\w+mri|\w+gra(?:m|phy)|study|screen|procedure|op(?:erati\w+)? note|radiology|density")
_EARLIER = words(
    r"(?:prior|previous|earlier|old|past|outside|last)(?! (?:read\w*|radiolog(?:ist|y resident)|review\w*"
    r"|interpret\w*|opinion|to)\b)"
    r"|(?:weeks?|months?|years?) (?:ago|earlier|before)"
)
_THIS_STUDY = words(
    r"(?:this|current|today['’]s|present|same|attached) (?:\w+ ){0,2}(?:image|film|study|scan|x-?ray|radiograph|ct"
    r"|mri|photo\w*|exam\w*)|today|compared (?:to|with)"
)
_NOW = words(
    r"today|now|currently|presents|presenting|since|tonight|yesterday|last night|this (?:morning|evening|week)"
    r"|^\W*(?:current|hpi|referre\w+|end of|(?:clinical )?notes?(?=\s*:))"
)
_REPORTING = words(
    r"normal|unremarkable|intact|evidence|seen|noted|appearances?|findings?|fractur\w+|lesions?|tear|mass|patent"
    r"|consistent with|in keeping with|preserved|\d+ ?[cm]m|enhanc\w+|signal|contrast|infarct|thromb\w+|ha?ematoma"
    r"|identified|demonstrated|show[sn]?|there (?:is|are)|mild\w*|moderate\w*|dilated|displaced|typical of|fx"
)
_PERSON = words(r"s?he|his|her|him|i|my|we|patient|pt")
_VOICE = words(
    r"says?|said|thinks?|reader|colleague|radiologist|complain\w*|itch\w*|cough\w*|fever|hurts?|bleeds?"
    r"|for \w+ (?:days|weeks|months|years)"
)
_LONGEST_HEADING = 90  # characters
_LONGEST_PART = 60  # sentences; it keeps the time linear
# A report of another region that is older than this is background.
RECENT = datetime.timedelta(days=92)


@dataclass
class PastedReport:
    """One that is not `earlier` may be about the current image.

    The first so many of its sentences are `certain` to be its own. The others probably are, but may be today's.
    """

    sentences: list[Segment]
    certain: int
    earlier: bool
    date: datetime.date | None


@dataclass
class _Layout:
    """Where a report opens, where its last part does, and where something else does.

    Its parts are its sections, or with none, its one line. In a report of another region, `todays_words` are those
    of today's region.
    """

    start: int
    last_part: int
    limit: int
    todays_words: re.Pattern[str] | None

    @property
    def headed(self) -> bool:
        return self.last_part > self.start

    def is_here(self, text: str) -> bool:
        return bool(self.todays_words and self.todays_words.search(text))

    def is_todays(self, text: str) -> bool:
        return bool(
            _NOW.search(text) or _THIS_STUDY.search(text) or (self.is_here(text) and not _REPORTING.search(text))
        )


class ReportFinder:
    """`region` is that of today's image. Places in the history are counted in sentences."""

    def __init__(
        self, text: str, segments: Sequence[Segment], specialty: Specialty, regions: Mapping[str, Region], region: str
    ) -> None:
        self._segments, self._texts = list(segments), [segment.text for segment in segments]
        self._form, self._regions, self._todays_region = specialty.history_form, regions, regions.get(region)
        # The line breaks before each sentence, and after the last.
        self._breaks = [2, *(text.count("\n", one.end, other.start) for one, other in pairwise(segments)), 2]
        self._line_starts = [at for at, breaks in enumerate(self._breaks) if breaks]

    def find(self, today: datetime.date) -> tuple[list[Segment], list[PastedReport]]:
        """The history's own sentences, and the reports among them."""
        own, reports, at = [], [], 0
        while at < len(self._segments):
            if self._opens(at):
                reports.append(self._report(at, today))
                at += len(reports[-1].sentences)
            else:
                own.append(self._segments[at])
                at += 1
        return own, reports

    def _report(self, start: int, today: datetime.date) -> PastedReport:
        body = self._heading_ends(start)
        heading = " ".join(text[:_LONGEST_HEADING] for text in self._texts[start:body])
        date = None if _THIS_STUDY.search(heading) else latest_date(heading, today)
        layout = self._layout(start, body, heading)
        end = self._end_of_line(layout, lenient=True)
        background = layout.todays_words and date and today - date > RECENT
        certain = end if background else self._end_of_line(layout, lenient=False)
        if _NOW.search(heading) or not (STUDY.search(heading) or self._heads(start)):
            certain = start
        while end < layout.limit and (end < body or self._may_go_on(end, layout)):
            end += 1
        earlier = date < today if date and DATE.search(heading) else _is_earlier(heading)
        return PastedReport(self._segments[start:end], certain - start, earlier, date)

    def _layout(self, start: int, body: int, heading: str) -> _Layout:
        here = self._todays_region.words if self._todays_region else None
        layout = _Layout(start, start, body, None if here and here.search(heading) else here)
        bare, section = _is_bare(self._texts[body - 1]), Section.EXAMINATION
        for at in range(body, len(self._texts)):
            text, opened = self._texts[at], _section(self._texts[at])
            dangling = bool(_SECTION.fullmatch(self._texts[at - 1])) or (bare and at == body)
            if at > layout.last_part + _LONGEST_PART or self._is_something_else(at, section, dangling, layout.headed):
                break
            if opened == Section.IMPRESSION and section < Section.FINDINGS:  # today's note may have one too
                is_part = not any(map(layout.is_todays, self._texts[body:at]))
            elif opened is not None and opened >= Section.FINDINGS:
                is_part = True
            elif self._breaks[at] != 1 or dangling:
                is_part = self._breaks[at] == 1 and (opened is None or at == body)
            elif section == Section.IMPRESSION:
                is_part = bool(_NUMBERED.match(text))
            else:
                labelled = opened is None and _LABEL.match(text) and _LABEL.match(self._texts[layout.last_part])
                is_part = bool(labelled) and self._line_ends(layout.last_part) == at
            layout.last_part = at if is_part else layout.last_part
            layout.limit, section = at + 1, opened or section
        return layout

    def _is_something_else(self, at: int, section: Section, dangling: bool, headed: bool) -> bool:
        """Whether a sentence is past a report's end. A `dangling` heading before it still waits for its words."""
        text, breaks = self._texts[at], self._breaks[at]
        if self._heads(at):
            return True
        if (opened := _section(text)) is not None:
            return opened < section or section == Section.IMPRESSION
        in_a_section = section in (Section.INDICATION, Section.FINDINGS)
        if self._cites(text) and (breaks or not in_a_section):
            stands_alone = breaks or ":" in text[:50] or not headed
            if _is_earlier(text) or (stands_alone and not (dangling or in_a_section)):
                return True
        if section == Section.IMPRESSION and breaks and not dangling:
            return not re.match(rf"{_NUMBERED.pattern}|[-*•]", text)
        return breaks > 1 and not dangling and not (in_a_section and self._is_quiet(at))

    def _end_of_line(self, layout: _Layout, lenient: bool) -> int:
        """Today's history may run on from a report's last line, so that line counts only while it reads like one.

        If `lenient`, a sentence in doubt under a heading is saved by a later one on its line.
        """
        start, end, headed = layout.start, layout.last_part, layout.headed
        line = range(end, min(layout.limit, self._line_ends(end)))
        for at in line:
            text = self._texts[at]
            labelled = headed and at == line.start and (_section(text) or (at > start + 1 and _LABEL.match(text)))
            in_doubt = end < at or (at > start and _is_personal(text))
            if not labelled and (layout.is_todays(text) or (in_doubt and not (lenient and headed))):
                break
            # "There is stridor." reads like a report too, so past the first sentence a sign outranks the wording.
            may_be_its_own = at == line.start or self._is_quiet(at)
            reporting = may_be_its_own and _REPORTING.search(text) and not layout.is_here(text)
            if labelled or reporting or (headed and end == at and self._is_quiet(at)):
                end = at + 1
        reported = self._heads(start) or any(map(_REPORTING.search, self._texts[start:end]))
        return end if reported else start

    def _may_go_on(self, at: int, layout: _Layout) -> bool:
        """Whether a sentence that is not certain to be a report's is likely to be."""
        text = self._texts[at]
        if layout.is_todays(text) or _is_personal(text):
            return False
        if _REPORTING.search(text) or _section(text) is not None or self._segments[at].of_kind("finding"):
            return True
        if layout.headed and not self._breaks[at]:
            return bool(_section(self._texts[layout.last_part])) or self._is_quiet(at)
        return self._is_quiet(at) and self._names_a_region(text)

    def _is_quiet(self, at: int) -> bool:
        """Whether it names no person, and tells of no symptom or sign."""
        line_ends = self._segments[self._line_ends(at) - 1].end
        held = [mention for mention in self._segments[at].mentions if mention.holds and mention.end <= line_ends]
        signs = [mention for mention in held if mention.kind in ("red flag", "emergency", "sign part")]
        symptoms = [mention for mention in held if mention.kind == "fact" and self._form[mention.concept].clinical]
        return not (signs or symptoms) and not _PERSON.search(self._texts[at])

    def _opens(self, at: int) -> bool:
        return self._heads(at) or self._cites(self._texts[at])

    def _heads(self, at: int) -> bool:
        """Whether a short line with a whole date opens here, which heads a report whatever it calls the study."""
        if at >= len(self._texts) or not self._breaks[at]:
            return False
        line = range(at, self._line_ends(at))
        text = " ".join(self._texts[each] for each in line)
        if line.stop == len(self._texts) or len(text.split()) > 10 or not _WHOLE_DATE.search(text):
            return False
        if _THIS_STUDY.search(text) or (_section(text) is not None and self._breaks[at] == 1):
            return False
        named = _TEST.search(text) or self._names_a_region(text)
        return bool(STUDY.search(text) or (named and all(map(self._is_quiet, line))))

    def _cites(self, text: str) -> bool:
        """Whether it is a heading such as "MRI brain, 2 March 2026", or starts by citing a study."""
        study = STUDY.search(text[:80])
        if not study or _THIS_STUDY.search(text) or age(text[: study.start()]) is not None:
            return _is_a_date(text)
        lead = DATE.sub("", text[: study.start()])
        if _VOICE.search(lead) or len(lead.split()) > 6:
            return False
        named = study[0].lower() not in ("report", "film", "scan", "imaging")
        if self._names_a_region(text[: study.end() + 30]) and (named or _is_earlier(text)):
            return True
        return _is_earlier(text[: study.end() + 25]) and (named or ":" in text)

    def _heading_ends(self, start: int) -> int:
        """A heading's date may have a sentence or a line of its own."""
        end = start + 1
        for at in range(end, min(start + 3, len(self._texts))):
            text = self._texts[at]
            labelled = _section(text) == Section.EXAMINATION and (DATE.search(text) or STUDY.search(text))
            dates_it = not self._breaks[at] and self._heads(start) and DATE.search(text)
            if self._breaks[at] > 1 or not (labelled or dates_it or _is_a_date(text)):
                break
            end = at + 1
        return end

    def _line_ends(self, at: int) -> int:
        return self._line_starts[bisect_right(self._line_starts, at)]

    def _names_a_region(self, text: str) -> bool:
        return any(region.words.search(text) for region in self._regions.values())


def _section(text: str) -> Section | None:
    match = _SECTION.match(text)
    return Section[match.lastgroup] if match and match.lastgroup else None


def _is_a_date(text: str) -> bool:
    return bool(DATE.fullmatch(text.strip("[]():.-= ")))


def _is_earlier(text: str) -> bool:
    return bool(DATE.search(text) or _EARLIER.search(text)) and not _THIS_STUDY.search(text)


def _is_personal(text: str) -> bool:
    return bool(_PERSON.search(text) or _VOICE.search(text)) or age(text) is not None


def _is_bare(heading: str) -> bool:
    """Whether it says nothing of what was found, as "CT head 2015: normal." does."""
    _, *rest = re.split(rf":|{DATE.pattern}", heading, flags=re.I)
    return len(heading) <= _LONGEST_HEADING and not (
        rest and _REPORTING.search(rest[-1].lower().replace("contrast", ""))
    )
