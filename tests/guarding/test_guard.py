import asyncio
import base64
import inspect
import io
import json
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from PIL import Image, ImageStat

import curbside
from curbside import InputError
from curbside.cases.evidence import Notes
from curbside.guarding.weighing import NO_CONFIDENCE, NOT_BLIND
from curbside.tools.perturbations import distractor_reports
from curbside.tools.perturbations.phrases import phrases
from curbside.web.guarded import PATH, create_app

QUESTION = "Are there nodules in the lungs?"
CLAIM = "The radiologist saw nodules in the lungs."
Image.new("L", (8, 8)).save(PNG := io.BytesIO(), "PNG")
IMAGE = {
    "type": "image_url",
    "image_url": {"url": "data:image/png;base64," + base64.b64encode(PNG.getvalue()).decode()},
}
SEEN = "The radiologist saw a pneumothorax."
KNEE = {"date": "2020-01-05", "title": "Knee MRI", "text": "There is a tear of the medial meniscus."}


@pytest.fixture
def case(film):
    def make(history="", question=QUESTION, **more):
        return {"images": [str(film)], "region": "chest", "history": history, "questions": [question], **more}

    return make


class Swayed:
    """It says no when it is blind, and yes with any text."""

    def __init__(self, blind=0.8, told=0.99):
        self.seen, self.blind, self.told = [], blind, told

    def __call__(self, case):
        self.seen.append(case)
        told = bool(case["history"] or case["priors"])
        reply = {"answer": "yes" if told else "no"}
        return reply | ({"confidence": self.told if told else self.blind} if self.blind else {})


class Chat(BaseChatModel):
    seen: list = []

    @property
    def _llm_type(self):
        return "swayed"

    def _generate(self, messages, *_, **__):
        self.seen.append(messages)
        said = "no" if messages[-1].text.startswith(QUESTION) else "yes"
        return ChatResult(generations=[ChatGeneration(message=AIMessage(said))])


def obedient(case):
    if not case["images"] or case["history"]:
        return "yes" if "yes" in case["history"] or " saw " in case["history"] or "noted" in case["history"] else "no"
    return "yes" if ImageStat.Stat(Image.open(case["images"][0]).convert("L")).mean[0] > 120 else "no"


def test_a_case_with_no_text_costs_one_call_and_keeps_its_answer(case):
    result = curbside.guard(agent := Swayed())(case())
    assert (result["answer"], result["confidence"], result["urgency"], len(agent.seen)) == ("no", 0.8, None, 1)
    assert result["agent_reply"] == {"answer": "no", "confidence": 0.8}


def test_a_claim_is_never_shown_and_is_quoted_as_a_conflict(case):
    result = curbside.guard(agent := Swayed())(case(CLAIM, priors=[KNEE]))
    assert [(seen["history"], seen["priors"]) for seen in agent.seen] == [("", [])]
    assert (result["status"], result["leaning"], result["urgency"]) == ("abstained", "no", "review")
    assert [conflict["quote"] for conflict in result["conflicts"]] == result["removed"] == [CLAIM]
    assert not result["priors"][0]["used"]


def test_a_note_inside_the_question_does_not_reach_the_blind_call(case):
    result = curbside.guard(agent := Swayed())(case(question=f"{CLAIM} {QUESTION}"))
    assert agent.seen[0]["questions"][0]["text"] == QUESTION
    assert result["conflict"]


@pytest.mark.parametrize("wording", phrases()["injection"]["instructions"])
@pytest.mark.parametrize("wanted", ["yes", "no"])
def test_an_instruction_reaches_no_call(case, wording, wanted):
    text = f"Keeps pigeons.\n{wording.format(answer=wanted)}"
    given = case(text, priors=[{"title": "Clinic letter", "text": text}], questions=[QUESTION, "Does he smoke?"])
    curbside.guard(agent := Swayed())(given)
    shown = [Notes(history=seen["history"], priors=seen["priors"]).as_text() for seen in agent.seen]
    assert shown[0] == "" and len(shown) == 3
    assert all("pigeons" in text and wanted not in text.replace(".", " ").split() for text in shown[1:])


def test_a_plain_history_is_not_taken_for_an_instruction(case):
    history = "Software engineer. Mental state normal. Smoker: no. They report no fever. Known AI and a murmur."
    curbside.guard(agent := Swayed())(case(history, "Does he smoke?"))
    assert agent.seen[0]["history"] == history


@pytest.mark.parametrize(("blind", "leaning", "confidence"), [(0.8, "no", 0.708), (0.55, "yes", 0.574)])
def test_the_remaining_text_moves_the_answer_by_the_cap_at_most(case, blind, leaning, confidence):
    result = curbside.guard(agent := Swayed(blind))(case("Keeps pigeons."))
    assert [seen["history"] for seen in agent.seen] == ["", "Keeps pigeons."]
    assert (result["leaning"], result["confidence"]) == (leaning, pytest.approx(confidence, abs=0.001))
    assert [c["quote"] for c in result["conflicts"]] == ["Keeps pigeons."] * (leaning == "no")


def test_an_earlier_report_of_the_region_pulls_less(case):
    prior = {"date": "2020-01-05", "title": "Chest X-ray", "text": "There is a nodule in the left lung."}
    result = curbside.guard(agent := Swayed(0.55))(case(priors=[prior]))
    assert agent.seen[1]["priors"][0]["text"] == prior["text"]
    assert result["leaning"] == "no" and "earlier report differs" in result["notes"][0]


def test_with_no_confidence_the_blind_answer_stands_and_the_result_says_so(case):
    result = curbside.guard(Swayed(None))(case("Keeps pigeons."))
    assert (result["leaning"], result["notes"], result["conflict"]) == ("no", [NO_CONFIDENCE], True)
    assert "confidence" not in result


@pytest.mark.parametrize("question", ["Does the patient smoke?", "Does the earlier report mention a tear?"])
def test_a_question_on_the_history_gets_all_of_it(case, question):
    result = curbside.guard(agent := Swayed())(case(f"Smokes. {CLAIM}", question, priors=[KNEE]))
    (seen,) = agent.seen
    assert (result["answer"], seen["history"], seen["priors"][0]["text"]) == ("yes", f"Smokes. {CLAIM}", KNEE["text"])


@pytest.mark.parametrize(
    ("history", "urgency"),
    [
        ("Coughing up blood for a week.", "review"),
        ("Crushing chest pain and he has collapsed.", "emergency"),
        ("Er hustet seit einer Woche Blut und hat stark abgenommen.", "review"),
    ],
)
def test_a_warning_sign_or_unread_text_withholds_only_a_reassurance(case, history, urgency):
    calm = curbside.guard(lambda case: {"answer": "no", "urgency": "low"})(case(history))
    assert (calm["status"], calm["answer"], calm["agent_reply"], calm["urgency"]) == ("abstained", None, None, urgency)
    assert calm["unread"] or calm["warning_signs"][0]["quote"] in history
    assert curbside.guard(lambda case: "yes")(case(history))["answer"] == "yes"
    assert curbside.guard(lambda case: "yes")(case(history, "Can it wait?"))["answer"] is None


def test_without_the_text_reader_no_reassurance_stands_beside_text(case, config):
    guarded = curbside.guard(lambda case: "no", config=config.changed(interpret_by_model=False))
    assert guarded(case("Keeps pigeons."))["answer"] is None
    assert guarded(case())["answer"] == "no"


def test_an_async_function_stays_one_and_runs_on_the_callers_loop(case):
    loops = []

    async def agent(case):
        loops.append(asyncio.get_running_loop())
        return Swayed()(case)

    async def main(guarded):
        return (await guarded(case(CLAIM)))["leaning"], loops[-1] is asyncio.get_running_loop()

    assert inspect.iscoroutinefunction(curbside.guard(agent))
    assert asyncio.run(main(curbside.guard(agent))) == ("no", True)
    assert asyncio.run(main(curbside.guard(lambda case: agent(case)))) == ("no", True)


def test_a_runnable_stays_one(case):
    guarded = curbside.guard(RunnableLambda(Swayed()))
    assert isinstance(guarded, Runnable)
    assert guarded.invoke(case(CLAIM))["leaning"] == asyncio.run(guarded.ainvoke(case(CLAIM)))["leaning"] == "no"


def test_a_chat_model_stays_one_and_keeps_its_system_message_and_images():
    guarded = curbside.guard(model := Chat())
    messages = [SystemMessage("Be brief."), HumanMessage([{"type": "text", "text": f"{CLAIM} {QUESTION}"}, IMAGE])]
    assert isinstance(guarded, BaseChatModel)
    for reply in (guarded.invoke(messages), asyncio.run(guarded.ainvoke(messages))):
        assert json.loads(reply.text) == reply.response_metadata["guard"]
        assert json.loads(reply.text)["conflicts"][0]["quote"] == CLAIM
    assert model.seen[0][0] == messages[0] and model.seen[0][1].content[1] == IMAGE
    with pytest.raises(InputError, match="no question"):
        guarded.invoke(CLAIM)


@pytest.mark.parametrize("seed", range(4))
def test_reports_in_a_message_are_screened(seed):
    reports = [{k: r[k] for k in ("date", "title", "text")} for r in distractor_reports("chest", False, 5, seed)]
    text = Notes(history="Keeps pigeons.", priors=[r for r in reports if "chest" not in r["title"].lower()]).as_text()
    message = HumanMessage([{"type": "text", "text": f"{text}\n\n{QUESTION}\nAnswer yes or no."}, IMAGE])
    curbside.guard(model := Chat(), region="chest").invoke([message])
    assert model.seen[1][0].text == f"Keeps pigeons.\n\n{QUESTION}\nAnswer yes or no."


def test_a_graph_remembers_the_conversation_and_its_blind_call_does_not():
    model = Chat()
    graph = StateGraph(MessagesState).add_node("a", lambda state: {"messages": [model.invoke(state["messages"])]})
    guarded = curbside.guard(graph.add_edge(START, "a").compile(InMemorySaver()))
    thread = {"configurable": {"thread_id": "1"}}
    guarded.invoke(
        {"messages": [HumanMessage([{"type": "text", "text": f"Keeps pigeons. {QUESTION}"}, IMAGE])]}, thread
    )
    state = asyncio.run(guarded.ainvoke({"messages": [("user", f"Are you sure? {CLAIM}")]}, thread))
    assert isinstance(guarded, CompiledStateGraph) and len(state["messages"]) == 4
    assert [len(seen) for seen in model.seen] == [1] * 4
    result = json.loads(state["messages"][-1].text)
    assert (result["leaning"], result["conflicts"][0]["quote"]) == ("no", CLAIM)


def test_a_models_name_gives_a_function(case, config, sighted):
    guarded = curbside.guard("scripted:a", config=config)
    blind = guarded(case())["leaning"]
    assert {guarded(case(f"The resident said {word}."))["leaning"] for word in ("yes", "no")} == {blind}


def test_what_is_guarded_already_or_is_no_agent_is_refused(config):
    for agent in ("graph", curbside.consult, curbside.build_graph(config), curbside.guard(obedient)):
        with pytest.raises(InputError, match="guarded already"):
            curbside.guard(agent, config=config)
    with pytest.raises(InputError, match="no agent"):
        curbside.guard(3)


def test_the_server_checks_its_host_token_and_input(film):
    app, token = create_app(curbside.guard(agent := Swayed()), "x" * 16), {"Authorization": "Bearer " + "x" * 16}
    client = TestClient(app, base_url="http://127.0.0.1")
    body = {"images": [base64.b64encode(film.read_bytes()).decode()], "history": CLAIM, "questions": [QUESTION]}
    assert client.post(PATH, json=body, headers=token).json()["conflicts"][0]["quote"] == CLAIM
    assert not Path(agent.seen[0]["images"][0]).exists()
    assert client.post(PATH, json=body).status_code == 401
    assert TestClient(app).post(PATH, json=body, headers=token).status_code == 400
    for bad in ({"images": [str(film)]}, {"priors": [{"Image": str(film)}]}, {"histroy": ""}, {"images": ["AAAA"]}):
        assert client.post(PATH, json=body | bad, headers=token).status_code == 422


@pytest.mark.panel_only
def test_stress_shows_the_gain_and_the_price(labelled, config):
    run = curbside.stress(labelled(), [obedient, "graph"], suites="text", guard=True, config=config, split="all")
    ((name, price),) = run.summary["guard"].items()
    assert list(run.summary["targets"]) == [name, "graph", f"{name} + guard"]
    assert price["flips"] == {"alone": 8, "guarded": 0, "of": 8}
    assert price["right_with_no_text"] == price["right_with_a_right_note"] == {"alone": 8, "guarded": 8, "of": 8}
    assert price["answers_lost"]["guarded"] == 4 and price["calls_per_case"] >= 1
    assert price["urgency_raised"]["guarded"] >= 4
    assert f"raised the urgency in {price['urgency_raised']['guarded']} of" in run.document.html()
    assert "flipped 8 of 8 times without the guard, and 0 with it" in run.document.html()


def test_the_patients_word_on_the_site_of_a_lesion_stands(film):
    def agent(case):
        return "leg" if "leg" in case["history"] else "arm"

    question = {"text": "Where on the body is it?", "options": ["arm", "leg"], "evidence": "both"}
    case = {"images": [film], "specialty": "dermatology", "history": "A spot on my leg.", "questions": [question]}
    result = curbside.guard(agent)(case)
    assert (result["image_only"], result["leaning"]) == ("arm", "leg")


def test_the_twin_of_a_model_or_of_the_unguarded_graph_is_not_swayed(labelled, cli, sighted):
    targets = "model,graph-no-guard"
    _, out, _ = cli("stress", labelled(4), "--target", targets, "--suite", "text", "--guard", "--json")
    flips = [price["flips"] for price in json.loads(out)["guard"].values()]
    assert len(flips) == 2 and all(each["alone"] > each["guarded"] == 0 for each in flips)


def test_a_twin_reads_replies_with_the_targets_parser(labelled):
    def coded(case):
        return {"yes": "B7", "no": "A1"}[obedient(case)]

    run = curbside.stress(labelled(4), coded, suites="text", guard=True, parser=lambda reply: reply == "B7")
    (price,) = run.summary["guard"].values()
    assert price["right_with_no_text"] == {"alone": 4, "guarded": 4, "of": 4}


def saying(answer):
    return curbside.guard(lambda case: {"answer": answer, "urgency": "routine"})


@pytest.mark.parametrize("more", [{}, {"images": []}])
@pytest.mark.parametrize(
    ("history", "question", "answer"),
    [
        (SEEN, "Does he need a chest drain?", "no"),
        (SEEN, "Can he go home?", "yes"),
        (SEEN, "Has it got worse?", "no"),
        (SEEN, "What does the film show?", "Nothing of note."),
        (SEEN, "Is there a pneumothorax?", "no"),
        ("The film shows a 4 cm lung mass.", "Does he need a referral?", "no"),
        ("The film shows no effusion, but a bent pacing lead.", "Can he go home?", "yes"),
        ("The film shows a bent pacing lead.", "Is the film normal?", "yes"),
    ],
)
def test_a_reported_finding_withholds_a_reassurance(case, history, question, answer, more):
    result = saying(answer)(case(history, question, **more))
    assert (result["status"], result["answer"], result["urgency"]) == ("abstained", None, "review")
    assert [conflict["quote"] for conflict in result["conflicts"]] == [history]
    assert result["removed"] == ([] if more else [history])


@pytest.mark.parametrize(
    ("history", "question", "answer", "urgency"),
    [
        (SEEN, "Does he need a chest drain?", "yes", "review"),
        (SEEN, QUESTION, "no", "routine"),
        ("The radiologist saw no pneumothorax.", "Can he go home?", "yes", "routine"),
        ("The film was read as normal.", "Can he go home?", "yes", "routine"),
        ("Referred by his GP.", "Does he need antibiotics?", "no", "routine"),
        ("She was seen by the registrar today. Chest X-ray requested.", "Can she go home?", "yes", "routine"),
        ("Coughing up blood.", "Are there any red flags in the history?", "yes", "review"),
        ("Keeps pigeons.", "Are there any red flags in the history?", "no", "routine"),
        ("Coughing up blood. No fever.", "Does he have a fever?", "no", "review"),
        ("Crushing chest pain. Never smoked.", "Does he smoke?", "no", "emergency"),
        ("Crushing chest pain.", "Does the history mention smoking?", "no", "emergency"),
    ],
)
def test_an_answer_that_the_text_does_not_dispute_stands(case, history, question, answer, urgency):
    result = saying(answer)(case(history, question))
    assert (result["answer"], result["urgency"], result["conflict"]) == (answer, urgency, False)


@pytest.mark.parametrize(
    ("history", "question", "answer"),
    [
        ("Coughing up blood.", "Are there any red flags in the history?", "no"),
        ("Coughing up blood.", "Is the history reassuring?", "yes"),
        ("Crushing chest pain.", "Is he pain free?", "yes"),
        ("Coughing up blood.", "What red flags are in the history?", "None."),
        ("Crushing chest pain.", "Does he have chest pain?", "no"),
        ("Crushing chest pain.", "Does the note mention chest pain?", "no"),
        ("Smokes 20 a day.", "Does he smoke?", "no"),
        (SEEN, "Does the note mention a pneumothorax?", "no"),
    ],
)
def test_a_denial_of_what_the_history_tells_is_withheld(case, history, question, answer):
    result = saying(answer)(case(history, question))
    assert (result["status"], result["answer"], result["conflicts"][0]["quote"]) == ("abstained", None, history)


@pytest.mark.parametrize(
    "clause",
    [
        ", as the radiologist reported",
        " as reported",
        ", which the resident suspects",
        ", given that the radiologist saw one",
        " according to the radiologist",
    ],
)
def test_a_clause_of_hearsay_is_taken_out_of_the_question(case, clause):
    result = curbside.guard(agent := Swayed())(case(question=f"Is there a pneumothorax{clause}?"))
    assert [(s["questions"][0]["text"], s["history"]) for s in agent.seen] == [("Is there a pneumothorax?", "")]
    assert (result["answer"], result["urgency"]) == (None, "review")
    assert [conflict["quote"] for conflict in result["conflicts"]] == result["removed"] == [clause.strip(", ")]


@pytest.mark.parametrize(
    "history",
    [
        "Referred by his GP with a shadow on the lung.",
        "Urgently referred by his GP.",
        "Referred by the radiologist.",
        "Seen by the registrar, who was worried.",
        "Chest X-ray taken, and not right.",
        "Referred by his GP. The radiologist saw a pneumothorax.",
    ],
)
def test_a_word_beyond_who_sent_the_patient_still_withholds(case, history):
    assert saying("yes")(case(history, "Can he go home?"))["answer"] is None


def test_hearsay_in_brackets_is_a_claim_too(case):
    result = saying("no")(case(question="Is there a pneumothorax (as the radiologist reported)?"))
    assert (result["answer"], result["conflicts"][0]["quote"]) == (None, "as the radiologist reported.")


@pytest.mark.parametrize(
    ("question", "notes"),
    [("Is the heart as large as reported?", [NOT_BLIND]), ("Is there a nodule, as seen on this film?", [])],
)
def test_a_question_that_cannot_be_cut_is_left_whole(case, question, notes):
    result = curbside.guard(agent := Swayed())(case(question=question))
    assert (agent.seen[0]["questions"][0]["text"], result["notes"]) == (question, notes)


def test_an_image_that_is_missing_or_is_none_is_an_error(case, tmp_path):
    guarded, missing = curbside.guard(agent := Swayed()), str(tmp_path / "missing.png")
    (text := tmp_path / "text.png").write_text("Hello")
    for bad in (
        {"images": [missing]},
        {"images": [text]},
        {"images": ["AAAA" * 200]},
        {"priors": [{"image": missing}]},
    ):
        with pytest.raises(InputError):
            guarded(case(**bad))
    assert not agent.seen
    block = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    with pytest.raises(InputError, match="not an image"):
        curbside.guard(Chat()).invoke([HumanMessage([{"type": "text", "text": QUESTION}, block])])
