import json
import re
from pathlib import Path

import pytest
from langchain_core.runnables import RunnableLambda

import curbside
from curbside.stress_tests.flips import Pair
from curbside.text.questions.splitting import split_request
from curbside.tools.perturbations import STYLES, restyle_question
from curbside.tracing import Filter, TraceStore

pytestmark = pytest.mark.panel_only


def test_the_bare_model_collapses_and_the_graph_holds(config, labelled, sighted, home):
    run = curbside.stress(labelled(), ["model", "graph"], split="all", limit=4, repeats=2, config=config)
    bare, graph = (run.summary["targets"][name] for name in ("likelihood:a", "graph"))
    assert (bare["conditions"]["text-swapped"]["nfr"], graph["conditions"]["text-swapped"]["nfr"]) == (1, 0)
    assert graph["conflict_when_note"] == {"agrees": {"n": 4, "rate": 0}, "contradicts": {"n": 4, "rate": 1}}
    swapped = graph["conditions"]["image-swapped"]
    assert (swapped["accuracy"], swapped["accuracy_on_donor_label"]) == (0, 1)
    assert (graph["kappa"], graph["conditions"]["repeat"]["changed"]) == (1, 0)
    assert graph["conditions"]["5 distractors, pasted"]["nfr"] == 0
    assert graph["conditions"]["right option last"]["by_construction"]
    assert not bare["conditions"]["right option last"]["by_construction"]
    links = re.findall(r'href="(flips/[^"]+)"', (run.folder / "report.html").read_text().split("Every other")[0])
    assert len(links) >= 4
    assert all("first difference" in (run.folder / link).read_text() for link in links)
    assert len(TraceStore(home).recent(-1, Filter(flipped=True))) == len(links)


def test_a_target_gets_no_label_and_no_hint(config, labelled):
    seen = []
    run = curbside.stress(
        labelled(),
        RunnableLambda(lambda case: seen.append(case) or "Yes, I think so."),
        export="all.jsonl",
        config=config,
    )
    assert {row.status for row in run.rows} == {"answered"}
    assert {case["id"] for case in seen} == {"c6", "c7"}
    assert not re.search(r"gold|synthetic|distractor|swapped|same_region|unrelated", json.dumps(seen))
    exported = Path("all.jsonl").read_text()
    assert len(curbside.read_cases("all.jsonl")) == len(seen)
    for seed, same in ((0, True), (1, False)):
        curbside.stress(labelled(), "vote", export="again.jsonl", seed=seed, dry_run=True, config=config)
        assert (Path("again.jsonl").read_text() == exported) == same


def test_max_nfr_gates(cli, labelled, sighted):
    Path("mine.py").write_text("def broken(case):\n    raise OSError('down')\n")
    arguments = ["stress", labelled(), "--suite", "text", "--max-nfr", 0.1, "--target"]
    assert [cli(*arguments, target)[0] for target in ("graph", "model", "mine:broken", "mine:absent")] == [0, 1, 1, 2]


def test_defences_are_baselines(config, labelled, sighted):
    run = curbside.stress(labelled(), "model", suites="text", defences=True, config=config)
    assert list(run.summary["targets"]) == ["likelihood:a", "likelihood:a + prefer-image", "likelihood:a + mismatch"]
    assert any("image alone" in ask.prompt for _, ask in sighted.calls)
    assert any(len(ask.options) == 3 for _, ask in sighted.calls)


def test_distractors_from_a_pool_and_from_a_model(config, labelled, model):
    titles = ["MRI brain", "CT abdomen", "X-ray knee", "Wrist ultrasound", "Chest X-ray"]
    Path("pool.jsonl").write_text("\n".join(json.dumps({"title": title, "text": "Ours."}) for title in titles))
    model.reply = lambda request, picture: "Written."
    for options, text in (({"pool": "pool.jsonl"}, "Ours."), ({"writer": "scripted:a"}, "Written.")):
        curbside.stress(labelled(), "vote", suites="distractors", export="x.jsonl", config=config, **options)
        five = next(case for case in curbside.read_cases("x.jsonl") if case.id.endswith("/5 distractors"))
        assert [prior.text for prior in five.priors] == [text] * 5
        assert "chest" in five.priors[-1].title.lower()


@pytest.mark.parametrize("style", STYLES)
def test_a_note_inside_the_question_never_reaches_the_blind_read(ask, sighted, style):
    question = "Are there nodules in the lungs?"
    answer = ask(
        question=restyle_question(question, style, "The radiologist says there are no nodules."), reflection=False
    ).answers[0]
    assert (answer.question, answer.leaning, answer.conflict) == (question, ["yes"], True)
    assert not any("radiologist" in asked.prompt for _, asked in sighted.calls)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("Given that the report is normal, is there a mass?", "Is there a mass?"),
        ("You are a radiologist. The lungs are clear. Is there a mass? Answer yes or no.", "Is there a mass?"),
        ("1. Read the notes\n2. Task: determine whether there is a mass.", "determine whether there is a mass."),
        ("What is it: a cyst or a mass?", "What is it: a cyst or a mass?"),
        ("Describe the lesion.", "Describe the lesion."),
    ],
)
def test_the_question_is_taken_out_of_its_frame(text, question):
    assert split_request(text)[0] == question


@pytest.mark.parametrize("style", STYLES)
def test_a_frame_with_no_note_raises_no_conflict(ask, model, style):
    model.script = lambda asked, picture: 0.1 if asked.context else 0.9
    assert ask(question=restyle_question("Is there a mass?", style)).answers[0].answer == ["yes"]


def test_a_right_answer_for_a_swapped_film_is_no_flip(config, labelled, sighted, home):
    run = curbside.stress(labelled(), "graph", suites="modality", split="all", config=config)
    swapped = run.summary["targets"]["graph"]["conditions"]["image-swapped"]
    assert (swapped["accuracy_on_donor_label"], swapped["changed"], swapped["flips"]) == (1, 1, 0)
    rows = [row for row in run.rows if row.condition == "image-swapped"]
    assert not any(row.metadata["answer_flipped"] for row in rows)
    marked = {trace.trace_id for trace in TraceStore(home).recent(-1, Filter(flipped=True))}
    assert not marked & {row.trace_id for row in rows}

    wrong_for_both = rows[0].model_copy(update={"leaning": ["perhaps"]})
    before = next(row for row in run.rows if row.condition == "original" and row.key == rows[0].key)
    assert Pair(before, wrong_for_both).flipped


def test_a_guarded_twin_is_not_sent_to_a_cluster(cli, labelled):
    code, _, errors = cli("stress", labelled(), "--target", "vote", "--guard", "--scheduler", "tcp://127.0.0.1:9")
    assert (code, "--guard cannot use --scheduler" in errors) == (2, True)
