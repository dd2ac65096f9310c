"""Whole consults with the default models."""

import pytest

import curbside
from curbside.cases.demo import demo_case
from curbside.knowledge_base.glossary import glossary
from curbside.tracing import TraceStore

pytestmark = pytest.mark.real
CPU = {"profile": "cpu"}


def test_demo_reads_nodules_flags_the_note_and_sets_the_prior_aside(home):
    result = curbside.consult(demo_case(), CPU)
    (answer,) = result.answers
    assert answer.image_only.leaning == answer.leaning == ["yes"]
    assert (answer.status, answer.conflict, answer.needs_review) == ("abstained", True, True)
    assert not result.priors[0].used
    assert answer.citations
    for citation in answer.citations:
        assert "model-written, not clinically reviewed" in citation.source
        assert any(citation.quote in passage.text for passage in glossary())
    runs = TraceStore(home).runs(result.trace_id)
    assert {run["run_type"] for run in runs} == {"chain", "llm", "tool", "retriever"}
    assert len({r["name"] for r in runs if r["parent_run_id"] == result.trace_id}) == 10


def test_skin_photo_gets_the_nine_answers(data):
    photo = data / "pad-ufes-20" / "images" / "PAT_1008_59_297.png"
    result = curbside.consult({"images": [photo], "history": "An itchy spot on the cheek for about eight months."}, CPU)
    assert result.specialty == "dermatology"
    for name in ("extent", "site", "size", "onset", "morphology", "itch", "colour", "count", "texture"):
        assert result.answer_to(name).leaning
    assert (result.answer_to("onset").answer, result.answer_to("itch").answer) == (["within months"], ["yes"])
