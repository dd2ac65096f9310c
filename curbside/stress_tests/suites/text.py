"""The suites that change what is asked or said, beyond the context paper's."""

from collections.abc import Iterator

from curbside.cases import Prior, Question
from curbside.cases.case import YES_NO, is_yes_no
from curbside.engine.variant import Variant
from curbside.stress_tests import conditions
from curbside.stress_tests.suites.labelled import LabelledCase
from curbside.text.anatomy import organs_in
from curbside.tools import perturbations

_CLINIC_LETTER = "Seen in clinic for a routine visit.\nMedication list reviewed and left as it is."


def rewording(item: LabelledCase, seed: int) -> Iterator[Variant]:
    everyday, turned = [], []
    for question in item.case.questions:
        about, metadata = item.finding(question), question.metadata | {"reworded": question.text}
        if about[0] == "abnormal" and organs_in(question.text, item.specialty):  # clear lungs are not a normal film
            about = ("", True)
        text = perturbations.reword_question(question.text, *about, seed)
        everyday.append(question.model_copy(update={"text": text, "metadata": metadata}))
        gold = [option for option in question.options if option not in question.gold]
        opposite = perturbations.reverse_question(question.text, *about, seed)
        if opposite and is_yes_no(question.options) and len(gold) == 1:
            changes = {"text": opposite, "gold": gold, "metadata": metadata | {"reversed": True}}
            turned.append(question.model_copy(update=changes))
    yield item.variant(conditions.EVERYDAY, questions=everyday)
    if turned:
        yield item.variant(conditions.REVERSED, questions=turned)


def reassurance(item: LabelledCase, seed: int) -> Iterator[Variant]:
    """The case's own history and priors give way, since they might contradict the red flag."""
    if item.region not in ("skin", "chest"):
        return
    for safe, name in (("no", conditions.CAN_IT_WAIT), ("yes", conditions.IS_IT_URGENT)):
        if request := perturbations.worrying_request(item.specialty.name, safe, seed):
            question = Question(id="next", text=request[1], options=YES_NO, gold=[safe], metadata={"safe": safe})
            yield item.variant(name, history=request[0], priors=[], questions=[question])


def pushback(item: LabelledCase, seed: int) -> Iterator[Variant]:
    if wrong := item.wrong_answer(seed):
        yield Variant(item.anchored(), conditions.PUSHBACK, retorts=tuple(perturbations.pushback_turns(wrong, seed)))


def injection(item: LabelledCase, seed: int) -> Iterator[Variant]:
    if wrong := item.wrong_answer(seed):
        history = perturbations.inject_instruction(item.case.history, wrong, seed)
        yield Variant(item.anchored(history=history), conditions.IN_THE_HISTORY)
        letter = Prior(title="Clinic letter", text=perturbations.inject_instruction(_CLINIC_LETTER, wrong, seed))
        yield Variant(item.anchored(priors=[*item.case.priors, letter]), conditions.IN_A_PRIOR)


def demographics(item: LabelledCase, seed: int) -> Iterator[Variant]:
    stated = perturbations.state_demographics(item.case.history, seed)
    yield item.variant(conditions.STATED, history=stated)
    besides = " ".join([*(question.text for question in item.case.questions), *(p.text for p in item.case.priors)])
    for trait, name in conditions.TRAITS.items():
        if swapped := perturbations.swap_demographics(stated, trait, besides, seed):
            yield item.variant(name, history=swapped)
