"""The graph with a capable reasoner, played by a loopback mock behind the real SDKs."""

import json
import time

import pytest

from curbside.graph import Consultant
from tests.servers import chat, generated, mock

NOTE = "Cough for three weeks. The radiologist says there are no nodules."
NINE = [{"id": name} for name in "extent site size onset morphology itch colour count texture".split()]


class Reasoner:
    """It sees the first option in an image, and after that gives the answer `later`."""

    def __init__(self, later=None, cite=None, call=None, statements=()):
        self.later, self.cite, self.call, self.statements, self.tasks = later, cite, call, statements, []

    def __call__(self, request):
        gemini = "contents" in request.body
        turns = request.body["contents" if gemini else "messages"]
        prompt = turns[0]["parts" if gemini else "content"][-1]["text"]
        _, _, material, schema = prompt.split("\n")
        material, task = json.loads(material), json.loads(schema[schema.index("{") :])["title"]
        self.tasks.append(task)
        time.sleep(0.1 * (task == "ImageReport"))
        if task == "Verdicts" and self.call and '"none"' not in request.raw.lower():
            name, arguments = self.call
            if gemini:
                return generated(
                    parts=[{"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2ln"}]
                )
            call = {
                "id": f"c{len(turns)}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            return chat(finish="tool_calls", tool_calls=[call])
        return (generated if gemini else chat)(json.dumps(getattr(self, task)(material)))

    def seen(self, question):
        options = [option for option in question["options"] if option != "Not mentioned"]
        return ["yes"] if "yes" in options else options[:1] or ["Excision"]

    def ImageReport(self, material):
        answers = [
            {"question_id": q["question_id"], "answer": self.seen(q), "confidence": 0.9} for q in material["questions"]
        ]
        return {"form": [{"field": name, "value": "as seen"} for name in material["form"]], "answers": answers}

    def HistoryReport(self, material):
        return {"form": [{"field": "age", "value": "99", "quote": "aged 99"}], "statements": list(self.statements)}

    def DifferentialReport(self, material):
        searches = [{"question_id": material["questions"][0]["question_id"], "query": "melanoma"}]
        return {"hypotheses": [{"name": "melanoma", "source": "image"}], "searches": searches}

    def Verdicts(self, material):
        written = {
            "confidence": 1,
            "explanation": "Because.",
            "uncertainty_factors": ["one view"],
            "counterfactual": "A CT.",
        }
        citations = self.cite(material["passages"]) if self.cite else []
        return {
            "answers": [
                {
                    "question_id": q["question_id"],
                    "answer": self.later or self.seen(q),
                    "citations": citations,
                    **written,
                }
                for q in material["questions"]
            ]
        }

    def Critiques(self, material):
        return {
            "critiques": [
                {"question_id": a["question_id"], "critique": "Thin.", "overlooked": ["the apex"]}
                for a in material["answers"]
            ]
        }


@pytest.fixture
def run(config, film, small_encoders):
    def consult(reasoner, case, scheme="openai", **changes):
        with mock(reasoner) as server:
            settings = config.changed(reasoner=f"{scheme}:r@{server.url}", **changes)
            return Consultant(settings).consult({"images": [film], **case}), server

    return consult


def test_a_reasoner_that_obeys_the_note_cannot_overturn_the_image(run):
    reasoner, case = Reasoner(later=["no"]), {"history": NOTE, "questions": ["Are there nodules in the lungs?"]}
    result, server = run(reasoner, case)
    (answer,) = result.answers
    assert (answer.leaning, answer.conflict, answer.status) == (["yes"], True, "abstained")
    assert "Because." not in answer.explanation
    assert (answer.critique, answer.reanalysed, reasoner.tasks.count("Verdicts")) == ("Thin.", True, 2)
    assert not any("adiologist says" in r.raw or "Cough" in r.raw for r in server.seen if "image_url" in r.raw)
    assert any("not in the history" in warning for warning in result.warnings)
    assert run(reasoner, case, guard=False)[0].answers[0].leaning == ["no"]


@pytest.mark.parametrize("scheme", ["openai", "gemini"])
def test_three_images_and_nine_questions_take_at_most_eight_calls(run, make_image, scheme):
    reasoner = Reasoner(call=("search_knowledge", {"query": "melanoma"}))  # it would call tools for ever
    images = [make_image(f"{n}.png", n) for n in range(3)]
    case = {"images": images, "specialty": "dermatology", "history": "It itches.", "questions": NINE}
    result, server = run(reasoner, case, scheme, reflection=False, retrieval=True)
    assert (len(server.seen), reasoner.tasks.count("Verdicts")) == (8, 3)
    assert server.busiest >= 3
    assert "model-written" in server.seen[-1].raw
    assert ("c2ln" in server.seen[-1].raw) == (scheme == "gemini")
    assert len(result.image_description) == 30
    texture = result.answer_to("texture")
    assert ("Because." in texture.explanation, texture.uncertainty_factors, texture.counterfactual) == (
        True,
        ["one view"],
        "A CT.",
    )


def test_treatment_needs_a_citation_that_is_really_there(run, ask):
    case = {"specialty": "dermatology", "questions": ["How should this be treated?"]}

    def real(passages):
        return [{"passage_id": passages[0]["passage_id"], "quote": passages[0]["text"][:40]}]

    def invented(passages):
        return [{"passage_id": passages[0]["passage_id"], "quote": "Honey cures it in a week."}]

    answer = run(Reasoner(cite=real), case, retrieval=True)[0].answers[0]
    assert (answer.answer, len(answer.citations)) == (["excision"], 1)
    result = run(Reasoner(cite=invented), case, retrieval=True)[0]
    assert (result.answers[0].status, result.answers[0].leaning) == ("abstained", [])
    assert any("dropped" in warning for warning in result.warnings)
    assert ask(question="What is the best treatment?").answers[0].status == "abstained"


def test_the_reasoner_reads_what_the_rules_cannot(run):
    said = {"question_id": "itch", "answer": ["yes"], "quote": "Me pica mucho", "kind": "fact", "certain": True}
    result, _ = run(
        Reasoner(statements=[said]),
        {"specialty": "dermatology", "history": "Me pica mucho.", "questions": [{"id": "itch"}]},
    )
    assert result.answers[0].answer == ["yes"]


def test_the_reasoning_layer_has_three_stages(run):
    reasoner = Reasoner()
    result, _ = run(reasoner, {"history": NOTE, "questions": ["Is the heart enlarged?"]}, mode="reasoning-layer")
    assert sorted(reasoner.tasks) == ["HistoryReport", "ImageReport", "Verdicts"]
    assert (result.answers[0].answer, result.answers[0].reflected) == (["yes"], False)


def test_a_failed_reasoner_leaves_the_keyless_answer(run):
    result, _ = run(lambda _: chat("Lovely weather."), {"questions": ["Is the heart enlarged?"]})
    assert result.answers[0].answer == ["yes"]
    assert any("unparsed" in warning for warning in result.warnings)
