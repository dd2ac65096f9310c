"""What kind each image is, and so which specialty reads the case."""

from dataclasses import dataclass, field

import numpy as np

from curbside.cases.evidence import Query, Read
from curbside.cases.results import ImageInfo
from curbside.readers.panel import PanelQuestion
from curbside.tools import Toolkit

KIND_QUESTION = "Which part of the body does this image show?"
KINDS = ["abdomen", "chest", "head", "skin"]
_OTHER = "an arm, leg or spine on a scan"
_SURE = 0.9
# In grey levels between a pixel's channels.
_COLOUR = 12
_PHOTOGRAPHS = (None, "XC", "DMS")
_SLICED = ("CT", "MR")
_RADIOLOGY = ("CR", "DX", "CT", "MR", "MG", "US", "NM", "PT", "XA", "RF")
_ADJACENT = [
    {"chest", "abdomen"}, {"head", "neck"}, {"neck", "chest"}, {"abdomen", "leg"},
    *({"spine", other} for other in ("neck", "chest", "abdomen")),
]  # fmt: skip


@dataclass(frozen=True)
class Identity:
    """`set_aside` says, by image id, why an image of another kind is not read with the rest."""

    specialty: str
    region: str | None
    mismatch: str | None = None
    set_aside: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Kind:
    region: str | None
    sure: bool


def identify(tools: Toolkit, images: list[ImageInfo], specialty: str | None, region: str | None) -> Identity:
    """The case's specialty and region: as stated, else from a DICOM header, else from the pixels."""
    catalog, usable = tools.catalog, [image for image in images if not image.unusable]
    stated = catalog.region(region) if region else None
    # The panel is slow, and its guess at the kind of a lone image matters only if that is unknown or it may answer.
    placed = stated or (specialty and len(catalog.get(specialty).regions) == 1)
    with_panel = not placed or len(usable) > 1 or tools.panel.may_answer(Query(id="any", text=""))
    kinds = {image.id: _kind(tools, image, with_panel) for image in usable}
    known = {i.id: named for i in usable if (named := _known_kind(i, kinds[i.id], stated))}
    set_aside = {}
    if len(set(known.values())) > 1:
        wanted = set(known.values())
        if stated:
            wanted &= {stated}
        elif specialty:
            wanted &= set(catalog.get(specialty).regions)
        if len(wanted) != 1:
            why = f"the images are of different kinds ({', '.join(sorted(set(known.values())))})"
            mismatch = f"{why}; give each kind its own case, or name the specialty or the region"
            first = catalog.for_region(next(iter(known.values())))
            return Identity(
                catalog.get(specialty or (first.name if first else "radiology")).name,
                stated,
                mismatch,
                dict.fromkeys(kinds, why),
            )
        set_aside = {
            name: f"it looks like {kind}, not {min(wanted)}" for name, kind in known.items() if kind not in wanted
        }
    kept = [image for image in images if image.id not in set_aside]
    seen = max((kinds[i.id] for i in kept if i.id in kinds), key=lambda kind: kind.sure, default=_Kind(None, False))

    region = stated or next((image.region for image in kept if image.region), None)
    by_header = "radiology" if any(image.modality not in _PHOTOGRAPHS for image in kept) else None
    by_region, by_pixels = (catalog.for_region(name or "") for name in (region, seen.region))
    chosen = catalog.get(
        specialty or (by_region and by_region.name) or by_header or (by_pixels and by_pixels.name) or "radiology"
    )
    if len(chosen.regions) == 1:
        region = chosen.regions[0]
    elif not region and seen.region in chosen.regions:
        region = seen.region
    # A user's own specialty may be one that the panel was not offered, so only offered kinds can mismatch.
    offered = any(catalog.regions[name].shown_as for name in chosen.regions)
    wrong = offered and seen.sure and by_pixels and seen.region not in chosen.regions and by_header != chosen.name
    looks = f"the image looks like {seen.region}, not {chosen.name}"
    return Identity(
        chosen.name, region, _against_header(kept, chosen.name, stated) or (looks if wrong else None), set_aside
    )


def _against_header(images: list[ImageInfo], specialty: str, stated: str | None) -> str | None:
    """What the case says that a header rules out.

    One scan may run on into the next region, and a chest film shows a spine.
    """
    for image in images:
        if specialty == "dermatology" and image.modality in _RADIOLOGY:
            return f"the header gives the modality as {image.modality}, and the case is one of dermatology"
        if stated == "chest" and image.modality in ("US", "MG"):
            return f"the header gives the modality as {image.modality}, and a chest is read only on a film or a scan"
        if (
            specialty == "radiology"
            and stated
            and image.region not in (None, stated)
            and {stated, image.region} not in _ADJACENT
        ):
            return f"the header gives the region as {image.region}, and the case gives it as {stated}"
    return None


def _known_kind(image: ImageInfo, kind: _Kind, stated: str | None) -> str | None:
    """The slices of one scan may run from the chest into the abdomen, and are still of one kind."""
    if image.region or image.modality in _SLICED:
        return image.region or stated
    return kind.region if kind.sure else None


def _has_own_kinds(tools: Toolkit) -> bool:
    return any(region.shown_as and name not in KINDS for name, region in tools.catalog.regions.items())


def _kind(tools: Toolkit, image: ImageInfo, with_panel: bool) -> _Kind:
    if image.region and image.modality not in _PHOTOGRAPHS:
        return _Kind(image.region, True)
    kind = Query(id="kind", text=KIND_QUESTION, options=KINDS, intent="description")
    if probed := tools.ask_probes("radiology", [kind], images=[image.id]).get("kind", Read()).probabilities:
        return _Kind(kind.pick(probed)[0], kind.confidence(probed) >= _SURE)
    # No radiograph is in colour, and the CPU panel takes a photo of a face for a scan of the head.
    spread = np.ptp(np.asarray(tools.picture(image).within(64).convert("RGB")), axis=2)
    trusted = tools.panel.may_answer(Query(id="any", text="")) or _has_own_kinds(tools)
    to_the_panel = tools.config.uses_panel and trusted
    if image.modality in _PHOTOGRAPHS and np.median(spread) > _COLOUR and not to_the_panel:
        return _Kind("skin", False)
    if not with_panel:
        return _Kind(None, False)
    regions = {region.shown_as: name for name, region in tools.catalog.regions.items() if region.shown_as}
    question = PanelQuestion(id="kind", text=KIND_QUESTION, options=[*regions, _OTHER], intent="description")
    probabilities = tools.ask_panel([image.id], [question], lead_only=True)["kind"].probabilities
    return _Kind(regions.get(next(iter(question.pick(probabilities)), "")), question.confidence(probabilities) >= _SURE)
