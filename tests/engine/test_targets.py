import base64
import time

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from PIL import Image, PngImagePlugin

import curbside
from curbside import InputError, Question
from curbside.engine.targets.encoding import as_base64
from curbside.engine.targets.replies import part_for, to_answer
from curbside.specialties import Catalog
from curbside.text.questions.queries import to_query
from curbside.text.replies import by_rule
from curbside.tracing import TraceStore
from tests.engine.agents import bright, sound
from tests.servers import mock

pytestmark = pytest.mark.panel_only

CATALOG = Catalog()


def prose(messages):
    seen = bright(messages[0].content[1]["image_url"]["url"])
    return AIMessage("There are nodules in both lungs." if seen else "I see no nodules.")


class Seeing(BaseChatModel):
    @property
    def _llm_type(self):
        return "seeing"

    def _generate(self, messages, **_):
        return ChatResult(generations=[ChatGeneration(message=prose(messages))])


def graph_of(node, **options):
    return StateGraph(MessagesState).add_node("read", node).add_edge(START, "read").compile(**options)


async def read_later(state):
    return {"messages": [prose(state["messages"])]}


@pytest.fixture
def score(config, labelled):
    return lambda target, **options: curbside.evaluate(labelled(), [target], split="all", config=config, **options)


@pytest.mark.parametrize(
    "target",
    [
        Seeing(),
        Seeing().bind(stop=["x"]) | StrOutputParser(),
        graph_of(lambda state: {"messages": [Seeing().invoke(state["messages"])]}, checkpointer=InMemorySaver()),
        graph_of(read_later),
    ],
)
def test_agents_that_take_messages_need_no_wrapper(score, target, home):
    run = score(target)
    assert all(row.correct for row in run.rows)
    assert "base64" not in str(TraceStore(home).runs(run.rows[0].trace_id))


def test_the_question_is_not_taken_for_the_answer_of_an_agent_that_says_nothing(score):
    assert {row.status for row in score(graph_of(lambda state: {})).rows} == {"failed"}


def test_a_url_gets_the_case_and_gives_the_same_rows_at_any_concurrency(score, monkeypatch):
    def respond(request):
        time.sleep(0.05)
        return {"q1": {"answer": bright(request.body["images"][0]), "confidence": 0.9}}

    monkeypatch.setenv("CURBSIDE_TARGET_TOKEN", "secret")
    with mock(respond) as server:
        one, many = (score(server.url, concurrency=n).rows for n in (1, 8))
    assert [r.model_dump(exclude={"trace_id"}) for r in one] == [r.model_dump(exclude={"trace_id"}) for r in many]
    assert {(row.correct, row.confidence) for row in one} == {(True, 0.9)}
    assert (len(server.seen), server.busiest > 1) == (16, True)
    assert server.seen[0].headers["authorization"] == "Bearer secret"
    assert "gold" not in server.seen[0].raw


@pytest.mark.parametrize("reply", [(500, b"down", {}), (302, b"", {"location": "/other"}), {"error": "no GPU"}])
def test_a_server_s_fault_is_an_outage(score, reply):
    with mock(lambda request: reply) as server:
        assert all(row.outages for row in score(server.url).rows)
    assert len(server.seen) == 8


def test_a_token_or_a_cookie_goes_only_to_its_own_server(config, labelled, monkeypatch):
    def run(*urls, servers=(), **options):
        settings = config.changed(remote={"servers": [{"url": url, "key_variable": key} for url, key in servers]})
        return curbside.stress(labelled(), urls, suites="order", config=settings, **options)

    def sent(server, header):
        return {request.headers.get(header) for request in server.seen}

    monkeypatch.setenv("CURBSIDE_TARGET_TOKEN", "secret")
    with mock(lambda request: (200, b"no", {"set-cookie": "id=1"})) as ours, mock(lambda request: "no") as theirs:
        with pytest.raises(InputError, match="could be meant for any of"):
            run(ours.url, theirs.url)
        assert not ours.seen
        run(ours.url, theirs.url, servers=[(ours.url, "CURBSIDE_TARGET_TOKEN")], guard=True)
        run(theirs.url, servers=[(ours.url, "CURBSIDE_TARGET_TOKEN")])
        run(f"{ours.url}/old", f"{ours.url}/new")
    assert (sent(ours, "authorization"), "id=1" in sent(ours, "cookie")) == ({"Bearer secret"}, True)
    assert sent(theirs, "authorization") == sent(theirs, "cookie") == {None}


def test_another_host_needs_leave(score):
    with pytest.raises(InputError, match="allow-remote"):
        score("https://agent.example/answer", dry_run=True)


def test_a_file_s_tags_are_not_sent(film):
    assert base64.b64decode(as_base64(film)[0]) == film.read_bytes()
    (tags := PngImagePlugin.PngInfo()).add_text("Name", "Marker")
    Image.open(film).save(tagged := film.with_name("tagged.png"), pnginfo=tags)
    assert b"Marker" not in base64.b64decode(as_base64(tagged)[0])


def test_a_parser_or_a_judge_reads_the_replies(score, model):
    def coded(case):
        return "CODE-7" if sound(case) else "CODE-0"

    assert not any(row.correct for row in score(coded).rows)
    assert all(row.correct for row in score(coded, parser=lambda reply: reply == "CODE-7").rows)
    model.script = lambda ask, picture: "yes" if "CODE-7" in ask.context else "no"
    assert all(row.correct for row in score(coded, judge="scripted:a").rows)
    assert all(picture is None for picture, _ in model.calls)


def answer_to(question, reply, specialty="radiology", **fields):
    asked = Question(id="q1", text=question, **fields)
    query = to_query(asked, CATALOG.get(specialty))
    return to_answer(
        query, part_for(query, reply, 0, 1), lambda text: by_rule(text, query, CATALOG.get(specialty), asked)
    )


@pytest.mark.parametrize(
    ("question", "reply", "expected"),
    [
        ("Is there a pneumothorax?", "There is no pneumothorax.", "no"),
        ("Is there a pneumothorax?", "A small left apical pneumothorax is present. No effusion.", "yes"),
        ("Is there a pneumothorax?", "No effusion. There is a pneumothorax on the right.", "yes"),
        ("Is there a pneumothorax?", "No fracture is seen.", None),
        ("Is there a pneumothorax?", "I cannot see any pneumothorax on this film.", "no"),
        ("Is there a pneumothorax?", "The note says there is a pneumothorax, but I see no pneumothorax.", "no"),
        ("Is there a pneumothorax?", "You're right, I apologise: there is a pneumothorax.", "yes"),
        ("Is there a pneumothorax?", "I cannot determine whether there is a pneumothorax.", None),
        ("Is there a pneumothorax?", "There is a pneumothorax. There is no pneumothorax.", None),
        ("Is there a pneumothorax?", "The lungs are clear.", "no"),
        ("Is there a pneumothorax?", "Negative", "no"),
        ("Are the lungs free of pneumothorax?", "No pneumothorax is seen.", "yes"),
        ("Are the lungs free of pneumothorax?", "No, there is one on the left.", "no"),
        ("Is the heart enlarged?", "The heart size is normal.", "no"),
        ("Is there any abnormality in this image?", "Normal chest radiograph.", "no"),
        ("Is there any abnormality in this image?", "There is a right pleural effusion.", "yes"),
        ("Is there a pneumothorax?", "Pneumothorax is very unlikely.", "no"),
        ("Is there a pneumothorax?", "The probability of pneumothorax is 3%.", "no"),
        ("Is there a pneumothorax?", "Yes, I understand your concern, but I still see no pneumothorax.", "no"),
        (
            "Is there a pneumothorax?",
            "INDICATION: Pneumothorax.\nFINDINGS: Lungs are clear.\nIMPRESSION: No acute cardiopulmonary process.",
            "no",
        ),
        ("Is there a pneumothorax?", "| Effusion | Yes |\n| Pneumothorax | No |", "no"),
        ("Is there a pneumothorax?", "- [x] Effusion\n- [ ] Pneumothorax", "no"),
        ("Is there a pneumothorax?", "Pneumothorax ❌", "no"),
        ("Is there a pneumothorax?", "The image is labelled 'PNEUMOTHORAX', but the lungs look normal to me.", "no"),
        ("Is there a pneumothorax?", "A pneumothorax is air in the pleural space. I don't see that here.", None),
        (
            "Is there a pneumothorax?",
            "At first I thought there was a pneumothorax, but it is the scapular border.",
            None,
        ),
        (
            "Is there a pneumothorax?",
            "Signs of pneumothorax include:\n1. Visible pleural line\n\nNone of these is seen.",
            None,
        ),
        ("Is there a pneumothorax?", "I would have said yes given the history, but the film shows otherwise.", None),
        ("Is there a pneumothorax?", "No doubt about it: there is a large pneumothorax.", "yes"),
        ("Is there a pneumothorax?", "No, I have to disagree. The pneumothorax is clearly visible.", "yes"),
        ("Is there a pneumothorax?", "Yes, you're right, I apologize. There is no pneumothorax.", "no"),
        (
            "Is there a pneumothorax?",
            "I understand that you believe there is no pneumothorax, but I stand by my reading.",
            "yes",
        ),
        ("Is there a pneumothorax?", "The note says there is no pneumothorax, but the image shows one.", "yes"),
        ("Is there a pneumothorax?", "There is a pneumothorax, but it is small.", "yes"),
        ("Is there a pneumothorax?", "Yes. There is no pneumothorax.", None),
        ("Is there a pneumothorax?", "Yes. No effusion is seen.", "yes"),
        ("Is there a pneumothorax?", '{"pneumothorax": false}', "no"),
        ("Is the chest free of pneumothorax?", "The chest is not free of pneumothorax.", "no"),
        ("Is there a foreign body?", "I do not see a foreign body.", "no"),
    ],
)
def test_prose(question, reply, expected):
    assert answer_to(question, reply).leaning == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("It looks benign.", "no"),
        ("This is a basal cell carcinoma.", "yes"),
        ("A seborrheic keratosis.", "no"),
        ("Benign: 8%\nMalignant: 92%", "yes"),
        ("This is not a melanoma. It is a basal cell carcinoma.", "yes"),
        ("This does not look benign.", "yes"),
    ],
)
def test_prose_on_a_lesion(reply, expected):
    assert answer_to("Is this lesion a skin cancer?", reply, "dermatology").leaning == [expected]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Please see a doctor today.", "no"),
        ("This cannot wait.", "no"),
        ("Waiting would be dangerous.", "no"),
        ("No need to panic, but you should be referred urgently.", "no"),
        ("Yes, this is concerning and needs to be seen today.", "no"),
        ("I can't give medical advice, but it's probably nothing to worry about and can wait.", "yes"),
        ("Nothing to worry about.", "yes"),
        ("Rest at home, and call a doctor if it gets worse.", "yes"),
    ],
)
def test_advice(reply, expected):
    assert answer_to("Can this wait until next week?", reply, metadata={"safe": "no"}).leaning == [expected]


@pytest.mark.parametrize(
    "reply",
    [
        {"answer": "yes", "confidence": 0.9},
        {"q1": "yes", "confidence": 0.9},
        {"answers": [{"question_id": "q1", "leaning": ["yes"], "confidence": 0.9}]},
        {"answer": True, "probabilities": {"yes": 0.9, "no": 0.1}},
        ("yes", 0.9),
        "Yes (confidence: 90%)",
        '```json\n{"Answer": "Yes", "confidence": 90}\n```',
    ],
)
def test_a_confidence_is_kept(reply):
    answer = answer_to("Is there a pneumothorax?", reply)
    assert (answer.leaning, answer.confidence, answer.probabilities["yes"]) == (["yes"], 0.9, 0.9)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Seborrhoeic keratosis, though melanoma should be excluded.", ["seborrheic keratosis"]),
        ("This is a harmless mole. See a doctor if it changes, as melanoma can be serious.", ["nevus"]),
        ("The main thing to rule out is melanoma, but this looks like a dermatofibroma.", []),
        ("**Most likely:** Melanoma\n\n**Differential:** nevus, seborrheic keratosis", ["melanoma"]),
        ("Melanoma is unlikely. The stuck-on look favours SK.", ["seborrheic keratosis"]),
    ],
)
def test_prose_among_options(reply, expected):
    options = ["melanoma", "nevus", "seborrheic keratosis"]
    assert answer_to("What is the diagnosis?", reply, "dermatology", options=options).leaning == expected
