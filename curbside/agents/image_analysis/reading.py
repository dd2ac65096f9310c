"""The blind reads. A reader is run only where its read can change an answer or the impression."""

from curbside.cases.evidence import ImageEvidence, Query, Read, Study, standing
from curbside.cases.faults import MIRRORED, without_sides
from curbside.cases.results import ImageInfo, Reading, Vote
from curbside.decision.coherence import coherent
from curbside.readers.attention import AttentionReader
from curbside.readers.base import OUTSIDE, Reader
from curbside.readers.header import HeaderReader
from curbside.readers.panel import PanelQuestion
from curbside.specialties import Specialty
from curbside.text.questions.queries import context_in
from curbside.text.questions.subjects import from_template
from curbside.tools import Toolkit

# The panel advises, and cannot outvote the reasoner unless it is far surer.
_REASONER_WEIGHT = 2 / 3
_STANDINGS = ["failed", "unmeasured", "passed"]


def read_images(tools: Toolkit, study: Study) -> ImageEvidence:
    """An image-only read of each subject, and of each other question that an image can answer."""
    if not study.usable:
        return ImageEvidence()
    specialty = tools.catalog.get(study.specialty)
    usable = [image for image in study.images if not image.unusable]
    known = study.known or ImageEvidence()
    screened = {subject.id: known.reads[subject.id] for subject in study.subjects if subject.id in known.reads}
    screened |= by_specialists(tools, study, usable, [s for s in study.subjects if s.id not in screened])
    questions = [query for query in study.asked if query.evidence != "history" and query.intent != "comparison"]
    reasoner = bool(tools.config.writer("image_analysis"))
    if reasoner:
        questions = [query for query in questions if not query.asks_for_a_differential]
    for query in (query for query in study.queries if query.subjects):
        taken = all(_settles(tools, screened.get(name)) for name in query.subjects)
        if reasoner and query.asks_for_a_differential:  # its differential is the answer
            continue
        beyond = reasoner and not query.plain  # a side, a size or another finding, which no probe knows
        if (query.or_as_worded and (beyond or not taken) and _has_generalist(tools, query)) or (
            not query.template and not taken and tools.specialists.knows_wording(query, specialty)
        ):
            questions.append(query.as_worded())
    # A subject that only stood in for a description, or for an open question, is not needed beside its wording.
    replaced = {q.id for q in questions} & {q.id for q in study.queries if q.intent != "finding"}
    needed = {
        name
        for query in study.queries
        if query.id not in replaced
        for name in query.subjects
        if query.intent != "comparison" and not (reasoner and query.asks_for_a_differential)
    }
    questions = [query for query in questions if query not in study.subjects or query.id in needed]

    # A panel that has been validated on a finding reads it for the impression, as a probe would.
    validated = [s for s in study.subjects if standing(tools.panel.record(s), tools.config.min_auroc) == "passed"]
    # A reasoner reads every finding, whatever was asked.
    validated += [subject for subject in study.subjects if reasoner and subject.intent == "finding"]
    questions += [subject for subject in study.subjects if subject in validated and subject not in questions]

    kept = {q.id: read for q in questions if (read := known.reads.get(q.id)) and read.probabilities}
    new = [query for query in questions if query.id not in kept]
    evidence = read_blind(tools, study, usable, new, screened, reasoner=bool(new) or not known.look)
    if known.look:  # in a follow-up the first look stands, and only what is critical and new is added
        seen = {found.name for found in known.look.findings}
        more = (
            [found for found in evidence.look.findings if found.critical and found.name not in seen]
            if evidence.look
            else []
        )
        evidence.look = known.look.model_copy(update={"findings": known.look.findings + more})
    evidence.reads = screened | kept | evidence.reads
    evidence.form = known.form or _form(tools, study, evidence.reads)
    evidence.description = evidence.description or known.description
    if earlier := [image for image in study.earlier if not image.unusable]:
        evidence.earlier = known.earlier or by_specialists(tools, study, earlier, study.subjects)
    return evidence


def read_blind(
    tools: Toolkit,
    study: Study,
    images: list[ImageInfo],
    queries: list[Query],
    known: dict[str, Read] | None = None,
    reasoner: bool = True,
) -> ImageEvidence:
    """The specialists first, then the panel and a reasoner. `known` holds the specialists' reads of the subjects."""
    closed = [query for query in queries if query.options and (known is None or query not in study.subjects)]
    special = (known or {}) | by_specialists(tools, study, images, closed)
    rest = [q for q in queries if tools.config.uses_panel and _needs_panel(tools, q, special.get(q.id))]
    # Where the panel's leaning could not be shown, its record stands in for it, and says why there is no answer.
    panel = {query.id: Read(source=tools.panel.name, record=tools.panel.record(query)) for query in rest}
    rest = [query for query in rest if _worth_waiting_for(tools, study, query)]
    panel |= tools.ask_panel([image.id for image in images], [PanelQuestion.of(query) for query in rest])
    # A probe ranks the panel's drafts of an open answer, so it comes after them.
    drafted = {q.id: q.model_copy(update={"drafts": list(panel[q.id].probabilities)}) for q in rest if not q.options}
    special |= by_specialists(tools, study, images, list(drafted.values()))

    evidence = ImageEvidence()
    if reasoner and (reader := tools.reasoner("image_analysis")):
        specialty, pictures = tools.catalog.get(study.specialty), [tools.picture(image) for image in images]
        shown = [blind_wording(drafted.get(query.id, query), specialty, study.region) for query in queries]
        evidence = reader.describe(pictures, shown, specialty, study.region)
        for seen in evidence.look.findings if evidence.look else []:
            if MIRRORED in images[seen.image].faults:
                seen.name, seen.where = without_sides(seen.name), without_sides(seen.where)
    for query in queries:
        general = _joined(tools, query, panel.get(query.id), evidence.reads.get(query.id))
        written, best = evidence.reads.get(query.id), _best(tools, query, special.get(query.id, Read()), general)
        if written and written.probabilities and not best.written:
            best.second = written
        evidence.reads[query.id] = best
    return evidence


def blind_wording(query: Query, specialty: Specialty, region: str | None) -> Query:
    """The question without its clauses on the patient."""
    text = query.text
    for clause in context_in(query, specialty, region):
        text = text.replace(clause.removesuffix("."), "")
    return query.model_copy(update={"text": " ".join(text.split()).strip(",; ")})


def by_specialists(tools: Toolkit, study: Study, images: list[ImageInfo], queries: list[Query]) -> dict[str, Read]:
    headers = [image.model_dump(exclude_defaults=True) for image in images]
    specialty, least = tools.catalog.get(study.specialty), tools.config.min_auroc
    queries = [q for q in queries if any(_is_for(r, study.region) for r in tools.specialists.ranked(q, specialty))]
    reads = tools.ask_probes(study.specialty, queries, images=[image.id for image in images], headers=headers)
    own = {s.template or "": reads[s.id] for s in study.subjects if s.id in reads and reads[s.id].probabilities}
    validated = {name: read for name, read in own.items() if read.standing(least) == "passed"}
    for name, chances in coherent(validated, specialty).items():
        validated[name].probabilities = chances
    for read in reads.values():
        read.warnings += [f"Probe {probe.name} declined: {probe.declined}." for probe in read.probes if probe.declined]
        for region in read.regions:  # an image that was not read still has its place in the result
            region.zone = without_sides(region.zone) if MIRRORED in images[region.image].faults else region.zone
            region.image = next((n for n, image in enumerate(study.images) if image.id == images[region.image].id), 0)
    return reads


def _is_for(reader: Reader, region: str | None) -> bool:
    """A reader of other regions has nothing to say of this one, not even that it declines."""
    attention = reader.probe.card.attention if isinstance(reader, AttentionReader) else None
    regions = attention.population.regions if attention else []
    return not region or not regions or region in regions


def _settles(tools: Toolkit, read: Read | None) -> bool:
    return bool(read and read.probabilities and read.standing(tools.config.min_auroc) != "failed")


def _has_generalist(tools: Toolkit, query: Query) -> bool:
    return tools.panel.may_answer(query) or bool(tools.config.writer("image_analysis"))


def _needs_panel(tools: Toolkit, query: Query, read: Read | None) -> bool:
    """Where no specialist has even a leaning, the question falls to the panel."""
    if tools.config.whole_panel or not read or not (read.probabilities or read.declined_leaning):
        return True
    if standing(tools.panel.record(query), tools.config.min_auroc) == "passed":
        return read.standing(tools.config.min_auroc) != "passed"
    return not _settles(tools, read) and tools.panel.may_answer(query)


def _worth_waiting_for(tools: Toolkit, study: Study, query: Query) -> bool:
    """A panel that has failed is still asked for an evaluation, and for drafts that a probe can rank."""
    if tools.config.whole_panel or tools.config.hidden_leanings or tools.panel.may_answer(query):
        return True
    drafted = query.model_copy(update={"drafts": ["a draft"]})
    return not query.options and bool(tools.specialists.ranked(drafted, tools.catalog.get(study.specialty)))


def _joined(tools: Toolkit, query: Query, panel: Read | None, written: Read | None) -> Read:
    """The panel's read and the reasoner's as one. A panel that has failed has no weight in it."""
    if not panel or not written:
        return panel or written or Read()
    joined = panel.model_copy(update={"votes": panel.votes + written.votes})
    if not _settles(tools, written) or panel.standing(tools.config.min_auroc) == "passed":
        return joined
    weight = _REASONER_WEIGHT if _settles(tools, panel) else 1
    joined.probabilities = {
        option: weight * p + (1 - weight) * panel.probabilities.get(option, 0)
        for option, p in written.probabilities.items()
    }
    joined.source = written.source if weight == 1 else f"{written.source}, with {panel.source}"
    joined.error, joined.written, joined.record = None, True, written.record
    joined.floors, joined.meaning = written.floors if weight == 1 else {}, written.meaning
    joined.stated = written.stated if query.pick(joined.probabilities) == written.votes[0].answer else None
    if not query.options and query.pick(joined.probabilities) == written.votes[0].answer:
        joined.ceiling = 1.0
    return joined


def _best(tools: Toolkit, query: Query, special: Read, general: Read) -> Read:
    """A specialist's read stands unless the other's record is of a better standing. Every vote stays beside it."""
    if not special.probabilities and special.declined_leaning and not _settles(tools, general):
        first, leaning = special.probes[0], special.declined_leaning
        vote = Vote(model=first.name, answer=query.pick(leaning), probabilities=leaning, basis=OUTSIDE)
        changes = {
            "probabilities": leaning,
            "outside": first.declined,
            "source": f"probe {first.name}",
            "votes": [vote],
        }
        special = special.model_copy(update=changes)
    ranks = [_STANDINGS.index(read.standing(tools.config.min_auroc)) for read in (special, general)]
    replaced = not special.probabilities or (bool(general.probabilities) and ranks[1] > ranks[0])
    together = {
        "votes": general.votes + special.votes,
        "probes": [p for p in special.probes if p.declined] if replaced else special.probes,
        "warnings": general.warnings + special.warnings,
    }
    return (general if replaced else special).model_copy(update=together)


def _form(tools: Toolkit, study: Study, reads: dict[str, Read]) -> dict[str, Reading]:
    """The specialty's form, from the reads at hand. It decides no answer, so one model is enough for the rest of it.

    The rest is left empty where a specialist has read the image, or the panel has failed.
    """
    specialty = tools.catalog.get(study.specialty)
    lines = [
        from_template(specialty, n) for n in specialty.image_form if specialty.questions[n].applies_to(study.region)
    ]
    at_hand = {_wording(query): reads[query.id] for query in study.readable if query.id in reads}
    known = {line.id: read for line in lines if (read := at_hand.get(_wording(line))) and read.probabilities}
    in_header = [line for line in lines if line.id in HeaderReader.findings and line.id not in known]
    if images := [image for image in study.images if image.modality and not image.unusable]:
        known |= {
            name: read for name, read in by_specialists(tools, study, images, in_header).items() if read.probabilities
        }
    rest = [PanelQuestion.of(line) for line in lines if line.id not in known]
    unread = not any(_settles(tools, reads.get(subject.id)) and reads[subject.id].probed for subject in study.subjects)
    if tools.config.whole_panel or (unread and all(map(tools.panel.may_answer, lines))):
        known |= tools.ask_panel(study.usable, rest, lead_only=True)
    shown = tools.config.whole_panel or tools.config.allow_failed_readers
    return {
        line.id: line.reading(read.probabilities)
        for line in lines
        if (read := known.get(line.id)) and read.probabilities and (shown or _settles(tools, read))
    }


def _wording(query: Query) -> tuple[object, ...]:
    return query.text, *sorted(query.options), query.max_answers
