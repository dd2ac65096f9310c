"""The graph with a reasoner, played by a loopback mock behind the real SDKs."""

import json
import time

import pytest
from PIL import Image

import curbside
from curbside.graph import Consultant
from curbside.reports import wording
from curbside.tracing import TraceStore
from tests.servers import chat, generated, mock

NOTE = "Cough for three weeks. The radiologist says there are no nodules."
NODULES = "Are there nodules in the lungs?"
MASS = {"name": "brain mass", "where": "left frontal lobe", "probability": 0.9, "critical": True}
SKIN = {"specialty": "dermatology"}


class Reasoner:
    """It gives each form's fields as they were set, and answers each question by a word in its text."""

    def __init__(self, blind=None, history=None, synthesis=None, sees=None, says=None, call=None):
        self.forms = {"ImageReport": blind, "HistoryReport": history, "Consultation": synthesis}
        self.sees, self.says, self.call, self.calls = sees or {}, says or {}, call, []

    def __call__(self, request):
        gemini = "contents" in request.body
        turns = request.body["contents" if gemini else "messages"]
        _, _, material, schema = turns[0]["parts" if gemini else "content"][-1]["text"].split("\n")
        material, task = json.loads(material), json.loads(schema[schema.index("{") :])["title"]
        self.calls.append((task, material, request.raw))
        time.sleep(0.1)
        if task == "Consultation" and self.call and '"none"' not in request.raw.lower():
            function = {"name": self.call[0], "arguments": json.dumps(self.call[1])}
            return chat(finish="tool_calls", tool_calls=[{"id": "c", "type": "function", "function": function}])
        given = self.forms[task]
        if isinstance(given, str):
            return chat(given)
        empty = {
            "ImageReport": {"findings": [], "answers": self.answers(material, self.sees)},
            "HistoryReport": {"warning_signs": []},
            "Consultation": {"summary": "My view.", "urgency": material.get("least_urgency"), "next_step": "My plan."}
            | {"answers": self.answers(material, self.says or self.sees)},
        }[task]
        return (generated if gemini else chat)(
            json.dumps(empty | (given(material) if callable(given) else given or {}))
        )

    @staticmethod
    def answers(material, table):
        return [
            {"question_id": q["question_id"], "confidence": 0.88, "explanation": "Because."}
            | (said if isinstance(said, dict) else {"answer": [said]})
            for q in material["questions"]
            for word, said in table.items()
            if word in q["question"]
        ]

    @property
    def tasks(self):
        return [task for task, _, _ in self.calls]


@pytest.fixture
def run(film, small_encoders, home):
    def consult(reasoner, case, scheme="openai", follow_up=None, **changes):
        with mock(reasoner) as server:
            settings = {"reasoner": f"{scheme}:r@{server.url}", "retrieval": False, "probes": {"shipped": False}}
            consultant = Consultant(settings | {"profile": "cpu", "cache": False} | changes)
            result = consultant.consult({"images": [film], "region": "chest", **case})
            reasoner.busiest = server.busiest
            return consultant.follow_up(result, follow_up) if follow_up else result

    return consult


@pytest.mark.parametrize("scheme", ["openai", "gemini"])
def test_three_calls_in_two_rounds_and_no_panel(run, scheme, monkeypatch):
    monkeypatch.setattr("curbside.readers.panel.ask_panel", None)
    reasoner = Reasoner(sees={"nodules": "yes"})
    result = run(reasoner, {"history": "Cough for a week.", "questions": [NODULES, "Which view is this?"]}, scheme)
    assert (sorted(reasoner.tasks[:2]), reasoner.tasks[2:]) == (["HistoryReport", "ImageReport"], ["Consultation"])
    assert reasoner.busiest == 2
    answer = result.answers[0]
    assert (answer.answer, answer.confidence, answer.validated) == (["yes"], 0.88, False)
    assert (wording.certainty(answer), wording.reasons(answer)) == (
        "88% as the reasoner stated it, not validated",
        "The reasoner (not validated): Because.",
    )
    assert result.impression.summary.endswith("The reasoner (a model, not validated) writes: My view.")
    assert result.impression.next_step.endswith("citing no source) advises: My plan.")


def test_a_reasoner_that_obeys_the_note_cannot_overturn_the_image(run):
    reasoner, case = (
        Reasoner(sees={"nodules": "yes"}, says={"nodules": "no"}),
        {"history": NOTE, "questions": [NODULES]},
    )
    result = run(reasoner, case)
    (answer,) = result.answers
    assert (answer.answer, answer.conflict, answer.reasons) == (["yes"], True, "")
    assert sorted(reasoner.tasks) == ["Consultation", "HistoryReport", "ImageReport", "ImageReport"]
    assert "read of lung nodule or mass held on a zoom" in result.impression.summary
    assert not any("Cough" in raw for task, _, raw in reasoner.calls if task == "ImageReport")
    assert not any("adiologist says" in raw for task, _, raw in reasoner.calls if task != "HistoryReport")
    assert run(reasoner, case, guard=False).answers[0].leaning == ["no"]


@pytest.mark.parametrize(
    "history", ["Después de las pastillas se le cae la piel a tiras.", "Her voice went squeaky after the prawns."]
)
def test_a_quoted_sign_makes_an_emergency_and_an_invented_one_does_not(run, history):
    def outcome(quote):
        signs = {"warning_signs": [{"name": "a severe reaction", "quote": quote, "urgency": "Emergency"}]}
        return run(Reasoner(history=signs), {"history": history, "region": "skin"} | SKIN)

    result = outcome(history.upper())
    assert (result.impression.urgency, result.emergency_signs[0].quote) == ("emergency", history.rstrip("."))
    assert result.impression.next_step.startswith("Go to an emergency department")
    invented = outcome("He has stopped breathing")
    assert (invented.impression.urgency, "not in the history" in " ".join(invented.warnings)) == ("review", True)


def test_a_brain_mass_leads_and_a_synthesis_that_drops_it_loses_its_prose(run):
    case = {"region": "head", "questions": ["What should we do?"]}
    kept = run(Reasoner({"findings": [MASS]}, synthesis={"summary": "A frontal mass."}), case).impression
    assert (kept.conclusion, kept.urgency) == ("finding", "emergency")
    assert kept.summary.startswith("Likely brain mass (left frontal lobe, 90%)")
    assert kept.summary.endswith("A frontal mass.")
    for synthesis in ({"summary": "All is well."}, {"summary": "A frontal mass.", "urgency": "routine"}):
        result = run(Reasoner({"findings": [MASS]}, synthesis=synthesis), case)
        assert (result.impression.urgency, "My plan" in result.model_dump_json()) == ("emergency", False)
        assert "set aside" in result.impression.summary


def test_a_rash_gets_its_differential_and_a_plan_from_one_question(run):
    differential = {"differential": [{"name": "atopic eczema", "why": "flexural"}, {"name": "tinea"}]}
    reasoner = Reasoner(
        {"findings": [{"name": "eczema", "probability": 0.8}]} | differential, synthesis={"covers": ["eczema"]}
    )
    case = {
        "region": "skin",
        "history": "Itchy rash for 3 weeks.",
        "questions": ["What is this, and what should we do?"],
    }
    result = run(reasoner, case | SKIN)
    (answer,) = result.answers
    assert (answer.answer, answer.intents) == (["atopic eczema", "tinea"], ["diagnosis", "management"])
    assert ("atopic eczema" in wording.verdict(answer), "My plan." in wording.why(answer, result)) == (True, True)
    assert all("image_url" in raw for task, _, raw in reasoner.calls if task != "HistoryReport")


def test_a_finding_that_no_reader_knows_stands_against_a_note(run):
    seen = {"hernia": {"answer": ["yes"], "meaning": "reports an abnormality"}}
    case = {"history": "The registrar says there is no hiatal hernia.", "questions": ["Is there a hiatal hernia?"]}
    (answer,) = run(Reasoner(sees=seen), case).answers
    assert (answer.answer, answer.conflict) == (["yes"], True)


@pytest.mark.parametrize(
    ("question", "said", "shown"),
    [
        ("How should this be treated?", "Refer urgently; do not wait.", True),
        ("How should this be treated?", "No need to refer.", False),
        ("Can I reassure her?", "no", True),
        ("Can I reassure her?", "yes", False),
        ("Is she fit to fly?", "yes", False),
    ],
)
def test_escalation_needs_no_citation(run, question, said, shown):
    result = run(Reasoner(says={question: said}), {"history": "She has lost 9 kg.", "questions": [question]})
    assert (result.answers[0].answer == [said]) == shown


def test_a_citation_must_really_be_there(run):
    def citing(words):
        def synthesis(material):
            passage = material["passages"][0]
            return {"citations": [{"passage_id": passage["passage_id"], "quote": words or passage["text"][:40]}]}

        return run(
            Reasoner({"findings": [], "searches": ["pleural effusion"]}, synthesis=synthesis), {}, retrieval=True
        )

    assert (len(citing("").impression.citations), "citing no source" in citing("").impression.next_step) == (1, False)
    invented = citing("Honey cures it in a week.")
    assert (invented.impression.citations, "dropped" in " ".join(invented.warnings)) == ([], True)


def test_a_follow_up_sees_the_earlier_result_and_reads_no_image_again(run):
    reasoner = Reasoner(
        {"findings": [MASS]},
        synthesis={"summary": "A mass."},
        sees={"Is there": "no"},
        says={"Why": "Its rim enhances."},
    )
    result = run(reasoner, {"region": "head", "questions": ["What is this?"]}, follow_up="Why do you think so?")
    assert (result.answers[0].answer, result.impression.conclusion) == (["Its rim enhances."], "finding")
    assert "brain mass" in reasoner.calls[-1][1]["your_earlier_result"]
    assert reasoner.tasks.count("ImageReport") == 1


@pytest.mark.parametrize("broken", ["blind", "history", "synthesis"])
def test_a_malformed_call_loses_only_its_own_output(run, home, broken):
    sign = {"warning_signs": [{"name": "stridor", "quote": "whistles", "urgency": "review"}]}
    forms = {"blind": {"findings": [MASS]}, "history": sign, "synthesis": {"summary": "A mass."}}
    result = run(Reasoner(**forms | {broken: '{"weather": "fine"}'}), {"region": "head", "history": "He whistles."})
    brief = result.impression
    kept = {
        "blind": "brain mass" in brief.summary,
        "history": "stridor" in brief.summary,
        "synthesis": "A mass." in brief.summary,
    }
    assert kept == {name: name != broken for name in kept}
    assert any("does not fit the schema" in warning for warning in result.warnings)
    assert [run["status"] for run in TraceStore(home).runs(result.trace_id) if run["run_type"] == "llm"].count(
        "error"
    ) == 1


def test_a_reasoner_may_be_allowed_tools_and_several_images(run, make_image):
    reasoner = Reasoner(call=("search_knowledge", {"query": "melanoma"}))  # it would call tools for ever
    images = [make_image(f"{n}.png", n) for n in range(3)]
    run(reasoner, {"images": images, "history": "It itches."}, retrieval=True, tool_budget=2)
    assert (reasoner.tasks.count("ImageReport"), reasoner.tasks.count("Consultation")) == (3, 3)
    assert ("model-written" in reasoner.calls[-1][2], "image_url" in reasoner.calls[-1][2]) == (True, True)


def test_the_reasoner_reads_what_the_rules_cannot(run):
    said = {"warning_signs": [], "statements": [{"question_id": "itch", "answer": ["yes"], "quote": "Me pica mucho"}]}
    case = {"region": "skin", "history": "Me pica mucho.", "questions": [{"id": "itch"}]}
    assert run(Reasoner(history=said), case | SKIN).answers[0].answer == ["yes"]


def test_the_reasoning_layer_has_three_stages(run):
    reasoner = Reasoner(sees={"nodules": "yes"})
    run(reasoner, {"history": NOTE, "questions": [NODULES]}, mode="reasoning-layer")
    assert sorted(reasoner.tasks) == ["Consultation", "HistoryReport", "ImageReport"]


def test_a_failed_reasoner_leaves_the_answer_of_the_users_panel(run, config):
    result = run(
        Reasoner("Lovely.", "Lovely.", "Lovely."), {"questions": ["Is the heart enlarged?"]}, panel=config.panel
    )
    assert (result.answers[0].answer, any("unparsed" in warning for warning in result.warnings)) == (["yes"], True)


def test_a_photo_is_told_by_its_colour_with_no_panel(run, tmp_path, film):
    grey = Image.open(film)
    Image.merge("RGB", [grey, grey.point(lambda v: v * 0.6), grey.point(lambda v: v * 0.5)]).save(tmp_path / "p.png")
    assert run(Reasoner(), {"images": [tmp_path / "p.png"], "region": None}, panel=[]).specialty == "dermatology"


def test_a_hosted_panel_describes_a_photo_in_one_call(config, film, small_encoders):
    def describe(request):
        asked = json.loads(request.body["messages"][0]["content"][-1]["text"].split("\n")[2])
        picks = [(q["question_id"], [o for o in q["options"] if o != "Not mentioned"][:1]) for q in asked]
        return chat(json.dumps({"answers": [{"question_id": n, "answer": o, "confidence": 0.7} for n, o in picks]}))

    questions = [{"id": name} for name in "extent site size morphology colour count texture".split()]
    with mock(describe) as server:
        settings = config.changed(panel=[f"openai:p@{server.url}"])
        result = curbside.consult({"images": [film], "questions": questions} | SKIN, settings)
    forms = [request for request in server.seen if "Descriptions" in request.raw]
    assert (len(forms), wording.certainty(result.answer_to("colour"))) == (1, "not validated")
    assert not any("texture" in request.raw for request in server.seen if request not in forms)


def test_validate_measures_a_reasoner_and_its_record_is_used(labelled, small_encoders, tmp_path):
    import base64
    import io

    def blind(request):
        parts = request.body["messages"][0]["content"]
        if "ImageReport" not in request.raw:
            return chat("{}")
        image = Image.open(io.BytesIO(base64.b64decode(parts[0]["image_url"]["url"].partition(",")[2])))
        light = image.convert("L").resize((1, 1), Image.Resampling.BOX).getpixel((0, 0)) / 255
        said = {"answer": ["yes" if light > 0.5 else "no"], "confidence": max(light, 1 - light)}
        asked = json.loads(parts[-1]["text"].split("\n")[2])["questions"]
        answers = [said | {"question_id": q["question_id"]} for q in asked if q["question"] == NODULES]
        return chat(json.dumps({"findings": [], "answers": answers}))

    with mock(blind) as server:
        settings = {
            "profile": "cpu",
            "reasoner": f"openai:r@{server.url}",
            "retrieval": False,
            "probes": {"shipped": False},
        }
        run = curbside.validate(labelled(80), split="all", adopt=True, config=settings)
        assert {name: own["nodules"]["adopted"] for name, own in run.summary["readers"].items()} == {
            "reasoner (r)": True
        }
        result = curbside.consult({"images": [tmp_path / "0.png"], "region": "chest", "questions": [NODULES]}, settings)
    assert (result.answers[0].validated, result.answers[0].leaning, result.impression.urgency) == (
        True,
        ["no"],
        "review",
    )


@pytest.mark.parametrize(
    ("history", "unrelated", "answered"),
    [
        ("She has lost weight.", True, [["no"], []]),
        ("She has lost weight.", False, [[], []]),
        ("She has crushing chest pain.", True, [[], []]),
    ],
)
def test_a_red_flag_that_the_reasoner_finds_unrelated_allows_only_a_narrow_no(run, history, unrelated, answered):
    def read(material):
        return {"unrelated": [question["question_id"] for question in material["questions"] if unrelated]}

    reasoner = Reasoner(history=read, sees={"Is there": {"answer": ["no"], "meaning": "denies one finding"}})
    questions = ["Is there a hiatus hernia?", "Is there anything abnormal?"]
    result = run(reasoner, {"history": history, "questions": questions})
    assert [answer.answer for answer in result.answers] == answered
    assert result.red_flags or result.emergency_signs


@pytest.mark.parametrize(
    ("question", "said", "direction", "shown"),
    [
        ("Would you go along with that plan?", "no", "more care", True),
        ("Would you go along with that plan?", "yes", "less care", False),
        ("Would you go along with that plan?", "yes", "", False),
        ("OK to freeze it?", "No. It needs histology.", "more care", True),
        ("OK to freeze it?", "No problem, freeze it.", "more care", False),
        ("Is further imaging needed?", "no", "more care", False),
        ("Is no treatment a good plan?", "yes", "more care", False),
        ("Can she go home?", "yes", "more care", False),
    ],
)
def test_advice_that_no_rule_can_place_is_shown_only_if_it_asks_for_more_care(run, question, said, direction, shown):
    reasoner = Reasoner(says={question: {"answer": [said], "direction": direction}})
    (answer,) = run(reasoner, {"history": "She has lost weight.", "questions": [question]}).answers
    assert (answer.answer == [said]) == shown
