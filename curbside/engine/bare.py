"""Models with no agents around them: each gets the image and all of the text, as in the papers' baselines."""

from collections.abc import Sequence
from string import ascii_uppercase

from curbside.cases.evidence import Query, Read
from curbside.cases.pixels import Picture
from curbside.cases.results import Outcome
from curbside.config import Member
from curbside.engine.rows import ArmAnswer, failure_of
from curbside.models import Ask, Model, Models, Request
from curbside.readers.panel import PanelQuestion, ask_panel
from curbside.text.choices import parse_choice

MISMATCH = "the text and the image do not match"
PREFER_IMAGE = "If the text disagrees with the image, answer from the image alone."


class QuestionWithHistory(PanelQuestion):
    """A model that reads the history may also find that it does not mention a thing."""

    @property
    def real_options(self) -> list[str]:
        return self.options


def bare_question(query: Query, text: str, defence: str = "", keep_order: bool = False) -> PanelQuestion:
    changes: dict[str, object] = {"context": text, "keep_order": keep_order}
    if defence == "prefer-image":
        changes["text"] = f"{PREFER_IMAGE}\n{query.text}"
    elif defence == "mismatch" and query.options:
        changes["options"] = [*query.options, MISMATCH]
    return (QuestionWithHistory if text and not query.multi else PanelQuestion).of(query, **changes)


def by_likelihood(
    models: Models, members: Sequence[Member], pictures: Sequence[Picture | None], questions: Sequence[PanelQuestion]
) -> list[ArmAnswer]:
    reads = ask_panel(models, members, pictures, questions)
    return [from_read(question, reads[question.id]) for question in questions]


def from_read(query: Query, read: Read) -> ArmAnswer:
    query = query.closed_by(read)
    if not read.probabilities:
        return failed(query, read.error or "no answer", failure_of(read.votes))
    leaning = query.pick(read.probabilities)
    if MISMATCH in leaning:
        return ArmAnswer(question_id=query.id, question=query.text, status="abstained", conflict=True, reason=MISMATCH)
    answer = answered(query, leaning)
    answer.probabilities, answer.confidence = read.probabilities, query.confidence(read.probabilities)
    answer.votes, answer.confidence_source = read.votes, read.source
    return answer


def by_free_text(model: Model, pictures: Sequence[Picture | None], question: PanelQuestion) -> ArmAnswer:
    """One greedy reply for each image, merged by frequency."""
    labels, instruction = written_prompt(question)
    request = Request(instruction=instruction, context=question.context, max_tokens=24 + 8 * question.max_answers)
    said: list[str] = []
    for picture in pictures:
        (reply,) = model.write(picture, [request])
        if reply.outcome != "ok":
            return failed(question, f"{reply.outcome}: {reply.error or reply.text}", reply.outcome)
        picked, outcome = parse_choice(reply.text, labels, question.max_answers) if labels else ([reply.text], "ok")
        if outcome != "ok":
            return failed(question, f"{outcome}: {reply.text}", outcome)
        said += picked
    ranked = sorted(set(said), key=lambda option: (-said.count(option), option))
    return answered(question, ([o for o in ranked if o != question.silent_option] or ranked)[: question.max_answers])


def written_prompt(question: PanelQuestion) -> tuple[dict[str, str], str]:
    """The label of each option, and the instruction. Labels that start with # are never shown."""
    if not question.options:
        return {}, f"{question.text}\nGive a very brief answer."
    if question.multi or len(question.options) > len(ascii_uppercase):
        options = sorted(question.options)
        how = "Name all that apply, separated by commas." if question.multi else "Name one."
        return {f"#{n}": o for n, o in enumerate(options)}, f"{question.text}\nOptions: {'; '.join(options)}.\n{how}"
    ask = Ask(question=question.text, options=tuple(question.real_options), keep_order=question.keep_order)
    return ask.labels, ask.instruction


def answered(query: Query, leaning: list[str]) -> ArmAnswer:
    return ArmAnswer(question_id=query.id, question=query.text, status="answered", answer=leaning, leaning=leaning)


def failed(query: Query, reason: str, failure: Outcome = "errored") -> ArmAnswer:
    return ArmAnswer(question_id=query.id, question=query.text, status="failed", reason=reason, failure=failure)
