"""Which earlier reports belong to this image, and what the others may still warn of."""

import datetime
import re
from dataclasses import dataclass, field

from curbside.cases.document import Document, Segment
from curbside.cases.evidence import Notes
from curbside.cases.results import Finding, PriorDecision
from curbside.specialties import Catalog, Specialty
from curbside.text import claims, reports
from curbside.text.context import assess
from curbside.text.old_reports import dated_reports, latest_date, tail_of
from curbside.text.parsing import parse, statement
from curbside.text.priors import CANCER, THROMBOSIS, acute_in, cancer_in
from curbside.text.reader import TextReader
from curbside.text.sentences import split, words
from curbside.text.signs import LONG_AGO, signs_in

# A report of another region that is older than this is background.
_RECENT = datetime.timedelta(days=92)
_LETTER = words(
    r"letters?|notes?|summary|history|clinic|visit|consult\w*|referral|report|results?|blood\w*|labs?|prior"
)
_GRAVE_THOUGH_SLOW = ("nodule or mass", "aneurysm")


@dataclass
class Sorted:
    """A case's text, sorted by whose it is.

    `own` sentences are today's history, and `current` ones are of a pasted report that may be today's. `kept` ones are
    of earlier reports of this region. A sign in an earlier report is a red flag, and is not today's emergency.
    """

    own: list[Segment] = field(default_factory=list)
    current: list[Segment] = field(default_factory=list)
    kept: list[Segment] = field(default_factory=list)
    priors: list[PriorDecision] = field(default_factory=list)
    pasted: list[PriorDecision] = field(default_factory=list)
    flags: list[Finding] = field(default_factory=list)
    # The history and the priors, less the background.
    history: str = ""
    reports: list[str] = field(default_factory=list)


class Sorter:
    def __init__(
        self,
        catalog: Catalog,
        specialty: Specialty,
        region: str | None,
        today: datetime.date,
        reader: TextReader | None,
    ) -> None:
        self._reader = reader
        self._catalog, self._specialty, self._region, self._today = catalog, specialty, region, today

    def sort(self, notes: Notes, document: Document) -> Sorted:
        found = Sorted()
        for index, prior in enumerate(notes.priors):
            date = prior.date or latest_date(prior.title, self._today)
            decision = self._earlier(found, prior.title, prior.text, date)
            if not prior.text:
                decision.used, decision.reason = True, "it has no text; any image of it is read apart from today's"
            decision.index, decision.date = index, prior.date.isoformat() if prior.date else None
            found.priors.append(decision)
            if prior.text and not self._is_background(prior.title, prior.text, date):
                found.reports.append(f"{prior.title or 'Report'} ({date or 'undated'}): {prior.text}")

        history, regions, segments = notes.history, self._catalog.regions, document.segments
        for report in dated_reports(history, segments, regions, self._region, self._today) if self._region else ():
            if self._is_background(report.title, report.text, report.date):
                found.pasted.append(self._earlier(found, report.title, report.text, report.date))
                start, end = report.sentences[0].start, report.sentences[-1].end
                history = history[:start] + "\n" * (end - start) + history[end:]
                segments = [segment for segment in segments if not start <= segment.start < end]
            elif not self._of_this_region(report.title, report.text):
                found.flags += self._elsewhere(report.title, report.text, report.date, background=False)
        found.history = re.sub(r"\n{3,}", "\n\n", history).strip()
        own, pasted = reports.find_reports(notes.history, segments, regions)
        for report in pasted:
            used, reason = self._screen(report.title, report.text)
            date = latest_date(report.title, self._today)
            if used and not report.earlier:  # undated and of this region: it may well describe this very image
                own += report.sentences
            elif report.earlier and not (date and date >= self._today):
                # Where it ends is in doubt, so every sign in it counts, however old it is, and its tail may be today's.
                found.current += tail_of(report)
                found.pasted.append(self._earlier(found, report.title, report.text, date, certain=False))
            else:
                found.current += report.sentences
                found.kept += report.sentences if used else []
                found.pasted.append(PriorDecision(index=0, used=used, reason=reason, title=report.title[:120]))
                found.flags += [] if used else self._elsewhere(report.title, report.text, None, background=False)
        for index, decision in enumerate(found.pasted):
            decision.index = index
        found.own = sorted(own, key=lambda segment: segment.start)
        sentences = [segment.text for segment in found.own]
        # A report that was not told from the rest must not lose these.
        lately = [sentence for sentence in sentences if not LONG_AGO.search(sentence)]
        told = {THROMBOSIS: acute_in(lately).get(THROMBOSIS)}
        if reports.STUDY.search(history) and reports.DATE.search(history):
            here = [regions[name].words for name in self._catalog.overlapping(self._region or "chest")]
            told |= acute_in([sentence for sentence in lately if not any(named.search(sentence) for named in here)])
        if reports.STUDY.search(notes.history) and (reports.DATE.search(notes.history) or "\n" in notes.history):
            told[CANCER] = cancer_in(sentences)
        found.flags += [Finding(field=name, value="yes", quote=quote) for name, quote in told.items() if quote]
        return found

    def _earlier(
        self, found: Sorted, title: str, text: str, date: datetime.date | None, certain: bool = True
    ) -> PriorDecision:
        used, reason = self._screen(title, text)
        background = self._is_background(title, text, date)
        if not self._of_this_region(title, text):
            found.flags += self._elsewhere(title, text, date, background)
        if not (background and certain):
            segments = parse(text, self._specialty, self._reader).segments
            found.kept += segments if used else []
            signs, source = signs_in(text, segments, self._specialty), _source(title, date)
            found.flags += [sign.model_copy(update={"source": source}) for sign in signs.all]
        reason += ", and over three months old" if background else ""
        return PriorDecision(index=0, used=used, reason=reason, title=title[:120], date=date and date.isoformat())

    def _elsewhere(self, title: str, text: str, date: datetime.date | None, background: bool) -> list[Finding]:
        sentences = [title, *(sentence.text for sentence in split(text))]
        told = {CANCER: quote} if (quote := cancer_in(sentences[1:] + sentences[:1])) else {}
        told |= {} if background else acute_in(sentences[1:]) or self._found_in(sentences[1:])
        return [
            Finding(field=name, value="yes", quote=quote, source=_source(title, date)) for name, quote in told.items()
        ]

    def _found_in(self, sentences: list[str]) -> dict[str, str]:
        """The first of radiology's findings that a report asserts, but for those that are usually long-standing."""
        radiology = self._catalog.get("radiology")
        for sentence in sentences:
            for name, said in claims.findings_in(statement(sentence, radiology)).items():
                if said.holds and (not radiology.findings[name].chronic or name in _GRAVE_THOUGH_SLOW):
                    return {name: sentence}
        return {}

    def _of_this_region(self, title: str, text: str) -> bool:
        about = reports.regions_of(title, text, self._catalog.regions)
        return not self._catalog.overlapping(self._region or "").isdisjoint(about)

    def _is_background(self, title: str, text: str, date: datetime.date | None) -> bool:
        old = date is not None and self._today - date > _RECENT
        return old and self._region is not None and not self._screen(title, text)[0]

    def _screen(self, title: str, text: str) -> tuple[bool, str]:
        """Whether a report is relevant history, and why."""
        region, about = self._region, reports.regions_of(title, text, self._catalog.regions)
        if self._of_this_region(title, text):
            return True, f"same body region ({region})"
        if about and (region or not set(about) & set(self._specialty.regions)):
            return False, f"another body region ({', '.join(about)})"
        if about:
            return False, "the image's own region is unknown; set the case's region to use it"
        radiology = self._catalog.get("radiology")
        if region == "skin" and (
            reports.IMAGING.search(f"{title} {text}") or claims.speaks_of_image(statement(text, radiology), radiology)
        ):
            return False, "a radiology report, not about the skin"
        sought = [t.names for t in self._specialty.questions.values() if t.names and not t.broad]
        a_study = reports.IMAGING.search(title) or (title and not _LETTER.search(title))
        if region and a_study and not any(_asserts(text, names) for names in sought):
            return False, f"a study that says nothing of the {region}"
        return True, "names no other body region"


def _asserts(text: str, names: re.Pattern[str]) -> bool:
    return any(assess(line.text, *match.span()).holds for line in split(text) for match in names.finditer(line.text))


def _source(title: str, date: datetime.date | None) -> str:
    name = title.partition(":")[0].strip()[:60] if len(title) > 60 else title.strip(" :.")
    when = date.isoformat() if date and str(date.year) not in name else "" if date else "undated"
    return f"an earlier report ({', '.join(filter(None, [name, when]))})"
