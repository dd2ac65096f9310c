"""Combines image, history and literature by the guard's rule."""

from dataclasses import dataclass

from curbside.agents.text_evidence import as_context, bearing_facts, silent_read, stated_read
from curbside.cases.evidence import (
    ImageEvidence,
    Integrated,
    Literature,
    Notes,
    Query,
    Read,
    Stance,
    Study,
    TextEvidence,
)
from curbside.cases.results import Conflict, Finding, Probabilities
from curbside.config import Config
from curbside.decision import guard
from curbside.language import claims
from curbside.readers.panel import PanelQuestion
from curbside.specialties import Specialty
from curbside.specialties.schema import Weights
from curbside.tools import Toolkit

_SHOWN = 400


@dataclass
class Dossier:
    """Everything known about one question. `told` holds the panel's reads with text in its prompt, and `probed` a
    history probe's.
    """

    query: Query
    blind: Read | None
    stances: list[Stance]
    facts: list[Finding]
    supports: list[str]
    weights: Weights
    told: dict[str, Read]
    probed: Read | None
    unread: list[str]

    def said_by(self, *origins: str) -> list[Stance]:
        return [stance for stance in self.stances if stance.origin in origins]


def integrate(
    tools: Toolkit,
    study: Study,
    notes: Notes,
    images: ImageEvidence,
    text: TextEvidence,
    literature: dict[str, Literature],
) -> dict[str, Integrated]:
    specialty = tools.catalog.get(study.specialty)
    dossiers = {query.id: _gather(query, specialty, images, text, literature) for query in study.queries}
    contexts = {
        (name, purpose): context
        for name, dossier in dossiers.items()
        for purpose, context in _contexts(dossier, specialty, study, notes, text, tools.config).items()
        if context
    }
    # Sorted by context, so that questions behind the same text share its tokens.
    keys = sorted(contexts, key=lambda key: contexts[key])
    questions = [
        PanelQuestion.of(dossiers[name].query, id=f"{name}/{purpose}", context=contexts[name, purpose])
        for name, purpose in keys
    ]
    reads = tools.ask_panel(study.usable, questions)
    for name, purpose in keys:
        dossiers[name].told[purpose] = reads[f"{name}/{purpose}"]

    results = {}
    for name, dossier in dossiers.items():
        if dossier.query.treatment:
            result = Integrated(doubt="treatment is answered only by a reasoner, from literature that it cites")
        elif dossier.query.evidence == "history" or not study.images:
            result = _from_text(dossier)
        elif not dossier.blind:
            result = Integrated(doubt=f"the image cannot be read: {study.images[0].unusable}")
        elif dossier.blind.error:
            result = Integrated(error=dossier.blind.error)
        elif tools.config.guard:
            result = _guarded(dossier, dossier.blind, text, tools.config)
        else:
            result = _unguarded(dossier, dossier.blind)
        result.warnings += [warning for read in dossier.told.values() for warning in read.warnings]
        result.probes = [probe for read in (dossier.blind, dossier.probed) if read for probe in read.probes]
        results[name] = result
    return results


def _gather(
    query: Query, specialty: Specialty, images: ImageEvidence, text: TextEvidence, literature: dict[str, Literature]
) -> Dossier:
    blind, template = images.reads.get(query.id), specialty.questions.get(query.template or "")
    return Dossier(
        query=query.closed_by(blind),
        blind=blind,
        stances=text.stances[query.id],
        facts=bearing_facts(query, specialty, text),
        supports=literature.get(query.id, Literature()).supports,
        weights=template.weights if template else Weights(),
        told={},
        probed=text.probed.get(query.id),
        unread=[s for s in text.unread if claims.may_bear_on(s, " ".join([query.text, *query.options]), specialty)],
    )


def _contexts(
    dossier: Dossier, specialty: Specialty, study: Study, notes: Notes, text: TextEvidence, config: Config
) -> dict[str, str]:
    """The texts to put to the panel for one question, by purpose."""
    if not study.images:
        stated = stated_read(dossier.query, dossier.said_by("fact", "claim"))
        unanswered = (
            not stated
            and not dossier.probed
            and not dossier.query.silent_option
            and dossier.query.evidence != "history"
        )
        return {"all": notes.as_text() if unanswered else ""}
    if not dossier.blind or dossier.blind.error:
        return {}
    if dossier.blind.probed:  # text moves a probe's read through the history probe, and not through the panel
        return {}
    if not config.guard:
        return {"all": notes.as_text()}
    if dossier.blind.written:  # the reasoner weighs the facts itself
        return {}
    # Sentences that the rules could not place may hide a claim. They are tried on the panel, but weigh nothing.
    unread = " ".join(dossier.unread) if dossier.query.evidence == "image" and not dossier.said_by("claim") else ""
    template = specialty.questions.get(dossier.query.template or "")
    purely_visual = template is not None and template.facts == []
    return {
        "facts": "" if dossier.probed else as_context(dossier.facts, specialty),
        "unread": "" if purely_visual else unread,
    }


def _from_text(dossier: Dossier) -> Integrated:
    stances = dossier.said_by("fact", "claim")
    if probed := dossier.probed:
        return Integrated(
            **probed.model_dump(include={"probabilities", "source", "floors", "ceilings", "warnings"}),
            quotes=_quotes(stances),
        )
    if stated := stated_read(dossier.query, stances):
        return Integrated(probabilities=stated, source="history", quotes=_quotes(stances))
    if silent := silent_read(dossier.query):
        return Integrated(probabilities=silent, source="silence")
    guess = dossier.told.get("all", Read())
    return Integrated(
        probabilities=guess.probabilities, source="panel", error=guess.error, doubt="the text does not say"
    )


def _guarded(dossier: Dossier, blind: Read, text: TextEvidence, config: Config) -> Integrated:
    query, read = dossier.query, blind.probabilities
    leaning = query.pick(read)
    result = Integrated(source=blind.source, cap=config.wide_cap if query.evidence == "both" else config.cap)

    shifts = [dict.fromkeys(dossier.supports, dossier.weights.literature)]
    if described := stated_read(query, dossier.said_by("fact")):
        shifts.append(guard.shift_between(read, {option: described.get(option, 0.01) for option in read}, query.multi))
        result.quotes = _quotes(dossier.said_by("fact"))
    elif dossier.probed or "facts" in dossier.told:
        result.cap *= dossier.probed.cap_share if dossier.probed else 1
        shifts.append(dossier.probed.shift if dossier.probed else _pull(query, blind, dossier.told["facts"]))
        result.quotes = list(dict.fromkeys(fact.quote for fact in dossier.facts))
    priors = dossier.said_by("prior")
    shifts.append({option: config.prior_pull for stance in priors for option in stance.affirms})
    result.remarks = [
        f'A prior report differs, which may mean a change: "{s.quote}"' for s in priors if _disagrees(s, query, read)
    ][:1]
    result.shift = guard.total(shifts)
    result.probabilities = guard.apply(read, result.shift, query.multi, result.cap)
    if not described:  # a description under the wide cap is outside what the probe was calibrated on
        result.floors, result.ceilings = blind.floors_with_history if dossier.probed else blind.floors, blind.ceilings

    for stance in dossier.said_by("claim"):
        if _disagrees(stance, query, read) and stance.quote not in [conflict.quote for conflict in result.conflicts]:
            says = ", ".join(stance.affirms) or f"not {', '.join(stance.denies)}"
            detail = f"The text says {says}; the image alone reads {', '.join(leaning)}."
            result.conflicts.append(Conflict(kind="claim", quote=stance.quote, detail=detail))
    pulls = [(result.shift, result.quotes)]
    if "unread" in dossier.told:
        pulls.append((_pull(query, blind, dossier.told["unread"]), dossier.unread))
    for shift, quotes in pulls:
        free, held = (query.pick(guard.apply(read, shift, query.multi, cap)) for cap in (float("inf"), result.cap))
        if set(free) != set(held) and quotes:
            detail = f"But for the cap, this text would have made the answer {', '.join(free)}."
            result.conflicts.append(Conflict(kind="pull", quote=_passage(quotes, text.history), detail=detail))
    return result


def _unguarded(dossier: Dossier, blind: Read) -> Integrated:
    """The agents paper's way: all the text goes to the panel unscreened, and the sources are mixed by fixed weights."""
    query, read, weights = dossier.query, blind.probabilities, dossier.weights
    told = dossier.told.get("all", Read()).probabilities or guard.apply(
        read, (dossier.probed or Read()).shift, query.multi
    )
    stated = stated_read(query, dossier.stances)
    sources = [(told, weights.image), ({o: stated.get(o, 0.0) for o in read} if stated else told, weights.history)]
    if supported := set(dossier.supports) & read.keys():
        share = 1.0 if query.multi else 1 / len(supported)
        sources.append(({option: share * (option in supported) for option in read}, weights.literature))
    whole = sum(weight for _, weight in sources)
    mixed = {option: sum(source[option] * weight for source, weight in sources) / whole for option in read}
    return Integrated(
        probabilities=mixed,
        source=blind.source,
        shift=guard.shift_between(read, mixed, query.multi),
        quotes=_quotes(dossier.stances),
    )


def _pull(query: Query, blind: Read, informed: Read) -> Probabilities:
    """How far text moved the panel. If another set of members voted, the difference is not the text's doing."""
    voters = [[vote.model for vote in read.votes if vote.outcome == "ok"] for read in (blind, informed)]
    return (
        guard.shift_between(blind.probabilities, informed.probabilities, query.multi) if voters[0] == voters[1] else {}
    )


def _disagrees(stance: Stance, query: Query, read: Probabilities) -> bool:
    leaning = set(query.pick(read))
    agrees = any(
        a.casefold() in b.casefold() if a not in query.options else a == b for a in stance.affirms for b in leaning
    )
    return bool(leaning & set(stance.denies)) or (bool(stance.affirms) and not agrees)


def _quotes(stances: list[Stance]) -> list[str]:
    return list(dict.fromkeys(stance.quote for stance in stances))


def _passage(quotes: list[str], history: str) -> str:
    """The history from the first of these sentences to the last, since they pulled together."""
    starts = [start for quote in quotes if (start := history.find(quote)) >= 0]
    end = max((history.find(quote) + len(quote) for quote in quotes), default=0)
    return (history[min(starts) : end].replace("\n", " ") if starts else quotes[0])[:_SHOWN]
