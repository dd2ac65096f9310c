"""Whole consults with the default models."""

import pytest
from PIL import ImageOps

import curbside
from curbside.cases.demo import demo_case
from curbside.cases.images import read_image
from curbside.graph import Consultant
from curbside.knowledge_base.glossary import glossary
from curbside.tracing import TraceStore

pytestmark = pytest.mark.real
CPU = {"profile": "cpu"}


def test_demo_reads_nodules_flags_the_note_and_sets_the_prior_aside(home):
    result = curbside.consult(demo_case(), CPU)
    (answer,) = result.answers
    assert (answer.answer, answer.validated, answer.conflict, answer.needs_review) == (["yes"], True, True, True)
    assert ("nodules" in [d.finding for d in result.discrepancies], result.priors[0].used) == (True, False)
    assert "zone" in answer.regions[0].zone
    assert answer.citations
    for citation in answer.citations:
        assert "model-written, not clinically reviewed" in citation.source
        assert any(citation.quote in passage.text for passage in glossary())
    assert {run["run_type"] for run in TraceStore(home).runs(result.trace_id)} == {"chain", "tool", "retriever"}


def test_the_chest_reader_copes_with_borders_and_contrast_and_a_negative(tmp_path):
    film, consultant = read_image(demo_case().images[0]).within(900), Consultant(CPU | {"retrieval": False})
    other = ImageOps.expand(film.point(lambda value: 255 * (value / 255) ** 0.6), (300, 40), fill=0)
    answers = []
    for image in (film, other, ImageOps.invert(film)):
        image.save(tmp_path / "film.png")
        case = {"images": [tmp_path / "film.png"], "region": "chest", "questions": [{"id": "nodules"}]}
        answers += consultant.consult(case).answers
    assert [answer.answer for answer in answers] == [["yes"]] * 3


def test_the_cpu_panel_gives_a_leaning_only_on_request_and_never_an_answer():
    case = {"images": demo_case().images, "questions": ["Is there a rib fracture?"]}
    (answer,) = curbside.consult(case, CPU).answers
    assert (answer.status, answer.votes) == ("abstained", [])
    (answer,) = curbside.consult(case, CPU | {"whole_panel": True}).answers
    assert (answer.status, len(answer.leaning), len(answer.votes), answer.validated) == ("abstained", 1, 2, False)


def test_skin_photo_gets_the_nine_answers(data):
    photo = data / "pad-ufes-20" / "images" / "PAT_1008_59_297.png"
    result = curbside.consult({"images": [photo], "history": "An itchy spot on the cheek for about eight months."}, CPU)
    assert result.specialty == "dermatology"
    for name in ("extent", "site", "size", "onset", "morphology", "itch", "colour", "count", "texture"):
        assert result.answer_to(name).leaning
    assert (result.answer_to("onset").answer, result.answer_to("itch").answer) == (["within months"], ["yes"])
