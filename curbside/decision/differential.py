"""What else it could be: as the answer to an open question, and as the impression lists it."""

from curbside.cases.results import Candidate
from curbside.decision.assessment import Assessment
from curbside.decision.phrases import with_details

_MOST = 3


def leading_names(case: Assessment) -> list[str]:
    """The likeliest first. Among diagnoses, one that must not be missed is always named."""
    if diagnosis := case.diagnosis:
        chances = diagnosis.verdict.probabilities
        ranked = sorted(chances, key=lambda name: -chances[name])
        gravest = [name for name in ranked if name in diagnosis.template.worrying][:1]
        return list(dict.fromkeys(ranked[:_MOST] + gravest))
    if not case.raised:
        return []
    return [finding.title for place, finding in enumerate(case.named or case.graded) if finding.raised or place < _MOST]


def by_both(case: Assessment) -> str:
    """The reasoner's, and a validated reader's beside it where that has something to say."""
    written = f"by the reasoner: {'; '.join(line.name for line in case.suggested)}"
    if case.diagnosis:
        validated = case.diagnosis.verdict.validated and not case.having("out_of_scope")
    else:
        validated = any(finding.raised and finding.verdict.validated for finding in case.named)
    return f"{written}. By the validated reader: {in_words(leading_names(case), case)}" if validated else written


def in_words(names: list[str], case: Assessment) -> str:
    """Findings with their grades, or diagnoses, each with its chance where a validated reader gave it."""
    by_title, said = {finding.title: finding for finding in case.graded}, []
    for name in names:
        if finding := by_title.get(name):
            said.append(with_details(f"{name}: {finding.grade}", finding.verdict.percent(finding.chance)))
        elif diagnosis := case.diagnosis:
            said.append(with_details(name, diagnosis.verdict.percent(diagnosis.verdict.probabilities[name])))
    return "; ".join(said)


def candidates(case: Assessment) -> list[Candidate]:
    """The reasoner's, and then the diagnosis agent's hypotheses from the image, each at the findings' chance."""
    diagnosis, left_out = case.diagnosis, _left_out(case)
    stated = {each.name: each.probability for each in case.ledger.hypotheses if each.source == "image"}
    chances = stated | {finding.title: finding.chance for finding in case.graded}
    chances |= diagnosis.verdict.probabilities if diagnosis else {}
    names = stated | diagnosis.verdict.probabilities if diagnosis and diagnosis.verdict.validated else stated
    read = [Candidate(name=name, probability=chances[name]) for name in names if name not in left_out]
    written = [Candidate(name=line.name, why=line.why, written=True) for line in case.suggested]
    return written + sorted(read, key=lambda candidate: -(candidate.probability or 0))


def _left_out(case: Assessment) -> set[str]:
    diagnosis = case.diagnosis
    names = {f.title for f in case.graded if f.grade == "not seen" or (case.suggested and not f.raised)}
    names |= {finding.title for finding in case.findings.values() if finding.verdict.read.written}
    if diagnosis and diagnosis.verdict.read.written and case.suggested:
        names |= set(diagnosis.template.options)
    # A reader would call any rash the nearest lesion that it knows, and a dark or blurred cancer looks benign to it.
    # One with no record has no chance to show.
    validated = diagnosis and diagnosis.verdict.validated
    if case.having("out_of_scope", "fault") or (case.having("sign", "unread", "reported") and not validated):
        names |= {name for template in case.specialty.questions.values() for name in template.reassuring}
    return names
