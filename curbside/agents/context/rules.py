"""The text as the rules read it."""

import datetime
import re
from collections.abc import Sequence

from curbside.agents.context.priors import Sorter
from curbside.cases.evidence import Notes, Query, Stance, TextEvidence
from curbside.cases.results import Finding
from curbside.interpretation.findings import mentions_in
from curbside.interpretation.nearest import Embed
from curbside.interpretation.signs import Signs, find_signs
from curbside.language import claims, forms
from curbside.language.form_questions import form_stances
from curbside.language.sentences import seems_english, split
from curbside.language.stances import stances
from curbside.language.warning_signs import sightings
from curbside.specialties import Catalog, Specialty

_CONSULTED = ("dermatolog", "radiolog", "patholog", "dermoscop", "reader", "photo", "image", "picture", "impression")
_GIVEN = re.compile(
    r"\b(?:this|that|which|my|his|her|the|with|given|since|because|(?:al)?though|despite|in spite|but|yet|as|if|when"
    r"|while|whilst|after|considering|seeing|supposing|now|and (?:it|s?he|i)|(?:in|for) (?:an?|some\w+))\b[^?]*",
    re.I,
)


def read_context(
    catalog: Catalog,
    specialty_name: str,
    region: str | None,
    queries: list[Query],
    notes: Notes,
    subjects: Sequence[Query] = (),
    embed: Embed | None = None,
) -> TextEvidence:
    specialty = catalog.get(specialty_name)
    evidence = TextEvidence()
    if not seems_english(notes.history):
        evidence.warnings.append("The history does not seem to be in English, the only language that the rules read.")
        evidence.unreadable = "the history is not in English, so a warning sign in it may be missed"

    text = Sorter(catalog, specialty, region, datetime.date.today()).sort(notes)
    evidence.priors, evidence.pasted_reports, evidence.prior_sentences = text.priors, text.pasted, text.kept
    evidence.current, evidence.reports, sentences = text.history, text.reports, text.own
    evidence.history = "\n".join(sentences)
    readings = {sentence for sentence in sentences if claims.is_claim(sentence, specialty)}
    evidence.form = _form(specialty, sentences, readings)
    signs = find_signs(specialty, sentences + text.current, embed)
    asked = find_signs(specialty, [told for query in queries if (told := _told_in(query, specialty))])
    _add_flags(signs, text.flags + asked.red_flags + asked.emergencies)
    evidence.outside = [
        Finding(field=name, value="yes", quote=sentence)
        for name, pattern in specialty.outside.items()
        for sentence in [s for s in sentences if any(said.holds for said in sightings(pattern, s, specialty))][:1]
    ]
    evidence.red_flags, evidence.emergency_signs = signs.red_flags, signs.emergencies
    alone = sum(query.yes_no and query.evidence != "history" for query in queries) == 1
    for query, only in [*((subject, False) for subject in subjects), *((query, alone) for query in queries)]:
        evidence.stances[query.id] = _stances(query, sentences, specialty, only)
        if query.evidence != "history":
            evidence.stances[query.id] += stances(query, evidence.prior_sentences, specialty, "prior")
    for query in queries:
        _lend_to_subject(query, evidence.stances)
    _count_once(subjects, specialty, evidence.stances)

    claimed = {stance.quote for group in evidence.stances.values() for stance in group if stance.origin == "claim"}
    evidence.claims = [s for s in sentences if s in claimed or s in readings or claims.speaks_of_image(s, specialty)]
    facts = {finding.quote for finding in evidence.form}
    evidence.unread = [s for s in sentences if s not in claimed and (s not in facts or s in evidence.claims)]
    return evidence


def probe_text(evidence: TextEvidence) -> str:
    """What a history probe may read. A claim weighs nothing, so it is left out."""
    return "\n".join(sentence.text for sentence in split(evidence.history) if sentence.text not in evidence.claims)


def _form(specialty: Specialty, sentences: list[str], readings: set[str]) -> list[Finding]:
    """An illness that someone reads from the image, such as heart failure, is a claim and no fact about the patient."""
    told = [s for s in sentences if s not in readings or not claims.ATTRIBUTION.search(s)]
    return [
        finding
        for name, field in specialty.history_form.items()
        for finding in forms.fill_field(specialty, name, told if field.kind == "category" else sentences)
    ]


def _stances(query: Query, sentences: list[str], specialty: Specialty, alone: bool) -> list[Stance]:
    """Text that answers an image question is a claim. For site and size, only a reader of the image makes claims."""
    if query.intent == "history" and not query.template and (stated := form_stances(query, sentences, specialty)):
        return stated
    found = stances(query, sentences, specialty, "claim" if query.evidence == "image" else "fact", alone)
    for stance in found if query.evidence == "both" else ():
        if any(word in stance.quote.casefold() for word in _CONSULTED) and "as shown" not in stance.quote:
            stance.origin = "claim"
    return found


def _lend_to_subject(query: Query, found: dict[str, list[Stance]]) -> None:
    """A note that answers the user's own wording, as in "the resident said no", speaks to its subject too."""
    if len(query.subjects) != 1 or query.subjects[0] not in found or not query.plain:
        return
    shared = found[query.subjects[0]]
    known = {stance.quote for stance in shared}
    for stance in found[query.id]:
        affirms, denies = (
            [label for option in options for label in query.meaning.get(option, [])]
            for options in (stance.affirms, stance.denies)
        )
        answers_it = stance.origin != "claim" or not query.yes_no or claims.bare_verdict(stance.quote)
        if answers_it and stance.quote not in known and (affirms or denies):
            shared.append(stance.model_copy(update={"affirms": affirms, "denies": denies}))


def _add_flags(signs: Signs, more: list[Finding]) -> None:
    """A sign in an earlier report or in a question is a red flag. It is not today's emergency."""
    for sign in more:
        same = [known for known in signs.emergencies + signs.red_flags if known.field == sign.field]
        if not any(
            known in signs.emergencies or known.source == sign.source or known.quote == sign.quote for known in same
        ):
            signs.red_flags.append(sign)


def _told_in(query: Query, specialty: Specialty) -> str:
    """What a question takes as given about the patient, as in "Is this bleeding mole cancer?"."""
    if query.intent not in ("finding", "diagnosis", "management"):
        return ""
    given = _GIVEN.search(query.text)
    # In "Is it benign if it has doubled?" the condition is how things stand.
    told = re.sub(r"\b(?:if|when|unless|supposing)\b", "", given[0], flags=re.I) if given else ""
    for mention in reversed(mentions_in(told.lower(), specialty, None)):  # the finding is asked, and not told
        told = told[: mention.start] + told[mention.end :]
    return " ".join(told.split())


def _count_once(subjects: Sequence[Query], specialty: Specialty, found: dict[str, list[Stance]]) -> None:
    """ "There is an effusion" is a statement about the effusion. It is not a second one that something is abnormal."""
    for whole in subjects:
        parts = [
            s for s in subjects if (t := specialty.questions[s.template or ""]).finding and t.part_of == whole.template
        ]
        narrower = {stance.quote for part in parts for stance in found[part.id] if stance.affirms == ["yes"]}
        found[whole.id] = [stance for stance in found[whole.id] if stance.quote not in narrower]
