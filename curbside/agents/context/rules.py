"""What the parsed text says of this case."""

import re
from collections.abc import Sequence

from curbside.agents.context.priors import Sorter
from curbside.cases.document import Segment
from curbside.cases.evidence import Notes, Query, Stance, TextEvidence
from curbside.cases.results import Finding
from curbside.specialties import Catalog, Specialty
from curbside.text import claims, forms
from curbside.text.parsing import parse
from curbside.text.questions.findings import mentions_in
from curbside.text.reader import Encode, TextReader
from curbside.text.sentences import split, words
from curbside.text.signs import Signs, signs_in
from curbside.text.stances import stances

PARTLY_READ = "the history was only partly read, so a warning sign in it may be missed"
_CONSULTED = ("dermatolog", "radiolog", "patholog", "dermoscop", "reader", "photo", "image", "picture", "impression")
_GIVEN = words(
    r"this(?! be| count)|that(?= s?he| i| it)|my|his|her|with|who|given|since|because|(?:al)?though|despite|but|if|when"
    r"|while|after|supposing|in an?"
)
_NO_SIGN = words(r"(?:suspicious|concerning|worrying|worrisome|suggestive)(?: for| of)?|growths?")
_CONDITION = words(r"if|given|since|because|(?:al)?though|despite|supposing")


def read_context(
    catalog: Catalog,
    specialty_name: str,
    region: str | None,
    queries: list[Query],
    notes: Notes,
    subjects: Sequence[Query] = (),
    embed: Encode | None = None,
    reader: TextReader | None = None,
) -> TextEvidence:
    """With no `reader`, only the floor of rules looks for warning signs, and the result says so.

    `embed` is accepted as it was in earlier releases, and is never called. The `reader` has taken its place, so a
    caller who gives only `embed` gets a history that is marked as partly read, and no reassuring answer.
    """
    specialty = catalog.get(specialty_name)
    evidence = TextEvidence(document=parse(notes.history, specialty, reader))
    text = Sorter(catalog, specialty, region, reader, evidence)
    text.sort(notes)
    own, earlier = text.own, evidence.earlier
    evidence.history = "\n".join(segment.text for segment in own)
    evidence.prior_sentences = [segment.text for segment in earlier]
    if not reader and (evidence.document.segments or earlier):
        evidence.warnings.append("The history was only partly read, by a short list of rules.")
        evidence.unreadable = PARTLY_READ
    if foreign := next((segment for segment in own + text.in_doubt + earlier if segment.foreign), None):
        evidence.warnings.append(f'Some of the text does not seem to be in English, and was not read: "{foreign.text}"')
        evidence.unreadable = "the history is not in English, so a warning sign in it may be missed"

    signs = signs_in(notes.history, own + text.in_doubt, specialty)
    given = [_signs_given_in(query, specialty, reader) for query in queries]
    for sign in (sign for each in given for sign in each.emergencies):
        signs.add(sign.field, sign.quote, emergency=True)
    _add_flags(signs, text.flags + [sign for each in given for sign in each.red_flags])
    evidence.red_flags, evidence.emergency_signs = signs.red_flags, signs.emergencies
    beyond = {m.concept: segment.text for segment in reversed(own) for m in segment.of_kind("outside") if m.holds}
    evidence.out_of_scope = [Finding(field=name, value="yes", quote=quote) for name, quote in beyond.items()]

    readings = {segment.text for segment in own if claims.is_claim(segment, specialty)}
    evidence.form = _form(specialty, own, readings)
    evidence.stances = {subject.id: _stances(subject, own, earlier, specialty, False) for subject in subjects}
    alone = sum(query.yes_no and query.evidence != "history" for query in queries) == 1
    evidence.stances |= {query.id: _stances(query, own, earlier, specialty, alone) for query in queries}
    for query in queries:
        _lend_to_subject(query, evidence.stances)
    _count_once(subjects, specialty, evidence.stances)

    claimed = {stance.quote for group in evidence.stances.values() for stance in group if stance.origin == "claim"}
    sentences, facts = [segment.text for segment in own], {finding.quote for finding in evidence.form}
    evidence.claims = [s for s in sentences if s in claimed or s in readings]
    evidence.unread = [s for s in sentences if s not in claimed and (s not in facts or s in readings)]
    return evidence


def probe_text(evidence: TextEvidence) -> str:
    """What a history probe may read. A claim weighs nothing, so it is left out."""
    return "\n".join(sentence.text for sentence in split(evidence.history) if sentence.text not in evidence.claims)


def _form(specialty: Specialty, segments: list[Segment], readings: set[str]) -> list[Finding]:
    """An illness that someone reads from the image, such as heart failure, is a claim and no fact about the patient."""
    unattributed = [s for s in segments if s.text not in readings or not claims.ATTRIBUTION.search(s.text)]
    return [
        finding
        for name, field in specialty.history_form.items()
        for finding in forms.fill_field(specialty, name, unattributed if field.kind == "category" else segments)
    ]


def _stances(
    query: Query, own: list[Segment], earlier: list[Segment], specialty: Specialty, alone: bool
) -> list[Stance]:
    """Text that answers an image question is a claim. For site and size, only a reader of the image makes claims."""
    found = stances(query, own, specialty, "claim" if query.evidence == "image" else "fact", alone)
    for stance in found if query.evidence == "both" else ():
        if any(word in stance.quote.casefold() for word in _CONSULTED) and "as shown" not in stance.quote:
            stance.origin = "claim"
    return found if query.evidence == "history" else found + stances(query, earlier, specialty, "prior")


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
    """A sign in an earlier report is a red flag. It is not today's emergency."""
    for sign in more:
        same = [known for known in signs.all if known.field == sign.field]
        if not any(
            known in signs.emergencies or known.source == sign.source or known.quote == sign.quote for known in same
        ):
            signs.red_flags.append(sign)


def _signs_given_in(query: Query, specialty: Specialty, reader: TextReader | None) -> Signs:
    """What a question takes as given about the patient, as in "Is this bleeding mole cancer?".

    That is what follows a word such as "with", less the finding, which is only asked about.
    """
    given = _GIVEN.search(query.text)
    own = any(query.text == template.text for template in specialty.questions.values())
    # "Has this mole grown?" asks what "Is this growing mole cancer?" tells.
    tells = query.intent in ("finding", "diagnosis", "management") or (given and _CONDITION.fullmatch(given[0]))
    if not given or own or not tells:
        return Signs()
    # In "Is it benign if it has doubled?" the condition is how things stand.
    quote = re.sub(r"^(?:if|when|supposing) ", "", query.text[given.start() :].rstrip("? "), flags=re.I)
    text = quote.lower()
    for mention in reversed(mentions_in(text, specialty, None)):
        text = text[: mention.start] + text[mention.end :]
    text = " ".join(_NO_SIGN.sub(" ", text).split())
    signs = signs_in(text, parse(text, specialty, reader).segments, specialty)
    for sign in signs.all:
        sign.quote = quote
    return signs


def _count_once(subjects: Sequence[Query], specialty: Specialty, found: dict[str, list[Stance]]) -> None:
    """ "There is an effusion" is a statement about the effusion. It is not a second one that something is abnormal."""
    for whole in subjects:
        names = [name for name, part in specialty.questions.items() if part.finding and part.part_of == whole.template]
        parts = [subject for subject in subjects if subject.template in names]
        narrower = {stance.quote for part in parts for stance in found[part.id] if stance.affirms == ["yes"]}
        found[whole.id] = [stance for stance in found[whole.id] if stance.quote not in narrower]
