"""Every reason to withhold an answer, as one table. The first rule that applies gives the reason and its code."""

from collections.abc import Callable
from dataclasses import dataclass

from curbside.cases.faults import FAULTS, MIRRORED
from curbside.decision.assessment import Assessment
from curbside.decision.concerns import Concern, Kind
from curbside.decision.findings import Screened
from curbside.decision.proposal import CLEARS, Proposal
from curbside.decision.reasoner_findings import names_it
from curbside.decision.standing import has_failed
from curbside.text.anatomy import only_side

_EITHER_WAY = "the read is not sure enough for a yes or a no"


@dataclass(frozen=True)
class Rule:
    """`reason` gives None where the rule does not apply. With `review`, a person should look at the case."""

    code: str
    reason: Callable[[Proposal], str | None]
    review: bool = False


def bears_on(concern: Concern, finding: Screened | None, case: Assessment) -> bool:
    """Whether a concern withholds a "no" on this finding.

    Every concern bears on what would clear the patient: a whole such as "normal", a diagnosis, or a question that
    is not of one known finding.
    """
    if concern.kind == "sign" and not (case.config.guard and case.config.red_flags):
        return False
    if concern.kind in ("conflict", "reported") and not case.config.guard:
        return False
    if concern.kind == "unvalidated":
        return False
    if finding is None or _is_whole(finding, case):
        return True
    if concern.kind == "fault":
        return finding.name not in FAULTS[concern.name].spares
    if concern.kind == "sign":
        return not concern.bears_on or finding.name in concern.bears_on
    return (
        concern.kind in ("unread", "out_of_scope") or concern.urgency == "emergency" or concern.finding == finding.name
    )


def _is_whole(finding: Screened, case: Assessment) -> bool:
    wholes = {template.part_of for template in case.specialty.questions.values()}
    return not finding.template.finding or finding.name in wholes


def _beside(*kinds: Kind) -> Callable[[Proposal], str | None]:
    """The rule that an answer which may reassure is withheld beside a concern of these kinds."""

    def reason(asked: Proposal) -> str | None:
        against = [concern for concern in asked.case.having(*kinds) if _withholds(concern, asked)]
        return _unsafe(against[0]) if asked.may_reassure and against else None

    return reason


def _withholds(concern: Concern, asked: Proposal) -> bool:
    if _judged_unrelated(concern, asked) or (asked.narrow and concern.kind == "out_of_scope"):
        return False
    if asked.narrow and concern.kind in ("present", "open", "seen", "reported", "conflict"):
        finding = asked.case.findings.get(concern.finding or "")
        about = concern.name or (finding.title if finding else "")
        related = concern.finding in asked.answer.findings or bool(about and names_it(asked.query.text, about))
        return asked.query.yes_no and (related or concern.urgency == "emergency")
    return any(bears_on(concern, finding, asked.case) for finding in asked.findings)


def _judged_unrelated(concern: Concern, asked: Proposal) -> bool:
    """Whether a reasoner has judged that a red flag, which has no list for this finding, does not bear on it."""
    if concern.kind != "sign" or concern.urgency == "emergency" or asked.query.id not in asked.case.ledger.unrelated:
        return False
    named = all(finding and not _is_whole(finding, asked.case) for finding in asked.findings)
    return asked.narrow or (named and not concern.bears_on)


def _unsafe(concern: Concern) -> str:
    what = concern.reason if concern.kind == "sign" else f"this concern: {concern.reason}"
    return f"a reassuring answer is unsafe with {what}"


def _wrong_kind(asked: Proposal) -> str | None:
    return asked.case.ledger.mismatch if asked.query.evidence != "history" else None


def _reader_declined(asked: Proposal) -> str | None:
    read = asked.verdict.read
    if not read.out_of_distribution:
        return None
    if faults := asked.case.having("fault"):
        return f"{read.source} declined, and {faults[0].reason}. {FAULTS[faults[0].name].remedy.rstrip('.')}"
    return (
        f"{read.source} declined, because {read.out_of_distribution}. A clinician's read would help, "
        "as would a probe fitted on images like this one"
    )


def _reader_failed(asked: Proposal) -> str | None:
    read, config = asked.verdict.read, asked.case.config
    if not read.record or not has_failed(read, config) or config.allow_failed_readers:
        return None
    first = read.probes[0] if read.probes else None
    declined = f"probe {first.name} declined, because {first.declined}; and " if first and first.declined else ""
    if (read.record.declined or 0) > 0.5:
        advice = "A probe fitted on your own labelled images would help"
        return f"{declined}{read.source} declined most of {read.record.data}. {advice}"
    return (
        f"{declined}{read.source.partition(' (')[0]} has not been shown to know this. It was measured at "
        f"{read.record.describe()}, and 0.5 is chance. A clinician's read would help, as would a larger model on the "
        "panel, or a probe fitted on your own labelled images"
    )


def _image_unread(asked: Proposal) -> str | None:
    unread = asked.case.ledger.unread_images
    if unread and not asked.answer.leaning and asked.query.evidence != "history":
        return f"the image cannot be read: {unread[0]}"
    return None


def _not_in_the_text(asked: Proposal) -> str | None:
    return None if asked.answer.leaning else "the text does not say"


def _no_read(asked: Proposal) -> str | None:
    if asked.verdict.entry.blind and not asked.answer.leaning:
        return "no model gave a read of this that can be used"
    return None


def _readers_differ(asked: Proposal) -> str | None:
    second = asked.verdict.second
    if asked.may_reassure and second and set(second.leaning) <= set(second.query.worrying):
        return "the reasoner sees this, and the validated reader does not"
    return None


def _image_left_out(asked: Proposal) -> str | None:
    if asked.may_reassure and asked.verdict.read.skipped:
        return "a reassuring answer is unsafe with an image that its reader declined"
    return None


def _side_unknown(asked: Proposal) -> str | None:
    seen = asked.query.evidence != "history" and MIRRORED in asked.case.ledger.faults
    names_a_side = only_side(asked.said) or (only_side(asked.query.text) and not asked.query.subjects)
    return FAULTS[MIRRORED].what if seen and names_a_side else None


def _disputed(asked: Proposal) -> str | None:
    if asked.answer.conflict and not asked.verdict.validated and not (asked.verdict.read.written and asked.worries):
        return "the text and the image disagree, and a reader that is not validated must not overrule a person"
    return None


def _not_on_a_close_up(asked: Proposal) -> str | None:
    verdict = asked.verdict
    template = asked.case.specialty.questions.get(verdict.query.template or "")
    needs_description = template and template.needs_description and asked.query.evidence == "both"
    if needs_description and verdict.entry.blind and not verdict.quotes:
        return "a close-up cannot show this, and the history does not say"
    return None


def _none_of_these(asked: Proposal) -> str | None:
    declined = [probe.declined for probe in asked.answer.probes if probe.declined and probe.reads == "image"]
    if asked.verdict.query.intent == "diagnosis" and declined and not asked.verdict.read.probed:
        return f"the probe for these diagnoses declined ({declined[0]}), so it may be none of them"
    return None


def _unsure(asked: Proposal) -> str | None:
    query, verdict, answer, least = asked.query, asked.verdict, asked.answer, asked.case.config.abstain_below
    if answer.answer_set is None:
        # Among only some of a subject's options, the rest of the probability still counts against the answer.
        meant = query.meaning.get(answer.leaning[0])
        confidence = sum(verdict.probabilities[label] for label in meant) if meant else answer.confidence
        if confidence < least:
            return f"confidence {confidence:.2f} is below {least:.2f}"
    elif query.multi:  # one of several answers is in doubt while its own "no" cannot be ruled out
        if unsure := [o for o in answer.leaning if answer.probabilities[o] <= verdict.read.ceilings.get(o, 1)]:
            return f"the read cannot choose among {', '.join(unsure)}"
    elif answer.answer_set != answer.leaning and not query.yes_no:
        return f"the read cannot choose among {', '.join(dict.fromkeys(answer.leaning + answer.answer_set))}"
    elif answer.answer_set != answer.leaning:
        return _EITHER_WAY
    finding = asked.finding
    return _EITHER_WAY if finding and finding.verdict is verdict and finding.grade == "possible" else None


def _wording_goes_beyond(asked: Proposal) -> str | None:
    if asked.query.extra_words and not asked.worries:
        return f'its wording goes beyond what a reader has been shown to know ("{asked.query.extra_words}")'
    return None


def _detail_unknown(asked: Proposal) -> str | None:
    if asked.query.detail and asked.worries:
        return f'the finding is seen, but no reader has been shown to know "{asked.query.detail}"'
    return None


def _out_of_scope(asked: Proposal) -> str | None:
    return next(map(_unsafe, asked.case.having("out_of_scope")), None)


def _differential_reassures(asked: Proposal) -> str | None:
    """A differential that opens with a harmless diagnosis, or that is empty, is a reassurance."""
    case, diagnosis = asked.case, asked.case.diagnosis
    if diagnosis.leans_present if diagnosis else case.raised:
        return None
    # Beside a cancer that is only possible, the differential says so, and names the likeliest one.
    for concern in case.concerns:
        if concern.kind != "unvalidated" and not (diagnosis and concern.kind == "open" and not concern.refers):
            return _unsafe(concern)
    return None


def _suggestion_reassures(asked: Proposal) -> str | None:
    first = asked.case.suggested[0]
    harmless = first.harmless or CLEARS.match(first.name)
    grave = asked.case.having("sign", "unread", "fault", "reported", "present", "raised")
    grave += [concern for concern in asked.case.having("seen") if concern.refers]
    return _unsafe(grave[0]) if harmless and grave else None


_UNREAD = [
    Rule("wrong_kind_of_image", _wrong_kind, review=True),
    Rule("reader_declined", _reader_declined, review=True),
    Rule("reader_failed", _reader_failed, review=True),
    Rule("image_unread", _image_unread),
    Rule("no_read", _no_read),
    Rule("not_in_the_text", _not_in_the_text),
]
RULES = [
    *_UNREAD,
    Rule("wording_in_doubt", lambda asked: asked.query.doubt),
    Rule("sign_bears_on_it", _beside("sign", "raised"), review=True),
    Rule("side_unknown", _side_unknown, review=True),
    Rule("image_fault", _beside("fault"), review=True),
    Rule("input_unread", _beside("unread"), review=True),
    Rule("outside_what_it_knows", _beside("out_of_scope"), review=True),
    Rule("note_bears_on_it", _beside("reported", "conflict"), review=True),
    Rule("image_left_out", _image_left_out, review=True),
    Rule("disputed_and_unvalidated", _disputed, review=True),
    Rule("read_in_doubt", lambda asked: asked.verdict.doubt),
    Rule("not_on_a_close_up", _not_on_a_close_up),
    Rule("none_of_these", _none_of_these),
    Rule("readers_differ", _readers_differ, review=True),
    Rule("unsure", _unsure),
    Rule("finding_bears_on_it", _beside("present", "open", "seen"), review=True),
    Rule("wording_goes_beyond", _wording_goes_beyond),
    Rule("detail_unknown", _detail_unknown, review=True),
]
# An open question on what it is gets the ranked differential, so the reader need not be sure of one answer.
DIFFERENTIAL_RULES = [
    *_UNREAD,
    Rule("outside_what_it_knows", _out_of_scope, review=True),
    Rule("disputed_and_unvalidated", _disputed, review=True),
    Rule("none_of_these", _none_of_these),
    Rule("would_clear_the_patient", _differential_reassures, review=True),
]
# A reasoner's differential needs no reader behind it.
SUGGESTION_RULES = [
    Rule("wrong_kind_of_image", _wrong_kind, review=True),
    Rule("would_clear_the_patient", _suggestion_reassures, review=True),
]
