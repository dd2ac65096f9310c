"""Repairs an image that cannot be read as it is, and looks again, closer. What that changes is for `decide` to say."""

from collections.abc import Mapping, Sequence

from langchain_core.runnables import RunnableConfig

from curbside.agents.image_analysis.reading import blind_wording, read_blind
from curbside.cases.evidence import Query, Read, Reflection, Study
from curbside.cases.faults import MIRRORED, without_sides
from curbside.cases.results import ImageInfo
from curbside.cases.written import Look, SecondLook
from curbside.checking.repair import Inspection, noted
from curbside.decision import Entry, Ledger
from curbside.decision.reasoner_findings import names_it
from curbside.errors import ModelError
from curbside.tools import Toolkit

_MIDDLE = [0.25, 0.25, 0.75, 0.75]
# The share of each side that the panel's closer look keeps.
_CLOSER = 0.75
_FILMS = ["chest", "limb"]
# The kinds of image that may be checked, by what a case or a header says. Anything else is left alone.
_CHECKED = {
    **dict.fromkeys(("radiology", "CR", "DX"), _FILMS),
    **{name: ["skin"] for name in ("dermatology", "skin", "XC", "DMS")},
    **{name: ["limb"] for name in ("limb", "arm", "leg")},
    "chest": ["chest"],
}
_AS_RE_ANALYSIS = RunnableConfig(run_name="re_analysis: repair_image", metadata={"agent": "re_analysis"})


def check_images(tools: Toolkit, images: list[ImageInfo], specialty: str | None, region: str | None) -> list[ImageInfo]:
    """The images as they are to be read: each repaired if it can be, and with its faults named."""
    if not (tools.config.check_images and tools.config.probes.shipped):
        return images
    checked = []
    for image in images:
        said = filter(None, (specialty, region, image.modality, image.region))
        kinds = {*_FILMS, "skin"}.intersection(*(_CHECKED.get(name, []) for name in said))
        kinds -= set() if image.view in (None, "AP", "PA") else {"chest"}
        try:
            checked += _checked(tools, image, sorted(kinds)) if kinds and not image.derived else [image]
        except ModelError as error:
            checked.append(image.model_copy(update={"notes": [*image.notes, f"it was not checked, since {error}"]}))
    return list({image.id: image for image in checked}.values())


def _checked(tools: Toolkit, image: ImageInfo, kinds: list[str]) -> list[ImageInfo]:
    given = {"image": image.original or image.id, "kinds": kinds}
    verdict = Inspection.model_validate(tools.call("check_image", **given))
    if image.unusable and verdict.kind != "skin":  # a blank photo is told how to take it again
        return [image]
    if not verdict.needs:
        return [noted(image, verdict)]
    arguments = given | {"verdict": verdict.model_dump(), "header": image.model_dump()}
    made = [ImageInfo.model_validate(each) for each in tools.tools["repair_image"].invoke(arguments, _AS_RE_ANALYSIS)]
    return [tools.store_blind(tools.picture(each)) if each.repairs else each for each in made]


def look_closer(
    tools: Toolkit, study: Study, entries: Mapping[str, Entry], reflections: dict[str, Reflection]
) -> dict[str, Entry]:
    """The entries in doubt, each with a second read: where its map points if it has one, else of the middle."""
    doubted = {name: entries[name] for name, reflection in reflections.items() if reflection.found_something}
    groups: dict[tuple[int, float, float] | None, list[Query]] = {}
    for entry in doubted.values():
        region = next(iter(entry.blind.regions), None) if entry.blind else None
        place = (region.image, region.peak[0], region.peak[1]) if region else None
        groups.setdefault(place, []).append(entry.query.closed_by(entry.blind))
    closer: dict[str, Read] = {}
    for place, queries in groups.items():
        images, (x, y) = ([study.images[place[0]]], place[1:]) if place else (study.usable_images, (0.5, 0.5))
        crops = [tools.derive("zoom_image", image, box=[x, y, x, y], share=_CLOSER) for image in images]
        if readable := [crop for crop in crops if not crop.unusable]:
            closer |= read_blind(tools, study, readable, queries, agent=None).reads
    for name, entry in doubted.items():
        found = reflections[name].model_dump(include={"unstable", "critique"})
        doubted[name] = entry.model_copy(update=found | {"closer": closer.get(name, Read())})
    return doubted


def second_look(
    tools: Toolkit, study: Study, ledger: Ledger, disputed: Sequence[str], reflections: dict[str, Reflection]
) -> Ledger:
    """The ledger with whether each disputed read held: a probe's under perturbation, and a reasoner's on a zoom."""
    ledger = ledger.adding(look_closer(tools, study, ledger.entries, reflections)).model_copy(deep=True)
    entries, specialty = [ledger.entries[name] for name in disputed], tools.catalog.get(study.specialty)

    def note(entry: Entry, reader: str, how: str, held: bool) -> None:
        template = specialty.questions.get(entry.query.template or "")
        finding = template.finding if template and template.finding else f'"{entry.query.text}"'
        ledger.second_looks.append(SecondLook(finding=finding, reader=reader, how=how, held=held))

    for entry in entries:
        trials = reflections.get(entry.query.id, Reflection()).trials
        if trials and entry.blind and entry.blind.probed:
            reader, held = entry.blind.source.removeprefix("probe "), not any(trial.moved for trial in trials)
            note(entry, f"the {reader} reader", f"under {len(trials)} changes of the pixels", held)
    reasoner = tools.reasoner("re_analysis")
    firsts = {entry.query.id: entry.reasoners_read for entry in entries if entry.reasoners_read}
    entries = [entry for entry in entries if entry.query.id in firsts]
    if not (reasoner and ledger.look and entries):
        return ledger
    image, box = _aim(study, ledger.look, entries)
    crop = tools.derive("zoom_image", image, box=box)
    queries = [blind_wording(entry.query.closed_by(entry.blind), specialty, study.region) for entry in entries]
    seen = reasoner.describe([tools.picture(crop)], queries, specialty, study.region, zoomed=True)
    ledger.warnings += seen.warnings
    for query, entry in zip(queries, entries, strict=True):
        if again := query.pick(seen.reads[query.id].probabilities):
            note(entry, "the reasoner", "on a zoom", again == query.pick(firsts[query.id].probabilities))
    for found in seen.look.findings if seen.look else []:
        known = [first for first in ledger.look.findings if names_it(first.name, found.name) and not first.harmless]
        graver = found.critical and not any(first.critical for first in known)
        if not found.harmless and (graver or not known):
            if MIRRORED in image.faults:
                found.name, found.where = without_sides(found.name), without_sides(found.where)
            ledger.look.findings.append(found.model_copy(update={"closer": True, "box": []}))
    return ledger


def _aim(study: Study, look: Look, entries: list[Entry]) -> tuple[ImageInfo, list[float]]:
    """At the reasoner's own box for a disputed finding, else where the probe's map points, else at any of its boxes."""
    usable, boxed = study.usable_images, [seen for seen in look.findings if seen.box]
    for entry in entries:
        for seen in (seen for seen in boxed if seen.finding == entry.query.template):
            return usable[seen.image], seen.box
        for region in entry.blind.regions if entry.blind else []:
            return study.images[region.image], region.box
    return (usable[boxed[0].image], boxed[0].box) if boxed else (usable[0], _MIDDLE)
