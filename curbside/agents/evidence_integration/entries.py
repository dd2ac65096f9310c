"""An entry for each question that was read. How far each shift may go is for `decide` to say."""

from typing import Any, Literal

from curbside.agents.evidence_integration.text import as_context, bearing_facts, silent_read, stated_read
from curbside.cases.evidence import ImageEvidence, Literature, Notes, Opinion, Query, Read, Study, TextEvidence
from curbside.cases.results import Probabilities
from curbside.config import Config
from curbside.decision import Entry, Ledger, Shift, guard
from curbside.decision.ledger import SILENCE, Source
from curbside.decision.standing import is_allowed
from curbside.readers.panel import PanelQuestion
from curbside.readers.reasoner import SOURCE
from curbside.readers.stated import stated, valid
from curbside.specialties import Specialty
from curbside.specialties.schema import Weights
from curbside.text import claims
from curbside.tools import Toolkit

# What the panel is given with a question: all the text, the facts that bear on it, or what no rule could place.
Purpose = Literal["all", "facts", "unplaced"]
_SHOWN = 400


def open_ledger(
    tools: Toolkit,
    study: Study,
    notes: Notes,
    images: ImageEvidence,
    text: TextEvidence,
    literature: dict[str, Literature],
) -> Ledger:
    specialty, config = tools.catalog.get(study.specialty), tools.config
    entries = {
        query.id: Entry(
            query=query,
            blind=images.reads.get(query.id),
            earlier=images.earlier.get(query.id),
            stances=text.stances.get(query.id, []),
            history_probes=text.probed.get(query.id),
            literature=literature.get(query.id, Literature()),
        )
        for query in _entered(study, images, text)
    }
    # A subject that nobody asked about is read for the impression, and no text is put to the panel for it.
    unasked = {subject.id for subject in study.subjects} - {query.id for query in study.asked}
    with_text = _ask_with_text(tools, study, notes, text, [e for name, e in entries.items() if name not in unasked])
    for name, entry in entries.items():
        reads = with_text.get(name, {})
        entry.warnings += [warning for read in reads.values() for warning in read.warnings]
        if entry.query.intent in ("management", "comparison") or entry.query.request in ("draft", "why"):
            continue
        if entry.query.evidence == "history" or not study.images:
            if name not in unasked:
                _from_text(entry, reads)
        elif entry.blind and entry.blind.probabilities and config.guard:
            entry.shifts = _shifts(entry, entry.blind, reads, text, specialty, config)
        elif entry.blind and entry.blind.probabilities:
            entry.unblinded = _unguarded(entry, entry.blind, reads, _weights(entry.query, specialty))
    return Ledger.of(study, text, entries).model_copy(update={"look": images.look})


def _entered(study: Study, images: ImageEvidence, text: TextEvidence) -> list[Query]:
    """The subjects, and each question that has none or that has been read in its own words."""
    queries = list(study.subjects)
    for query in study.queries:
        # With no image, a history probe that was fitted on the user's own words still answers them.
        by_probe = not study.images and query.id in text.probed and not text.probed.keys() & set(query.subjects)
        if not query.subjects or query.id in images.reads or by_probe:
            queries.append(query.as_worded() if query.subjects else query)
    return queries


def _ask_with_text(
    tools: Toolkit, study: Study, notes: Notes, text: TextEvidence, entries: list[Entry]
) -> dict[str, dict[Purpose, Read]]:
    """The panel's reads with text in its prompt, by question and purpose."""
    specialty = tools.catalog.get(study.specialty)
    questions = {
        (entry.query.id, purpose): PanelQuestion.of(
            entry.query.closed_by(entry.blind), id=f"{entry.query.id}/{purpose}", context=context
        )
        for entry in entries
        for purpose, context in _contexts(entry, specialty, study, notes, text, tools.config).items()
        if context
    }
    # Sorted by context, so that questions behind the same text share its tokens.
    reads = tools.ask_panel(study.usable, sorted(questions.values(), key=lambda question: question.context))
    found: dict[str, dict[Purpose, Read]] = {}
    for (name, purpose), question in questions.items():
        found.setdefault(name, {})[purpose] = reads[question.id]
    return found


def _contexts(
    entry: Entry, specialty: Specialty, study: Study, notes: Notes, text: TextEvidence, config: Config
) -> dict[Purpose, str]:
    """The texts to put to the panel for one question, by purpose."""
    query, blind = entry.query, entry.blind
    if not study.images:
        settled = stated_read(query, entry.said_by("fact", "claim")) or entry.history_probes or query.silent_option
        if settled or query.evidence == "history" or query.intent == "comparison":
            return {}
        # The panel's guess is only ever a leaning.
        return {"all": notes.as_text()} if config.hidden_leanings or config.whole_panel or not config.guard else {}
    # Text moves a probe's read through the history probe.
    if not blind or not blind.probabilities or blind.probed or blind.out_of_distribution:
        return {}
    if not config.guard:
        return {"all": notes.as_text()}
    if blind.written or not is_allowed(blind, config):  # a reasoner weighs the facts itself
        return {}
    template = specialty.questions.get(query.template or "")
    facts = [] if entry.history_probes else bearing_facts(query, specialty, text)
    contexts: dict[Purpose, str] = {"facts": as_context(facts, specialty)}
    # Sentences that the rules could not place may hide a claim. They are tried on the panel, but weigh nothing.
    if query.evidence == "image" and not entry.said_by("claim") and not (template and template.facts == []):
        contexts["unplaced"] = " ".join(_unplaced(query.closed_by(blind), text, specialty))
    return contexts


def _from_text(entry: Entry, reads: dict[Purpose, Read]) -> None:
    if entry.history_probes:
        entry.unblinded = entry.history_probes
    elif said := stated_read(entry.query, entry.said_by("fact", "claim")):
        entry.unblinded = Read(probabilities=said, source="history")
    elif silent := silent_read(entry.query):
        entry.unblinded = Read(probabilities=silent, source=SILENCE)
    else:
        entry.unblinded, entry.guessed = reads.get("all", Read()), True


def _shifts(
    entry: Entry, blind: Read, reads: dict[Purpose, Read], text: TextEvidence, specialty: Specialty, config: Config
) -> list[Shift]:
    query, shifts = entry.query.closed_by(blind), []

    def from_text(source: Source, amounts: Probabilities, quotes: list[str], **more: Any) -> None:
        quotes = list(dict.fromkeys(quotes))
        passage = _passage(quotes, text.history) if quotes else ""
        shifts.append(Shift(source=source, amounts=amounts, quotes=quotes, passage=passage, **more))

    facts = [fact.quote for fact in bearing_facts(query, specialty, text)]
    if described := stated_read(query, entry.said_by("fact")):
        said = {option: described.get(option, 0.01) for option in blind.probabilities}
        amounts = guard.shift_between(blind.probabilities, said, query.multi)
        from_text("description", amounts, [stance.quote for stance in entry.said_by("fact")])
    elif probed := entry.history_probes:
        same = {probe.name for probe in probed.probes} & {probe.name for probe in blind.probes[:1]}
        from_text("facts", probed.shift, facts, cap_share=probed.cap_share, calibrated=bool(same))
    elif "facts" in reads:
        from_text("facts", _pull(query, blind, reads["facts"]), facts)
    if "unplaced" in reads:
        from_text("unplaced", _pull(query, blind, reads["unplaced"]), _unplaced(query, text, specialty))
    if earlier := {option: config.prior_pull for stance in entry.said_by("prior") for option in stance.affirms}:
        shifts.append(Shift(source="prior", amounts=earlier))
    if supported := dict.fromkeys(entry.literature.supports, _weights(query, specialty).literature):
        shifts.append(Shift(source="literature", amounts=supported))
    return shifts


def _unguarded(entry: Entry, blind: Read, reads: dict[Purpose, Read], weights: Weights) -> Read:
    """The agents paper's way: all the text goes to the panel unscreened, and the sources are mixed by fixed weights."""
    query, read = entry.query.closed_by(blind), blind.probabilities
    shift = entry.history_probes.shift if entry.history_probes else {}
    informed = reads.get("all", Read()).probabilities or guard.apply(read, shift, query.multi)
    said = stated_read(query, entry.stances) or informed
    sources = [(informed, weights.image), ({option: said.get(option, 0.0) for option in read}, weights.history)]
    if supported := set(entry.literature.supports) & read.keys():
        share = 1.0 if query.multi else 1 / len(supported)
        sources.append(({option: share if option in supported else 0 for option in read}, weights.literature))
    whole = sum(weight for _, weight in sources)
    mixed = {option: sum(source[option] * weight for source, weight in sources) / whole for option in read}
    return blind.model_copy(update={"probabilities": mixed, "floors": {}})


def add_opinion(entry: Entry, query: Query, opinion: Opinion, config: Config) -> None:
    """The synthesis has read the history, so its pull on a read is capped like text. It cannot move a probe's."""
    own, blind = entry.query.closed_by(entry.blind), entry.blind
    labels = [label for option in opinion.answer for label in query.meaning.get(option, [option])]
    labels = valid(own, labels)
    if not labels or query.intent in ("management", "comparison") or len(query.subjects) > 1 or not query.plain:
        return
    said = stated(own, labels, opinion.confidence, own.real_options or labels)
    if not config.guard and (blind or query.evidence == "history"):
        entry.unblinded, entry.guessed = Read(probabilities=said, source=SOURCE), False
    elif blind and not blind.probed and said.keys() == blind.probabilities.keys():
        entry.shifts = [shift for shift in entry.shifts if shift.source != "reasoner"]
        entry.shifts.append(Shift(source="reasoner", amounts=guard.shift_between(blind.probabilities, said, own.multi)))


def _weights(query: Query, specialty: Specialty) -> Weights:
    template = specialty.questions.get(query.template or "")
    return template.weights if template else Weights()


def _unplaced(query: Query, text: TextEvidence, specialty: Specialty) -> list[str]:
    asked = " ".join([query.text, *query.options])
    return [segment.text for segment in text.segments(text.unread) if claims.may_bear_on(segment, asked, specialty)]


def _pull(query: Query, blind: Read, informed: Read) -> Probabilities:
    """How far text moved the panel. If another set of members voted, the difference is not the text's doing."""
    voters = [[vote.model for vote in read.votes if vote.outcome == "ok"] for read in (blind, informed)]
    if voters[0] != voters[1]:
        return {}
    return guard.shift_between(blind.probabilities, informed.probabilities, query.multi)


def _passage(quotes: list[str], history: str) -> str:
    """The history from the first of these sentences to the last, since they pulled together."""
    starts = [start for quote in quotes if (start := history.find(quote)) >= 0]
    end = max((history.find(quote) + len(quote) for quote in quotes), default=0)
    return (history[min(starts) : end].replace("\n", " ") if starts else quotes[0])[:_SHOWN]
