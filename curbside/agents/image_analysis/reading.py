"""The blind reads, from the specialists, the panel and a reasoner, made one for each question."""

from curbside.agents.image_analysis import routing
from curbside.cases.evidence import ImageEvidence, Query, Read, Study
from curbside.cases.faults import MIRRORED, without_sides
from curbside.cases.results import ImageInfo, Reading, Vote
from curbside.cases.written import Look
from curbside.config import Config, WritingAgent
from curbside.decision.coherence import coherent
from curbside.decision.standing import is_validated, outranks, settles
from curbside.readers.base import OUT_OF_DISTRIBUTION
from curbside.readers.header import HeaderReader
from curbside.readers.panel import PanelQuestion
from curbside.specialties import Specialty
from curbside.text.questions.queries import context_in
from curbside.text.questions.subjects import from_template
from curbside.tools import Toolkit

# The panel advises, and cannot outvote the reasoner unless it is far surer.
_REASONER_WEIGHT = 2 / 3


def read_images(tools: Toolkit, study: Study) -> ImageEvidence:
    """An image-only read of each subject, and of each other question that an image can answer."""
    if not study.usable:
        return ImageEvidence()
    usable, known = study.usable_images, study.known or ImageEvidence()
    screened = {subject.id: known.reads[subject.id] for subject in study.subjects if subject.id in known.reads}
    screened |= by_specialists(tools, study, usable, [s for s in study.subjects if s.id not in screened])
    questions = routing.questions_to_read(tools, study, screened)
    kept = {q.id: read for q in questions if (read := known.reads.get(q.id)) and read.probabilities}
    new = [query for query in questions if query.id not in kept]
    evidence = read_blind(tools, study, usable, new, screened, "image_analysis" if new or not known.look else None)
    if known.look:
        evidence.look = _followed_up(known.look, evidence.look or Look())
    evidence.reads = screened | kept | evidence.reads
    evidence.form = known.form or _form(tools, study, evidence.reads)
    evidence.description = evidence.description or known.description
    if earlier := [image for image in study.earlier if not image.unusable]:
        evidence.earlier = known.earlier or by_specialists(tools, study, earlier, study.subjects)
    return evidence


def _followed_up(first: Look, again: Look) -> Look:
    """The first look stands, and only what is critical and new is added."""
    seen = {found.name for found in first.findings}
    more = [found for found in again.findings if found.critical and found.name not in seen]
    return first.model_copy(update={"findings": first.findings + more})


def read_blind(
    tools: Toolkit,
    study: Study,
    images: list[ImageInfo],
    queries: list[Query],
    known: dict[str, Read] | None = None,
    agent: WritingAgent | None = "image_analysis",
) -> ImageEvidence:
    """The specialists first, then the panel and the `agent`'s reasoner. `known` holds the reads of the subjects."""
    closed = [query for query in queries if query.options and (known is None or query not in study.subjects)]
    special = (known or {}) | by_specialists(tools, study, images, closed)
    rest = [q for q in queries if tools.config.uses_panel and routing.needs_panel(tools, q, special.get(q.id))]
    panel = {query.id: routing.panel_record(tools, query) for query in rest}
    rest = [query for query in rest if routing.worth_waiting_for(tools, study, query)]
    panel |= tools.ask_panel([image.id for image in images], [PanelQuestion.of(query) for query in rest])
    # A probe ranks the panel's drafts of an open answer, so it comes after them.
    drafted = {q.id: q.model_copy(update={"drafts": list(panel[q.id].probabilities)}) for q in rest if not q.options}
    special |= by_specialists(tools, study, images, list(drafted.values()))

    evidence = ImageEvidence()
    if agent and (reader := tools.reasoner(agent)):
        specialty, pictures = tools.catalog.get(study.specialty), [tools.picture(image) for image in images]
        shown = [blind_wording(drafted.get(query.id, query), specialty, study.region) for query in queries]
        evidence = reader.describe(pictures, shown, specialty, study.region)
        for seen in evidence.look.findings if evidence.look else []:
            if MIRRORED in images[seen.image].faults:
                seen.name, seen.where = without_sides(seen.name), without_sides(seen.where)
    for query in queries:
        written = evidence.reads.get(query.id)
        general = _joined(query, panel.get(query.id), written, tools.config)
        best = _best(query, special.get(query.id, Read()), general, tools.config)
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
    queries = [query for query in queries if routing.has_specialist(tools, study, query)]
    reads = tools.ask_probes(study.specialty, queries, images=[image.id for image in images], headers=headers)
    own = {s.template or "": reads[s.id] for s in study.subjects if s.id in reads and reads[s.id].probabilities}
    validated = {name: read for name, read in own.items() if is_validated(read, tools.config)}
    for name, chances in coherent(validated, tools.catalog.get(study.specialty)).items():
        validated[name].probabilities = chances
    for read in reads.values():
        read.warnings += [f"Probe {probe.name} declined: {probe.declined}." for probe in read.probes if probe.declined]
        for region in read.regions:  # an image that was not read still has its place in the result
            region.zone = without_sides(region.zone) if MIRRORED in images[region.image].faults else region.zone
            region.image = next((n for n, image in enumerate(study.images) if image.id == images[region.image].id), 0)
    return reads


def _joined(query: Query, panel: Read | None, written: Read | None, config: Config) -> Read:
    """The panel's read and the reasoner's as one. A panel that has failed has no weight in it."""
    if not panel or not written:
        return panel or written or Read()
    joined = panel.model_copy(update={"votes": panel.votes + written.votes})
    if not settles(written, config) or is_validated(panel, config):
        return joined
    weight = _REASONER_WEIGHT if settles(panel, config) else 1
    joined.probabilities = {
        option: weight * p + (1 - weight) * panel.probabilities.get(option, 0)
        for option, p in written.probabilities.items()
    }
    joined.source = written.source if weight == 1 else f"{written.source}, with {panel.source}"
    joined.error, joined.written, joined.record = None, True, written.record
    joined.floors, joined.meaning = written.floors if weight == 1 else {}, written.meaning
    prevails = query.pick(joined.probabilities) == written.votes[0].answer
    joined.stated = written.stated if prevails else None
    if prevails and not query.options:
        joined.ceiling = 1.0
    return joined


def _best(query: Query, special: Read, general: Read, config: Config) -> Read:
    """A specialist's read stands unless the other's record is of a better standing. Every vote stays beside it."""
    if not special.probabilities and special.declined_leaning and not settles(general, config):
        first, leaning = special.probes[0], special.declined_leaning
        vote = Vote(model=first.name, answer=query.pick(leaning), probabilities=leaning, basis=OUT_OF_DISTRIBUTION)
        special = special.model_copy(update={"probabilities": leaning, "votes": [vote]})
        special.source, special.out_of_distribution = f"probe {first.name}", first.declined
    replaced = not special.probabilities or (bool(general.probabilities) and outranks(general, special, config))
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
    config, specialty = tools.config, tools.catalog.get(study.specialty)
    names = [name for name in specialty.image_form if specialty.questions[name].applies_to(study.region)]
    lines = [from_template(specialty, name) for name in names]
    at_hand = {_wording(query): reads[query.id] for query in study.readable if query.id in reads}
    known = {line.id: read for line in lines if (read := at_hand.get(_wording(line))) and read.probabilities}
    if images := [image for image in study.usable_images if image.modality]:
        in_header = [line for line in lines if line.id in HeaderReader.findings and line.id not in known]
        from_header = by_specialists(tools, study, images, in_header)
        known |= {name: read for name, read in from_header.items() if read.probabilities}
    probed = any(settles(reads.get(subject.id), config) and reads[subject.id].probed for subject in study.subjects)
    if config.whole_panel or (not probed and all(routing.panel_may_answer(tools, line) for line in lines)):
        rest = [PanelQuestion.of(line) for line in lines if line.id not in known]
        known |= tools.ask_panel(study.usable, rest, lead_only=True)
    if not (config.whole_panel or config.allow_failed_readers):
        known = {name: read for name, read in known.items() if settles(read, config)}
    form = {line.id: line.reading(known[line.id].probabilities) for line in lines if line.id in known}
    return {name: reading for name, reading in form.items() if reading.leaning}


def _wording(query: Query) -> tuple[object, ...]:
    return query.text, *sorted(query.options), query.max_answers
