"""Which questions are read, and by whom. It goes by the readers' records alone: every read is a call of a tool."""

from curbside.cases.evidence import Query, Read, Study
from curbside.decision.standing import is_validated, settles
from curbside.readers.attention import AttentionReader
from curbside.tools import Toolkit


def questions_to_read(tools: Toolkit, study: Study, screened: dict[str, Read]) -> list[Query]:
    """Those whose read can change an answer or the impression, given the specialists' reads of the subjects."""
    reasoner = bool(tools.config.writer("image_analysis"))
    worded, needed = [], set()
    for query in study.queries:
        if not query.subjects or (reasoner and query.asks_for_a_differential):  # its differential is the answer
            continue
        as_worded = _is_read_as_worded(tools, study, query, screened)
        worded += [query.as_worded()] if as_worded else []
        # A subject that only stood in for a description, or for an open question, is not needed beside its wording.
        if query.intent == "finding" or not (as_worded or query.intent == "comparison"):
            needed.update(query.subjects)
    own = [q for q in study.queries if not q.subjects and not (reasoner and q.asks_for_a_differential)]
    asked = [subject for subject in study.subjects if subject.id in needed] + own
    asked = [query for query in asked if query.evidence != "history" and query.intent != "comparison"]
    # A reasoner reads every finding whatever was asked, and so does a panel that has been validated on it.
    unasked = [
        subject
        for subject in study.subjects
        if (reasoner and subject.intent == "finding") or is_validated(panel_record(tools, subject), tools.config)
    ]
    return asked + worded + [subject for subject in unasked if subject not in asked]


def _is_read_as_worded(tools: Toolkit, study: Study, query: Query, screened: dict[str, Read]) -> bool:
    reasoner = bool(tools.config.writer("image_analysis"))
    if all(settles(screened.get(name), tools.config) for name in query.subjects):
        return query.or_as_worded and reasoner and not query.plain  # no probe knows a side, a size or another finding
    if query.or_as_worded and (reasoner or tools.panel.may_answer(query)):
        return True
    return not query.template and tools.specialists.knows_wording(query, tools.catalog.get(study.specialty))


def has_specialist(tools: Toolkit, study: Study, query: Query) -> bool:
    """A reader of other regions has nothing to say of this one, not even that it declines."""
    for reader in tools.specialists.ranked(query, tools.catalog.get(study.specialty)):
        attention = reader.probe.card.attention if isinstance(reader, AttentionReader) else None
        regions = attention.population.regions if attention else []
        if not study.region or not regions or study.region in regions:
            return True
    return False


def panel_record(tools: Toolkit, query: Query) -> Read:
    """Where the panel's leaning could not be shown, this stands in for it, and says why there is no answer."""
    return Read(source=tools.panel.name, record=tools.panel.record(query))


def panel_may_answer(tools: Toolkit, query: Query | None = None) -> bool:
    """With no question, whether it may answer a clinical one."""
    return tools.panel.may_answer(query or Query(id="any", text=""))


def needs_panel(tools: Toolkit, query: Query, special: Read | None) -> bool:
    """Where no specialist has even a leaning, the question falls to the panel."""
    config = tools.config
    if config.whole_panel or not special or not (special.probabilities or special.declined_leaning):
        return True
    if is_validated(panel_record(tools, query), config):
        return not is_validated(special, config)
    return not settles(special, config) and tools.panel.may_answer(query)


def worth_waiting_for(tools: Toolkit, study: Study, query: Query) -> bool:
    """A panel that has failed is still asked for an evaluation, and for drafts that a probe can rank."""
    if tools.config.whole_panel or tools.config.hidden_leanings or tools.panel.may_answer(query):
        return True
    drafted = query.model_copy(update={"drafts": ["a draft"]})
    return not query.options and bool(tools.specialists.ranked(drafted, tools.catalog.get(study.specialty)))
