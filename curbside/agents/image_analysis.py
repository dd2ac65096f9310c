"""Reads the images blind. Nothing here takes a history or a prior, so neither can reach the read."""

from dataclasses import dataclass

from curbside.cases.evidence import ImageEvidence, Query, Read, Study
from curbside.cases.results import ImageInfo
from curbside.interpretation.questions import from_template
from curbside.readers.panel import PanelQuestion
from curbside.tools import Toolkit

KIND_QUESTION = "Which part of the body does this image show?"
KINDS = ["abdomen", "chest", "head", "skin"]
_OTHER = "an arm, leg or spine on a scan"
_SURE = 0.9


@dataclass(frozen=True)
class Identity:
    specialty: str
    region: str | None
    mismatch: str | None = None


def identify(tools: Toolkit, images: list[ImageInfo], specialty: str | None, region: str | None) -> Identity:
    """The case's specialty and region: as stated, else from a DICOM header, else from the pixels."""
    catalog = tools.catalog
    region = catalog.region(region) if region else next((image.region for image in images if image.region), None)
    seen, sure = _kind(tools, [image.id for image in images if not image.unusable])
    by_header = "radiology" if any(image.modality not in (None, "XC", "DMS") for image in images) else None
    by_region, by_pixels = (catalog.for_region(name or "") for name in (region, seen))
    chosen = catalog.get(
        specialty or (by_region and by_region.name) or by_header or (by_pixels and by_pixels.name) or "radiology"
    )
    if len(chosen.regions) == 1:
        region = chosen.regions[0]
    elif not region and seen in chosen.regions:
        region = seen
    # A user's own specialty may be one that the panel was not offered, so only offered kinds can mismatch.
    offered = any(catalog.regions[name].shown_as for name in chosen.regions)
    wrong = offered and sure and by_pixels and seen not in chosen.regions and by_header != chosen.name
    return Identity(chosen.name, region, f"the image looks like {seen}, not {chosen.name}" if wrong else None)


def _kind(tools: Toolkit, images: list[str]) -> tuple[str | None, bool]:
    """The region that the images show, and whether that is beyond reasonable doubt."""
    if not images:
        return None, False
    kind = Query(id="kind", text=KIND_QUESTION, options=KINDS)
    probed = tools.ask_probes("radiology", [kind], images=images).get("kind", Read()).probabilities
    if probed:
        return kind.pick(probed)[0], kind.confidence(probed) >= _SURE
    kinds = {region.shown_as: name for name, region in tools.catalog.regions.items() if region.shown_as}
    question = PanelQuestion(id="kind", text=KIND_QUESTION, options=[*kinds, _OTHER])
    probabilities = tools.ask_panel(images, [question], lead_only=True)["kind"].probabilities
    return kinds.get(next(iter(question.pick(probabilities)), "")), question.confidence(probabilities) >= _SURE


def read_images(tools: Toolkit, study: Study) -> ImageEvidence:
    """The specialty's form, and an image-only read of each question that an image can answer."""
    if not study.usable:
        return ImageEvidence()
    specialty = tools.catalog.get(study.specialty)
    asked = [query for query in study.queries if query.evidence != "history"]
    reads = with_probes(tools, study.specialty, study.usable, asked, read_blind(tools, study.usable, asked))

    lines = [
        from_template(specialty, name)
        for name in specialty.image_form
        if specialty.questions[name].applies_to(study.region)
    ]
    by_wording = {(query.text, *sorted(query.options), query.max_answers): reads[query.id] for query in asked}
    known = {
        line.id: read
        for line in lines
        if (read := by_wording.get((line.text, *sorted(line.options), line.max_answers)))
    }
    # The rest of the form decides no answer, so one model is enough for it.
    rest = [line for line in lines if line.id not in known]
    known |= with_probes(
        tools, study.specialty, study.usable, rest, read_blind(tools, study.usable, rest, lead_only=True)
    )
    form = {line.id: line.reading(known[line.id].probabilities) for line in lines if known[line.id].probabilities}
    return ImageEvidence(form=form, reads=reads)


def read_blind(tools: Toolkit, images: list[str], queries: list[Query], lead_only: bool = False) -> dict[str, Read]:
    return tools.ask_panel(images, [PanelQuestion.of(query) for query in queries], lead_only)


def with_probes(
    tools: Toolkit, specialty: str, images: list[str], queries: list[Query], panel: dict[str, Read]
) -> dict[str, Read]:
    """A probe's read takes the place of the panel's, whose votes stay beside it."""
    candidates = {query.id: list(panel[query.id].probabilities) for query in queries if not query.options}
    reads = dict(panel)
    for name, probed in tools.ask_probes(specialty, queries, images=images, candidates=candidates).items():
        declined = [f"Probe {probe.name} declined: {probe.declined}." for probe in probed.probes if probe.declined]
        chosen = probed if probed.probabilities else panel[name]
        warnings = panel[name].warnings + probed.warnings + declined
        reads[name] = chosen.model_copy(
            update={"votes": panel[name].votes, "probes": probed.probes, "warnings": warnings}
        )
    return reads
