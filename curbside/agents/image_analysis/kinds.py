"""What kind each image is, and so which specialty reads the case."""

from dataclasses import dataclass, field, replace

import numpy as np

from curbside.agents.image_analysis.routing import panel_may_answer
from curbside.cases.evidence import Query, Read
from curbside.cases.results import ImageInfo
from curbside.readers.panel import PanelQuestion
from curbside.specialties import Catalog
from curbside.text.hints import Hints
from curbside.tools import Toolkit

KIND_QUESTION = "Which part of the body does this image show?"
KINDS = ["abdomen", "chest", "head", "limb", "skin"]
_OTHER = "an arm, leg or spine on a scan"
_SURE, _POSSIBLE = 0.9, 0.05
# In grey levels between a pixel's channels.
_COLOUR, _TINT = 12, 3
_PHOTOGRAPHS = (None, "XC", "DMS")
_SLICED = ("CT", "MR")
_RADIOLOGY = ("CR", "DX", "CT", "MR", "MG", "US", "NM", "PT", "XA", "RF")


@dataclass(frozen=True)
class Identity:
    """`set_aside` says, by image id, why an image of another kind is not read with the rest."""

    specialty: str
    region: str | None
    mismatch: str | None = None
    set_aside: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Kind:
    """`possible` holds the regions that the pixels leave open."""

    region: str | None
    sure: bool
    possible: frozenset[str] = frozenset()


def identify(
    tools: Toolkit, images: list[ImageInfo], specialty: str | None, region: str | None, hints: Hints | None = None
) -> Identity:
    """The case's specialty and region: as stated, else from a DICOM header, else from the pixels.

    Where the pixels are unsure, the text's `hints` choose among the regions that they leave open.
    """
    catalog, usable = tools.catalog, [image for image in images if not image.unusable]
    stated = catalog.region(region) if region else None
    # The panel is slow, and its guess at the kind of a lone image matters only if that is unknown or it may answer.
    placed = stated or (specialty and len(catalog.get(specialty).regions) == 1)
    with_panel = not placed or len(usable) > 1 or panel_may_answer(tools)
    kinds = {image.id: _hinted(_kind(tools, image, with_panel), hints or Hints()) for image in usable}
    known = _known_kinds(catalog, usable, kinds, stated)
    wanted = set(known.values())
    if len(wanted) > 1:
        why = f"the images are of different kinds ({', '.join(sorted(wanted))})"
        if stated:
            wanted &= catalog.overlapping(stated)
        elif specialty:
            wanted &= set(catalog.get(specialty).regions)
        if len(wanted) != 1:
            first = catalog.for_region(next(iter(known.values())))
            name = catalog.get(specialty or (first.name if first else "radiology")).name
            mismatch = f"{why}; give each kind its own case, or name the specialty or the region"
            return Identity(name, stated, mismatch, dict.fromkeys(kinds, why))
    set_aside = {name: f"it looks like {kind}, not {min(wanted)}" for name, kind in known.items() if kind not in wanted}
    kept = [image for image in images if image.id not in set_aside]
    seen = max((kinds[i.id] for i in kept if i.id in kinds), key=lambda kind: kind.sure, default=_Kind(None, False))

    region = stated or next((image.region for image in kept if image.region), None)
    by_header = "radiology" if any(image.modality not in _PHOTOGRAPHS for image in kept) else None
    by_region, by_pixels = (catalog.for_region(name or "") for name in (region, seen.region))
    chosen = catalog.get(
        specialty or (by_region and by_region.name) or by_header or (by_pixels and by_pixels.name) or "radiology"
    )
    pelvis = stated == "abdomen" and seen.sure and seen.region in ("limb", "leg")  # "pelvis" names the abdomen too
    if len(chosen.regions) == 1:
        region = chosen.regions[0]
    elif (not region and seen.region in chosen.regions) or pelvis:
        region = seen.region
    # A user's own specialty may be one that the panel was not offered, so only offered kinds can mismatch.
    offered = any(catalog.regions[name].shown_as for name in chosen.regions)
    wrong = offered and seen.sure and by_pixels and seen.region not in chosen.regions and by_header != chosen.name
    looks = f"the image looks like {seen.region}, not {chosen.name}" if wrong else None
    if not wrong and (looks := _against_pixels(catalog, seen, stated)):
        set_aside |= dict.fromkeys(kinds, looks)  # the fracture reader would take a chest for a shoulder
    return Identity(chosen.name, region, _against_header(catalog, kept, chosen.name, stated) or looks, set_aside)


def _against_pixels(catalog: Catalog, seen: _Kind, stated: str | None) -> str | None:
    """A limb that is called a trunk or a head, or the reverse. The pixels know no spine, neck or breast."""
    if not (stated and seen.sure and seen.region) or catalog.may_share_an_image(stated, seen.region):
        return None
    both = {catalog.regions[name].part_of or name for name in (stated, seen.region)}
    if "limb" in both and len(both & set(KINDS)) == 2:
        return f"the image looks like {seen.region}, and the case gives its region as {stated}"
    return None


def _hinted(kind: _Kind, hints: Hints) -> _Kind:
    named = hints.regions & kind.possible
    if kind.sure or not named:
        return kind
    if "skin" in named:
        return replace(kind, region="skin")
    # "On the arm" says where a lesion is, unless a film is spoken of.
    if len(named) > 1 or (kind.region == "skin" and not hints.imaging):
        return kind
    return replace(kind, region=min(named))


def _against_header(catalog: Catalog, images: list[ImageInfo], specialty: str, stated: str | None) -> str | None:
    """What the case says that a header rules out.

    One scan may run on into the next region, and a chest film shows a spine.
    """
    for image in images:
        if specialty == "dermatology" and image.modality in _RADIOLOGY:
            return f"the header gives the modality as {image.modality}, and the case is one of dermatology"
        if stated == "chest" and image.modality in ("US", "MG"):
            return f"the header gives the modality as {image.modality}, and a chest is read only on a film or a scan"
        if specialty != "radiology" or not stated or not image.region:
            continue
        if not catalog.may_share_an_image(stated, image.region):
            return f"the header gives the region as {image.region}, and the case gives it as {stated}"
    return None


def _known_kinds(
    catalog: Catalog, images: list[ImageInfo], kinds: dict[str, _Kind], stated: str | None
) -> dict[str, str]:
    """The region of each image of which it is known. Beside a whole, such as a limb, its part is of that kind too."""
    known = {}
    for image in images:
        region = kinds[image.id].region if kinds[image.id].sure else None
        # The slices of one scan may run from the chest into the abdomen, and are still of one kind.
        if image.region or image.modality in _SLICED:
            region = image.region or stated
        if region:
            known[image.id] = region
    wholes = {name: whole for name in known.values() if (whole := catalog.regions[name].part_of) in known.values()}
    return {image: wholes.get(name) or name for image, name in known.items()}


def _has_own_kinds(tools: Toolkit) -> bool:
    return any(region.shown_as and name not in KINDS for name, region in tools.catalog.regions.items())


def _kind(tools: Toolkit, image: ImageInfo, with_panel: bool) -> _Kind:
    if image.region and image.modality not in _PHOTOGRAPHS:
        return _Kind(image.region, True)
    kind = Query(id="kind", text=KIND_QUESTION, options=KINDS, intent="description")
    read = tools.ask_probes("radiology", [kind], images=[image.id]).get("kind", Read())
    leaning = read.probabilities or read.declined_leaning
    # No radiograph is in colour, and the CPU panel takes a photo of a face for a scan of the head.
    spread = np.median(np.ptp(np.asarray(tools.picture(image).within(64).convert("RGB")), axis=2))
    possible = frozenset(name for name, chance in leaning.items() if chance >= _POSSIBLE)
    possible |= {"skin"} if image.modality in _PHOTOGRAPHS and spread > _TINT else set()
    if read.probabilities:
        return _Kind(kind.pick(leaning)[0], kind.confidence(leaning) >= _SURE, possible)
    trusted = panel_may_answer(tools) or _has_own_kinds(tools)
    to_the_panel = tools.config.uses_panel and trusted
    if image.modality in _PHOTOGRAPHS and spread > _COLOUR and not to_the_panel:
        return _Kind("skin", False, possible)
    if not with_panel:
        return _Kind(None, False, possible)
    regions = {region.shown_as: name for name, region in tools.catalog.regions.items() if region.shown_as}
    question = PanelQuestion(id="kind", text=KIND_QUESTION, options=[*regions, _OTHER], intent="description")
    probabilities = tools.ask_panel([image.id], [question], lead_only=True)["kind"].probabilities
    regions |= {_OTHER: "limb"} if leaning.get("limb", 0) >= _SURE else {}
    seen = regions.get(next(iter(question.pick(probabilities)), ""))
    # The panel is not sure of what the probe leans away from, nor of an option that names several regions.
    sure = question.confidence(probabilities) >= _SURE and seen not in (None, "limb") and "limb" not in possible
    open_to_it = {
        name for option, chance in probabilities.items() if chance >= _POSSIBLE and (name := regions.get(option))
    }
    if not leaning and probabilities.get(_OTHER, 1) >= _POSSIBLE:
        open_to_it.add("limb")
    return _Kind(seen, sure, possible | open_to_it)
