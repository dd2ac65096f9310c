"""The result, gathered from the finished state."""

from curbside.cases.faults import image_notes
from curbside.cases.results import Answer, Result
from curbside.decision.translation import options_for
from curbside.graph.state import State


def assemble(state: State, trace_id: str, warnings: list[str]) -> Result:
    assert state.decision
    warnings = list(dict.fromkeys(_warnings(state) + warnings))
    # Every agent meets the same fault, and one telling of it is enough.
    errors = {state.errors[warning]: warning for warning in reversed(warnings) if warning in state.errors}
    return Result(
        impression=state.decision.impression,
        draft=state.decision.draft,
        case_id=state.referral.case_id,
        trace_id=trace_id,
        warnings=[warning for warning in warnings if warning not in state.errors or warning in errors.values()],
        errors=list(errors.values()),
        history=state.notes.history,
        follows=state.referral.follows,
        default_questions=not state.referral.questions,
        priors=[prior.model_copy(update={"text": state.notes.priors[prior.index].text}) for prior in state.text.priors],
        answers=[_with_reflection(answer, state) for answer in state.decision.answers],
        discrepancies=state.decision.discrepancies,
        statements=state.decision.statements,
        omissions=state.decision.omissions,
        changes=state.decision.changes,
        look_alikes=state.look_alikes,
        prior_images=state.study.earlier,
        specialty=state.study.specialty,
        region=state.study.region,
        images=state.study.images,
        image_form=state.images.form,
        history_form=state.text.form,
        claims=state.text.claims,
        red_flags=state.text.red_flags,
        emergency_signs=state.text.emergency_signs,
        pasted_reports=state.text.pasted_reports,
        hypotheses=state.differential.hypotheses,
        image_description=state.images.description,
    )


def _with_reflection(answer: Answer, state: State) -> Answer:
    assert state.decision
    source = state.decision.sources[answer.question_id]
    reflection = state.reflections.get(source)
    if not reflection:
        return answer
    query, trials = next(query for query in state.study.queries if query.id == answer.question_id), reflection.trials
    if source != query.id:
        trials = [trial.model_copy(update={"leaning": options_for(query, trial.leaning)}) for trial in trials]
    found = {"trials": trials, "critique": reflection.critique, "reanalysed": reflection.found_something}
    return answer.model_copy(update=found | {"reflected": True})


def _warnings(state: State) -> list[str]:
    warnings = [] if state.study.images else ["Text only: no image was read, so every answer comes from the text."]
    warnings += image_notes(state.study.images) + image_notes(state.study.earlier, "Earlier image")
    for number, image in enumerate(state.study.images, 1):
        warnings += [f"Image {number}: {note}." for note in image.notes]
        warnings += [f"Image {number} was not read: {image.unusable}."] if image.unusable else []
    for window in dict.fromkeys(image.window for image in state.study.images if image.window):
        warnings.append(f"Read in the {window}, which may hide what lies outside it. --window chooses another.")
    warnings += [f"An earlier image: {warning}" for read in state.images.earlier.values() for warning in read.warnings]
    warnings += [f"An earlier image was not read: {image.unusable}." for image in state.study.earlier if image.unusable]
    warnings += [f"Check the case: {state.study.mismatch}."] if state.study.mismatch else []
    warnings += [warning for read in state.images.reads.values() for warning in read.warnings]
    warnings += [warning for evidence in state.ledger.entries.values() for warning in evidence.warnings]
    warnings += state.ledger.warnings + state.decision.warnings if state.decision else []
    warnings += [warning for reflection in state.reflections.values() for warning in reflection.warnings]
    return warnings + state.images.warnings + state.differential.warnings + state.text.warnings + state.warnings
