"""Looks at the pixels again, closer, and then keeps, revises or withdraws the answer."""

from curbside.agents.image_analysis import read_blind, with_probes
from curbside.agents.written.image_analysis import describe_images
from curbside.cases.evidence import ImageEvidence, Integrated, Query, Read, Reflection, Study
from curbside.decision import guard
from curbside.tools import Toolkit


def look_again(
    tools: Toolkit,
    study: Study,
    images: ImageEvidence,
    integrated: dict[str, Integrated],
    reflections: dict[str, Reflection],
) -> dict[str, Integrated]:
    """One crop of each image, shared by all the questions in doubt."""
    doubted = {name: reflection for name, reflection in reflections.items() if reflection.found_something}
    queries = [query.closed_by(images.reads[query.id]) for query in study.queries if query.id in doubted]
    crops = [tools.images.add(tools.images.get(image).closer()) for image in study.usable]
    readable = [crop.id for crop in crops if not crop.unusable]
    closer = read_blind(tools, readable, queries) if readable else {}
    closer = with_probes(tools, study.specialty, readable, queries, closer) if readable else {}
    closer = describe_images(
        tools, study.specialty, readable, queries, ImageEvidence(reads=closer), "re_analysis"
    ).reads
    return {
        query.id: _revise(
            query,
            images.reads[query.id],
            closer.get(query.id, Read()),
            integrated[query.id],
            doubted[query.id],
            tools.config.guard,
        )
        for query in queries
    }


def _revise(
    query: Query, first: Read, closer: Read, evidence: Integrated, reflection: Reflection, guarded: bool
) -> Integrated:
    revised = evidence.model_copy(deep=True)
    revised.remarks += [f"On reflection: {reflection.critique}"] * bool(reflection.critique)
    if not closer.probabilities:
        revised.remarks.append("A closer look gave no reading.")
        return revised
    seen = query.pick(closer.probabilities)
    revised.remarks.append(f"A closer look reads {', '.join(seen)} ({query.confidence(closer.probabilities):.2f}).")
    if first.probed:  # its calibration was measured on whole images, and the panel's doubts are not the probe's
        return revised
    # Only a read that was shaky without any text is revised. Otherwise a note could change the answer just by
    # prompting this second look. The revision shares the text's cap, so the first read always bounds the last.
    if reflection.unstable:
        revised.revised = True
        both = {option: (p + closer.probabilities[option]) / 2 for option, p in first.probabilities.items()}
        shift = guard.total([evidence.shift, guard.shift_between(first.probabilities, both, query.multi)])
        revised.shift = shift
        revised.probabilities = guard.apply(
            first.probabilities, shift, query.multi, evidence.cap if guarded else float("inf")
        )
    described = query.evidence == "both" and evidence.quotes
    if not described and not set(seen) & set(query.pick(revised.probabilities)):
        revised.doubt = "a closer look disagrees with the first"
    return revised
