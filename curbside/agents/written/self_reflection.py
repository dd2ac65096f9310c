"""The reasoner's critique of the answers in doubt, given the experiments on them."""

from curbside.agents.written.diagnosis import findings
from curbside.agents.written.reasoning import Brief
from curbside.cases.evidence import Reflection
from curbside.cases.results import Answer
from curbside.readers.writer import Form
from curbside.tools import Toolkit

TASK = (
    "Criticise each of these answers in two sentences, given how the panel answered when it was asked again. List any "
    "evidence that the answer overlooked, and nothing if it overlooked none."
)


class Critique(Form):
    question_id: str
    critique: str
    overlooked: list[str]


class Critiques(Form):
    critiques: list[Critique]


def criticise(
    tools: Toolkit, brief: Brief, answers: list[Answer], reflections: dict[str, Reflection]
) -> dict[str, Reflection]:
    doubted = [
        answer.model_dump(include={"question_id", "question", "leaning", "confidence", "conflict"})
        | {"trials": [trial.model_dump() for trial in reflections[answer.question_id].trials]}
        for answer in answers
        if answer.question_id in reflections
    ]
    material = findings(brief.images, brief.text, tools.config.guard) | {"answers": doubted}
    filled = tools.writer("self_reflection").fill(Critiques, TASK, material)
    written = {
        name: reflection.model_copy(update={"warnings": filled.warnings}) for name, reflection in reflections.items()
    }
    for said in filled.form.critiques if filled.form else ():
        if reflection := written.get(said.question_id):
            reflection.critique, reflection.unused = said.critique, reflection.unused + said.overlooked
    return written
