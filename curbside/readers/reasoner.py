"""A capable model as a reader: one call for each image, which is shown no text of the case."""

from collections.abc import Sequence
from functools import partial

from curbside.cases.evidence import ImageEvidence, Query, Read, standing
from curbside.cases.pixels import Picture
from curbside.cases.results import Description, Record, Vote
from curbside.cases.written import BlindFinding, Look, Meaning, Suggestion
from curbside.config import Config
from curbside.parallel import in_order
from curbside.readers.base import Reader, merge_images
from curbside.readers.local import LocalRecords
from curbside.readers.records import panel_name, shipped_record
from curbside.readers.stated import STATED, as_share, shown, stated, valid
from curbside.readers.writer import Filled, Form, Writer
from curbside.specialties import Specialty
from curbside.storage import digest

TASK = (
    "You are a consultant reading one {specialty} image, with no history. Go through the review areas. Under "
    "findings, list each abnormality that you see, and nothing that is absent or normal: its name in at most five "
    "words (for a skin lesion or a rash, its likeliest diagnosis), where it is in a few words (by the patient's left "
    "and right), the probability from 0 to 1 that it is really there, and a box as left, top, right and bottom in "
    "fractions of the image. A finding is critical if, by itself, it needs care within hours. It is harmless if it "
    "needs neither treatment nor follow-up, as a well-placed device does. Give up to five diagnoses for what you see, "
    "likeliest first, each with the feature behind it. Under cannot_assess, say what the image's quality or framing "
    "keeps you from judging. Fill each field of the form with a short phrase. Answer each question from this image "
    "alone, in its options' own words where it has options, with the chance from 0 to 1 that your answer is right; "
    "leave an answer empty if no option fits. Suggest up to two short literature searches."
)
_ZOOMED = "This is an enlarged part of a larger image. Leave an answer empty if this part cannot show it."
SOURCE = "the reasoner's stated confidence"


class Abnormality(Form):
    name: str = ""
    where: str = ""
    probability: float = 0
    critical: bool = False
    harmless: bool = False
    box: list[float] = []


class Diagnosis(Form):
    name: str = ""
    why: str = ""
    harmless: bool = False


class LineForm(Form):
    field: str = ""
    value: str = ""


class Seen(Form):
    question_id: str = ""
    answer: list[str] = []
    confidence: float = 0
    meaning: Meaning = ""


class ImageReport(Form):
    findings: list[Abnormality]
    differential: list[Diagnosis] = []
    cannot_assess: list[str] = []
    form: list[LineForm] = []
    answers: list[Seen] = []
    searches: list[str] = []


def suggestions(written: Sequence[Diagnosis]) -> list[Suggestion]:
    return [Suggestion(**line.model_dump()) for line in written if line.name.strip()][:5]


class ReasonerReader(Reader):
    def __init__(self, writer: Writer, config: Config) -> None:
        assert writer.model
        self.name, self._model = f"reasoner ({panel_name([writer.model.name])})", writer.model
        self._writer, self._config, self._local = writer, config, LocalRecords(config)

    def supports(self, query: Query, specialty: Specialty) -> bool:
        return True

    def identity(self) -> str:
        return digest([self._model.backend.identity(), self._writer.prompt or TASK])

    def record(self, query: Query) -> Record | None:
        if not query.clinical:
            return None
        local = self._local.get(self.name, self.identity, query)
        return local.record if local else shipped_record([self._model.name], query.template)

    @property
    def trusted(self) -> bool:
        """A model that is known to be near chance on every finding is heard only where it raises an alarm."""
        failed = standing(shipped_record([self._model.name], None), self._config.min_auroc) == "failed"
        return self._config.allow_failed_readers or not failed

    def read(self, picture: Picture, queries: Sequence[Query], specialty: Specialty) -> dict[str, Read]:
        """As it stated them, for a validation to calibrate."""
        filled = self._fill([picture], queries, specialty, None)
        return {query.id: self._read(query, filled) for query in queries}

    def describe(
        self,
        pictures: Sequence[Picture],
        queries: Sequence[Query],
        specialty: Specialty,
        region: str | None = None,
        zoomed: bool = False,
    ) -> ImageEvidence:
        """Its reads, its findings in its own words, and the image form."""
        filled = self._fill(pictures, queries, specialty, region, zoomed)
        evidence = ImageEvidence(warnings=[warning for each in filled for warning in each.warnings])
        for query in queries:
            read, local = self._read(query, filled), self._local.get(self.name, self.identity, query)
            evidence.reads[query.id] = self._local.applied(local, query, read) if local else read
        forms = {number: each.form for number, each in enumerate(filled) if each.form}
        if not forms:
            return evidence
        evidence.look = look = Look(whole=len(forms) == len(filled), trusted=self.trusted)
        for number, form in forms.items():
            evidence.description += _description(form, number + 1, specialty)
            listed = [seen for seen in form.findings if seen.name.strip() or seen.critical]
            look.findings += [_finding(seen, number, specialty, region) for seen in listed]
            known = {line.name for line in look.differential}
            look.differential += [line for line in suggestions(form.differential) if line.name not in known]
            look.cannot_assess += [what for what in form.cannot_assess if what.strip()]
            look.searches += form.searches[:2]
        look.findings += self._only_answered(queries, evidence, specialty)
        return evidence

    def _fill(
        self,
        pictures: Sequence[Picture],
        queries: Sequence[Query],
        specialty: Specialty,
        region: str | None,
        zoomed: bool = False,
    ) -> list[Filled[ImageReport]]:
        lines = {name: specialty.questions[name] for name in specialty.image_form}
        material: dict[str, object] = {
            "review_areas": specialty.review_areas.get(region or "", []),
            "form": {name: line.text for name, line in lines.items() if not line.finding and line.applies_to(region)},
            "questions": shown(queries),
        }
        if zoomed:
            material = {"view": _ZOOMED, "form": {}, "questions": shown(queries)}
        fill = partial(self._writer.fill, ImageReport, TASK.format(specialty=specialty.name), material)
        return list(in_order(fill, pictures, self._config.remote.concurrency))

    def _read(self, query: Query, filled: Sequence[Filled[ImageReport]]) -> Read:
        read, said = Read(source=SOURCE, written=True, record=self.record(query)), []
        for each in filled:
            answers = each.form.answers if each.form else []
            seen = next((seen for seen in answers if seen.question_id == query.id), None)
            picked = [option for option in valid(query, seen.answer) if option != query.silent_option] if seen else []
            if not seen or not picked:
                outcome = each.reply.outcome if each.reply and not each.form else "unparsed"
                read.votes, read.warnings = [Vote(model=self._model.name, outcome=outcome)], each.warnings
                return read
            said.append((picked, seen))
        options = query.real_options or sorted({*query.drafts, *(label for picked, _ in said for label in picked)})
        chances = [stated(query, picked, as_share(seen.confidence) or 0, options) for picked, seen in said]
        read.probabilities = merge_images(query, chances)
        leaning = query.pick(read.probabilities)
        read.votes = [Vote(model=self._model.name, answer=leaning, probabilities=read.probabilities, basis=STATED)]
        if chosen := [seen for picked, seen in said if set(picked) == set(leaning)]:
            read.stated, read.meaning = as_share(min(seen.confidence for seen in chosen)), chosen[0].meaning
        return read

    def _only_answered(
        self, queries: Sequence[Query], evidence: ImageEvidence, specialty: Specialty
    ) -> list[BlindFinding]:
        """A "yes" on one of the specialty's findings is a finding, even if the list left it out."""
        assert evidence.look
        listed = [seen for seen in evidence.look.findings if not seen.harmless and (seen.probability or 1) >= 0.5]
        added: list[BlindFinding] = []
        asked = [(query, specialty.questions[query.template]) for query in queries if query.template]
        for query, template in sorted(asked, key=lambda pair: pair[1].broad):
            read = evidence.reads[query.id]
            if not template.finding or query.pick(read.probabilities) != ["yes"]:
                continue
            named = any(seen.finding == query.template or template.broad for seen in listed + added)
            if not named and read.standing(self._config.min_auroc) != "failed":
                seen = BlindFinding(name=template.finding, probability=read.stated, finding=query.template)
                added.append(seen.model_copy(update={"critical": template.critical, "only_answered": True}))
        return added


def _description(form: ImageReport, image: int, specialty: Specialty) -> list[Description]:
    lines = [(line.field, line.value) for line in form.form if line.field in specialty.image_form]
    lines += [("harmless finding", seen.name) for seen in form.findings if seen.harmless]
    lines += [("cannot assess", what) for what in form.cannot_assess]
    return [Description(image=image, field=field, value=value) for field, value in lines]


def _finding(seen: Abnormality, image: int, specialty: Specialty, region: str | None) -> BlindFinding:
    known = [
        name
        for name, template in specialty.questions.items()
        if template.names and not template.broad and template.applies_to(region) and template.names.search(seen.name)
    ]
    boxed = len(seen.box) == 4 and 0 <= seen.box[0] < seen.box[2] <= 1 and 0 <= seen.box[1] < seen.box[3] <= 1
    return BlindFinding(
        name=" ".join(seen.name.split()).rstrip(".") or "an unnamed finding",
        where=" ".join(seen.where.split()).rstrip("."),
        probability=as_share(seen.probability),
        critical=seen.critical,
        harmless=seen.harmless and not seen.critical,
        finding=known[0] if known else None,
        image=image,
        box=seen.box if boxed else [],
    )
