"""Looks at the pixels again, closer. What that changes is for `decide` to say."""

from collections.abc import Mapping

from curbside.agents.image_analysis import read_blind
from curbside.cases.evidence import Read, Reflection, Study
from curbside.decision import Entry
from curbside.tools import Toolkit


def look_closer(
    tools: Toolkit, study: Study, entries: Mapping[str, Entry], reflections: dict[str, Reflection]
) -> dict[str, Entry]:
    """The entries in doubt, each with a second read. One crop of each image is shared by them all."""
    doubted = {name: entries[name] for name, reflection in reflections.items() if reflection.found_something}
    queries = [entry.query.closed_by(entry.blind) for entry in doubted.values()]
    crops = [tools.images.add(tools.images.get(image).closer()) for image in study.usable]
    readable = [crop.id for crop in crops if not crop.unusable]
    closer = read_blind(tools, study, readable, queries, agent="re_analysis").reads if readable else {}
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
