"""Which earlier reports belong to this image, and what the others may still warn of."""

import datetime
import re
from dataclasses import dataclass, field

from curbside.cases import Prior
from curbside.cases.document import Segment
from curbside.cases.evidence import Notes, TextEvidence
from curbside.cases.results import Finding, PriorDecision
from curbside.specialties import Catalog, Specialty
from curbside.text import claims
from curbside.text.context import asserts
from curbside.text.parsing import parse, statement
from curbside.text.pasted import RECENT, PastedReport, ReportFinder
from curbside.text.reader import TextReader
from curbside.text.reports import CANCER, DATE, IMAGING, STUDY, THROMBOSIS, acute_in, cancer_in, latest_date, regions_of
from curbside.text.sentences import split, words
from curbside.text.signs import LONG_AGO, signs_in

_LETTER = words(
    r"letters?|notes?|summary|history|clinic|visit|consult\w*|referral|report|results?|blood\w*|labs?|prior"
)
_GRAVE_THOUGH_SLOW = ("nodule or mass", "aneurysm")


@dataclass(frozen=True)
class _Screened:
    """A report, with whether it is `used` as relevant history, and the `reason`."""

    title: str
    text: str
    date: datetime.date | None
    same_region: bool
    used: bool
    reason: str
    background: bool

    def decision(self, index: int) -> PriorDecision:
        reason = f"{self.reason}, and over three months old" if self.background else self.reason
        date = self.date.isoformat() if self.date else None
        return PriorDecision(index=index, used=self.used, reason=reason, title=self.title[:120], date=date)

    def flag(self, name: str, quote: str) -> Finding:
        title = self.title.partition(":")[0].strip()[:60] if len(self.title) > 60 else self.title.strip(" :.")
        when = "" if self.date and str(self.date.year) in title else str(self.date or "undated")
        source = f"an earlier report ({', '.join(filter(None, [title, when]))})"
        return Finding(field=name, value="yes", quote=quote, source=source)


@dataclass
class Sorter:
    """Sorts one case's text by whose it is, and notes in the `evidence` what was decided of each report.

    `own` sentences are today's history, and those `in_doubt` are of a pasted report but may be today's. A sign in an
    earlier report is one of the `flags`, and is not today's emergency.
    """

    catalog: Catalog
    specialty: Specialty
    region: str | None
    reader: TextReader | None
    evidence: TextEvidence
    today: datetime.date = field(default_factory=datetime.date.today)
    own: list[Segment] = field(default_factory=list)
    in_doubt: list[Segment] = field(default_factory=list)
    flags: list[Finding] = field(default_factory=list)

    def sort(self, notes: Notes) -> None:
        for prior in notes.priors:
            self._add_prior(prior)
        self.evidence.current, segments = notes.history, self.evidence.document.segments
        finder = ReportFinder(notes.history, segments, self.specialty, self.catalog.regions, self.region or "")
        self.own, pasted = finder.find(self.today)
        for report in pasted:
            self._add_pasted(report)
        self.evidence.current = re.sub(r"\n{3,}", "\n\n", self.evidence.current).strip()
        self.own.sort(key=lambda segment: segment.start)
        self._flag_unfound_reports(notes.history)

    def _add_prior(self, prior: Prior) -> None:
        report = self._screen(prior.title, prior.text, prior.date or latest_date(prior.title, self.today))
        decision = report.decision(len(self.evidence.priors))
        decision.date = prior.date.isoformat() if prior.date else None
        self.evidence.priors.append(decision)
        self._flag_other_region(report)
        if not prior.text:
            decision.used, decision.reason = True, "it has no text; any image of it is read apart from today's"
        elif not report.background:
            self._read_as_earlier(report)
            self.evidence.reports.append(f"{prior.title or 'Report'} ({report.date or 'undated'}): {prior.text}")

    def _add_pasted(self, pasted: PastedReport) -> None:
        evidence, sentences = self.evidence, pasted.sentences
        certain = sentences[: pasted.certain]
        if certain and (report := self._screen_pasted(certain, pasted.date)).background:
            start, end = certain[0].start, certain[-1].end
            evidence.current = evidence.current[:start] + "\n" * (end - start) + evidence.current[end:]
            self.own += sentences[pasted.certain :]
        else:
            report = self._screen_pasted(sentences, pasted.date)
            if pasted.earlier:  # every sign in it counts, however old it is, and as today's where that is in doubt
                self._read_as_earlier(report)
                self.in_doubt += sentences[max(1, pasted.certain) :]
            elif report.used:  # it may well describe this very image
                self.own += sentences
                return
            else:
                self.in_doubt += sentences
        evidence.pasted_reports.append(report.decision(len(evidence.pasted_reports)))
        self._flag_other_region(report)

    def _read_as_earlier(self, report: _Screened) -> None:
        segments = parse(report.text, self.specialty, self.reader).segments
        self.evidence.earlier += segments if report.used else []
        signs = signs_in(report.text, segments, self.specialty)
        self.flags += [report.flag(sign.field, sign.quote) for sign in signs.all]

    def _flag_other_region(self, report: _Screened) -> None:
        """A cancer counts however old the report is, and something acute unless it is background."""
        if report.same_region:
            return
        sentences = [sentence.text for sentence in split(report.text)]
        quotes = {CANCER: cancer_in([*sentences, report.title])}
        if not report.background:
            quotes |= acute_in(sentences) or self._first_finding(sentences)
        self.flags += [report.flag(name, quote) for name, quote in quotes.items() if quote]

    def _flag_unfound_reports(self, history: str) -> None:
        """A report that could not be told from the history must not lose what it would have been flagged for."""
        for segment in self.own:  # as in "8 mm nodule 2022, interval CT never booked"
            opens_a_line = history[: segment.start][-1:] in ("", "\n")
            if opens_a_line and STUDY.search(segment.text) and (date := latest_date(segment.text[:90], self.today)):
                self._flag_other_region(self._screen_pasted([segment], date))
        sentences = [segment.text for segment in self.own]
        lately = [sentence for sentence in sentences if not LONG_AGO.search(sentence)]
        quotes = {THROMBOSIS: acute_in(lately).get(THROMBOSIS)}
        if STUDY.search(self.evidence.current) and DATE.search(self.evidence.current):
            here = [self.catalog.regions[name].words for name in self.catalog.overlapping(self.region or "chest")]
            quotes |= acute_in([sentence for sentence in lately if not any(named.search(sentence) for named in here)])
        if STUDY.search(history) and (DATE.search(history) or "\n" in history):
            quotes[CANCER] = cancer_in(sentences)
        self.flags += [Finding(field=name, value="yes", quote=quote) for name, quote in quotes.items() if quote]

    def _first_finding(self, sentences: list[str]) -> dict[str, str]:
        """The first of radiology's findings that a report asserts, but for those that are usually long-standing."""
        radiology = self.catalog.get("radiology")
        for sentence in sentences:
            for name, said in claims.findings_in(statement(sentence, radiology)).items():
                if said.holds and (not radiology.findings[name].chronic or name in _GRAVE_THOUGH_SLOW):
                    return {name: sentence}
        return {}

    def _screen_pasted(self, sentences: list[Segment], date: datetime.date | None) -> _Screened:
        return self._screen(sentences[0].text, "\n".join(sentence.text for sentence in sentences), date)

    def _screen(self, title: str, text: str, date: datetime.date | None) -> _Screened:
        about = regions_of(title, text, self.catalog.regions)
        if not self.catalog.overlapping(self.region or "").isdisjoint(about):
            return _Screened(title, text, date, True, True, f"same body region ({self.region})", background=False)
        why_not = self._why_unrelated(title, text, about)
        background = bool(why_not and self.region and date and self.today - date > RECENT)
        return _Screened(title, text, date, False, not why_not, why_not or "names no other body region", background)

    def _why_unrelated(self, title: str, text: str, about: list[str]) -> str | None:
        """Why a report that does not name this region is no relevant history, if it is none."""
        if about and (self.region or set(about).isdisjoint(self.specialty.regions)):
            return f"another body region ({', '.join(about)})"
        if about:
            return "the image's own region is unknown; set the case's region to use it"
        radiology = self.catalog.get("radiology")
        if self.region == "skin" and (
            IMAGING.search(f"{title} {text}") or claims.speaks_of_image(statement(text, radiology), radiology)
        ):
            return "a radiology report, not about the skin"
        sought = [t.names for t in self.specialty.questions.values() if t.names and not t.broad]
        a_study = IMAGING.search(title) or (title and not _LETTER.search(title))
        if self.region and a_study and not any(asserts(line.text, names) for line in split(text) for names in sought):
            return f"a study that says nothing of the {self.region}"
        return None
