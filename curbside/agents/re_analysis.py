"""Looks at the pixels again, closer. What that changes is for `decide` to say."""

from collections.abc import Mapping

from curbside.agents.image_analysis import read_blind
from curbside.cases.evidence import Read, Reflection, Study
from curbside.decision import Entry
from curbside.tools import Toolkit


def look_closer(
    tools: Toolkit, study: Study, entries: Mapping[str, Entry], reflections: dict[str, Reflection]
) -> dict[str, Entry]:
    """The entries in doubt, each with a second read: where its map points if it has one, else of the middle."""
    doubted = {name: entries[name] for name, reflection in reflections.items() if reflection.found_something}
    pictures = [tools.picture(image) for image in study.images if not image.unusable]
    closer: dict[str, Read] = {}
    groups: dict[tuple[int, float, float] | None, list[Entry]] = {}
    for entry in doubted.values():
        region = next(iter(entry.blind.regions), None) if entry.blind else None
        groups.setdefault((region.image, region.peak[0], region.peak[1]) if region else None, []).append(entry)
    for place, group in groups.items():
        if place:
            crops = [tools.picture(study.images[place[0]]).closer(around=place[1:])]
        else:
            crops = [picture.closer() for picture in pictures]
        if readable := [tools.images.add(crop) for crop in crops if not crop.info.unusable]:
            queries = [entry.query.closed_by(entry.blind) for entry in group]
            closer |= read_blind(tools, study, readable, queries, agent="re_analysis").reads
    return {
        name: entry.model_copy(
            update={
                "closer": closer.get(name, Read()),
                "unstable": reflections[name].unstable,
                "critique": reflections[name].critique,
            }
        )
        for name, entry in doubted.items()
    }
