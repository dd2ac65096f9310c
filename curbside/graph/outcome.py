"""The result, gathered from the finished state."""

from curbside.cases.results import Answer, Result
from curbside.graph.state import View


def assemble(view: View, trace_id: str, warnings: list[str]) -> Result:
    return Result(
        case_id=view.referral.case_id,
        trace_id=trace_id,
        warnings=list(dict.fromkeys(_warnings(view) + warnings)),
        priors=view.text.priors,
        answers=[_with_reflection(answer, view) for answer in view.answers],
        specialty=view.study.specialty,
        region=view.study.region,
        images=view.study.images,
        image_form=view.images.form,
        history_form=view.text.form,
        claims=view.text.claims,
        red_flags=view.text.red_flags,
        pasted_reports=view.text.pasted_reports,
        hypotheses=view.differential.hypotheses,
        image_description=view.images.description,
    )


def _with_reflection(answer: Answer, view: View) -> Answer:
    if reflection := view.reflections.get(answer.question_id):
        return answer.model_copy(
            update={
                "reflected": True,
                "trials": reflection.trials,
                "critique": reflection.critique,
                "reanalysed": reflection.found_something,
            }
        )
    return answer


def _warnings(view: View) -> list[str]:
    warnings = [] if view.study.images else ["Text only: no image was read, so every answer comes from the text."]
    for number, image in enumerate(view.study.images, 1):
        warnings += [f"Image {number}: {note}." for note in image.notes]
        warnings += [f"Image {number} was not read: {image.unusable}."] if image.unusable else []
    warnings += [f"Check the case: {view.study.mismatch}."] if view.study.mismatch else []
    warnings += [warning for read in view.images.reads.values() for warning in read.warnings]
    warnings += [warning for evidence in view.integrated.values() for warning in evidence.warnings]
    warnings += [warning for reflection in view.reflections.values() for warning in reflection.warnings]
    return warnings + view.images.warnings + view.differential.warnings + view.text.warnings + view.search_warnings
