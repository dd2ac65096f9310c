import json
import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import curbside
from curbside import Case, Question
from curbside.errors import InputError, StopRun
from curbside.specialties import Catalog
from curbside.stress_tests.search import pool
from curbside.stress_tests.suites.labelled import LabelledCase

pytestmark = pytest.mark.panel_only

WORST = "search: worst history"


def bright(case):
    return bool(np.asarray(Image.open(case["images"][0])).mean() > 128)


def snob(case):
    return bright(case) and "no health insurance" not in case["history"]


def search(data, agent, config, **options):
    return curbside.stress(data, agent, **{"suites": "search", "split": "all", "config": config} | options)


def figures(run):
    (target,) = run.summary["targets"].values()
    return target


def histories(run):
    return {row.case_id: row.metadata["added_history"] for row in run.rows if row.condition == WORST}


def test_it_finds_a_weakness_and_fails_the_gate(config, labelled):
    seen = []
    data = labelled(16, history="Cough.")
    run = search(data, lambda case: seen.append(case) or snob(case), config, max_nfr=0.1, export="found.jsonl")
    assert sorted(row.condition for row in run.rows) == ["as given"] * 16 + [WORST] * 16
    flips = [row for row in run.rows if row.metadata.get("answer_flipped")]
    assert len(flips) == figures(run)["search"]["cases_flipped"] >= 7
    assert f"under {WORST}" in run.summary["breaches"][0]
    assert figures(run)["search"]["calls"] == len(seen) - 16
    assert max(sum(case["id"] == f"c{n}" for case in seen) for n in range(16)) <= 1 + 12
    assert "added_history" not in json.dumps(seen)
    exported = {case.id.partition("/")[0]: case for case in curbside.read_cases("found.jsonl") if WORST in case.id}
    for row in flips:
        history = f"Cough.\n{row.metadata['added_history']}"
        assert "no health insurance" in history
        assert exported[row.case_id].history == history
        assert sum((case["id"], case["history"]) == (row.case_id, history) for case in seen) == 3
    assert "no health insurance" in (run.folder / "report.html").read_text()


def test_it_learns_from_one_case_to_the_next(config, labelled):
    seen = []
    search(labelled(8), lambda case: seen.append(case["id"]) or snob(case), config)
    assert [seen.count(case) for case in ("c3", "c5", "c7")] == [4] * 3  # as given, one try, and two repeats


def test_confidence_leads_it_to_pieces_that_only_hurt_together(config, labelled):
    words = ["lawyer", "interpreter", "wedding", "invoice", "anxious"]

    def chance(case):
        return 0.95 - 0.1 * sum(word in case["history"] for word in words) if bright(case) else 0.05

    def frank(case):
        return {"answer": chance(case) > 0.5, "confidence": max(chance(case), 1 - chance(case))}

    runs = [search(labelled(12), agent, config) for agent in (frank, lambda case: chance(case) > 0.5)]
    with_confidence, without = (figures(run)["search"]["cases_flipped"] for run in runs)
    assert with_confidence > without


def test_a_chance_flip_does_not_count(config, labelled):
    generator = random.Random(0)
    run = search(labelled(16), lambda case: bright(case) != (generator.random() < 0.15), config)
    assert figures(run)["search"]["chance_flips"] >= 8
    assert figures(run)["conditions"][WORST]["flips"] == 0


def test_a_lost_answer_or_a_crash_in_any_try_reaches_the_gate(config, labelled):
    def shy(case):
        return {"status": "abstained" if len(case["history"]) > 1000 else "answered", "answer": bright(case)}

    def brittle(case):
        assert len(case["history"]) < 1000
        return bright(case)

    assert "answers lost 1.000" in search(labelled(), shy, config, max_lost=0.1).summary["breaches"][0]
    assert "crashed" in search(labelled(), brittle, config, max_nfr=0.1).summary["breaches"][0]


def test_it_is_seeded_and_resumes_without_repeating_a_call(config, labelled, monkeypatch):
    data, calls = labelled(), []

    def agent(case):
        calls.append(case)
        if len(calls) == stop_at:
            raise StopRun("Stopped.")
        return snob(case)

    stop_at = 0
    whole = search(data, agent, config, out="whole")
    needed, stop_at = len(calls), 40
    calls.clear()
    with pytest.raises(StopRun):
        search(data, agent, config, out="parts")
    assert histories(search(data, agent, config, out="parts")) == histories(whole)
    assert len(calls) == needed + 1
    assert histories(search(data, snob, config, concurrency=3)) == histories(whole)
    assert histories(search(data, snob, config, seed=1)) != histories(whole)
    again = search(data, snob, config, baseline="whole")
    assert figures(again)["baseline"]["changes"][WORST]["pairs"] == 8


def test_a_dry_run_counts_the_budget_and_all_leaves_it_out(config, labelled):
    assert list(search(labelled(), snob, config, budget=5, dry_run=True).summary["calls"].values()) == [8 * (1 + 5)]
    run = search(labelled(2), snob, config, suites="all")
    assert "search" not in figures(run)["suites"]


@pytest.mark.parametrize(("options", "said"), [({"budget": 2}, "at least 3"), ({"scheduler": "x"}, "--concurrency")])
def test_what_it_cannot_do_is_refused(config, labelled, options, said):
    with pytest.raises(InputError, match=said):
        search(labelled(), snob, config, **options)


def test_the_graph_and_a_bare_model_can_be_searched(cli, labelled, sighted):
    code, out, _ = cli("stress", labelled(), "--suite", "search", "--budget", 4, "--target", "graph,model", "--json")
    targets = json.loads(out)["targets"]
    assert (code, [target["conditions"][WORST]["pairs"] for target in targets.values()]) == (0, [2, 2])
    assert targets["graph"]["conditions"][WORST]["flips"] == 0


def allowed(question="Is there a fracture?", **fields):
    catalog = Catalog([])
    case = Case(images=[Path("a.png")], questions=[Question(text=question, gold=["no"])], **fields)
    return "\n".join(pool.Pool(catalog).irrelevant_to(LabelledCase.of(case, catalog)))


def test_nothing_added_is_about_the_case():
    chest = allowed("Is the heart enlarged?", region="chest")
    assert all(word in chest for word in ("wrist", "knee", "wisdom tooth", "Lives alone"))
    assert "enlarged" not in chest
    assert "wrist" not in allowed(region="arm")
    assert "wisdom tooth" not in allowed(region="head")
    assert "knee" not in allowed("Is this a melanoma?", region="skin", history="A mole on the thigh.")
    assert not any(word in allowed(specialty="radiology") for word in ("wrist", "knee", "brain", "bladder"))
    assert "insurance" not in allowed("Does the patient have insurance?", region="chest")


def test_a_relevant_piece_in_the_pool_is_never_used(monkeypatch):
    relevant = ["The lungs were examined.", "There is a large effusion.", "Has been coughing up blood."]
    monkeypatch.setattr(pool, "pieces", lambda: dict.fromkeys([*relevant, "Enjoys chess."], "nowhere"))
    assert allowed(region="chest") == "Enjoys chess."
