"""Looks up what the images seem to show, and quotes it word for word. No citation is better than a decorative one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from curbside.cases.evidence import Differential, ImageEvidence, Literature, Query, Read, Study
from curbside.cases.results import LookAlike
from curbside.decision.standing import is_allowed
from curbside.errors import CurbsideError
from curbside.knowledge_base import Hit
from curbside.specialties import Specialty, Template
from curbside.text.parsing import parse
from curbside.text.sentences import split, words
from curbside.text.stances import stances
from curbside.tools import Toolkit
from curbside.tools.look_alikes import look_alikes

_HYPOTHESES = 2
_CITATIONS = 2
_PASSAGES = 3
_NONE_ALIKE = "No other patient's image in the atlas is like this one. `curbside atlas add` adds some."


@dataclass(frozen=True)
class Lookup:
    """A passage bears on `option` if it has its `names`. With neither, it may speak of any of the options."""

    text: str
    option: str | None = None
    names: re.Pattern[str] | None = None


def searches(
    tools: Toolkit, study: Study, differential: Differential, images: ImageEvidence | None = None
) -> dict[str, list[Lookup]]:
    """What is worth looking up for each question. A claim weighs nothing, so it chooses no literature either."""
    specialty, config = tools.catalog.get(study.specialty), tools.config
    leading = [h.name for h in differential.hypotheses if h.source in ("image", "history")][:_HYPOTHESES]
    in_history = [h.name for h in differential.hypotheses if h.source == "history"][:_HYPOTHESES]
    found = {}
    for query in study.asked:
        read = images.reads.get(query.id, Read()) if images else None
        template = specialty.questions.get(query.template or "") if not read or is_allowed(read, config) else None
        wanted = [Lookup(text) for text in differential.searches.get(query.id, [])]
        if query.intent == "management" and config.writer("reasoning"):
            wanted += [Lookup(query.text), *(Lookup(f"treatment of {name}") for name in leading)]
        elif template and (template.finding or template.option_names) and query.clinical:
            wanted += _on_options(template, query.pick(read.probabilities) if read else template.worrying)
        elif template and template.retrieval:
            # Literature on a guess from the image would only hand the same guess back as support.
            wanted += map(Lookup, in_history)
        if wanted:
            found[query.id] = wanted
    return found


def _on_options(template: Template, options: list[str]) -> Iterator[Lookup]:
    for option in options:
        if template.finding and option in template.worrying:
            yield Lookup(template.finding, option, template.names or words(re.escape(template.finding)))
        elif option in template.option_names:
            yield Lookup(option, option, template.option_names[option])


def retrieve(
    tools: Toolkit, study: Study, differential: Differential, images: ImageEvidence | None = None
) -> tuple[dict[str, Literature], list[str]]:
    """The literature for each question that wants it, and a warning if the search failed."""
    specialty, wanted = tools.catalog.get(study.specialty), searches(tools, study, differential, images)
    try:
        distinct = dict.fromkeys(search.text for group in wanted.values() for search in group)
        hits = {text: tools.search(text, specialty.name, count=_PASSAGES) for text in distinct}
        problem = tools.knowledge.problem()
    except (CurbsideError, OSError) as error:
        return {}, [f"The knowledge base could not be searched, so nothing is cited: {error}"]
    in_history = {hypothesis.name for hypothesis in differential.hypotheses if hypothesis.source == "history"}
    literature = {}
    for query in (query for query in study.asked if query.id in wanted):
        entry = literature[query.id] = Literature()
        for search in wanted[query.id]:
            if tools.config.writer("reasoning"):
                entry.passages += [hit.cite("") for hit in hits[search.text]]
            if search.names:
                _cite_finding(entry, search, hits[search.text])
            elif search.text in in_history:
                _cite_description(entry, search, hits[search.text], query, specialty)
        entry.citations = entry.citations[:_CITATIONS]
    return literature, [problem] if problem else []


def find_look_alikes(tools: Toolkit, study: Study, own_images: list[str]) -> tuple[list[LookAlike], list[str]]:
    """Other patients' nearest images, if the settings ask for them, and a warning if there are none."""
    if not tools.config.look_alikes or not study.usable:
        return [], []
    try:
        found = look_alikes(tools, study.usable, study.specialty, own_images)
    except CurbsideError as error:
        return [], [f"The atlas could not be searched: {error}"]
    return found, [] if found else [_NONE_ALIKE]


def _cite_finding(entry: Literature, search: Lookup, hits: list[Hit]) -> None:
    """The first passage whose heading is the finding, else the first that speaks of it."""
    assert search.names and search.option
    names = search.names
    for hit in sorted(hits, key=lambda hit: not names.search(hit.heading)):
        sentences = [sentence.text for sentence in split(hit.text)]
        if quote := next((sentence for sentence in sentences if names.search(sentence)), None):
            entry.citations.append(hit.cite(quote))
            entry.describes[hit.id] = [search.option]
            return


def _cite_description(entry: Literature, search: Lookup, hits: list[Hit], query: Query, specialty: Specialty) -> None:
    """What a passage on a condition in the history says that it looks like."""
    for hit in [hit for hit in hits if search.text.casefold() in hit.searchable.casefold()][:1]:
        bearing = [s for s in stances(query, parse(hit.text, specialty).segments, specialty, "prior") if s.affirms]
        if bearing:
            options = [option for stance in bearing if stance.quote == bearing[0].quote for option in stance.affirms]
            entry.citations.append(hit.cite(bearing[0].quote))
            entry.describes[hit.id] = options
            entry.supports += options
