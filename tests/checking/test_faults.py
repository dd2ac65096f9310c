"""What a consult makes of an image's faults, on the scripted panel."""

import csv
import io

import pytest

from curbside.cases.faults import FAULTS
from curbside.graph import Consultant
from curbside.reports import html, worklist
from curbside.specialties import Catalog
from tests.agents.test_written import Reasoner
from tests.servers import mock

pytestmark = pytest.mark.panel_only

QUESTIONS = [{"id": "pneumothorax"}, {"id": "cardiomegaly"}, "Is this chest X-ray normal?"]


@pytest.fixture
def consult(config, model, film):
    model.script = lambda ask, picture: 0.02

    def run(questions=QUESTIONS, **marks):
        consultant = Consultant(config)
        referral = consultant.admit({"images": [film], "region": "chest", "questions": questions})
        referral.images[0] = referral.images[0].model_copy(update=marks)
        return consultant.consult(referral)

    return run


@pytest.mark.parametrize(
    ("faults", "answered"),
    [
        ([], [True, True, True]),
        (["apices_cut_off"], [False, True, False]),
        (["bases_cut_off"], [False, False, False]),
        (["photographed"], [False, False, False]),
        (["maybe_mirrored"], [True, True, False]),
    ],
)
def test_a_fault_withholds_the_no_that_it_bears_on(consult, faults, answered):
    result = consult(faults=faults)
    assert [answer.reason_code for answer in result.answers] == [None if a else "image_fault" for a in answered]


def test_a_fault_withholds_no_yes(consult, model):
    model.script = lambda ask, picture: 0.98
    assert consult(faults=["apices_cut_off"]).answers[0].answer == ["yes"]


def test_a_film_that_may_be_mirrored_answers_for_no_side(consult, model):
    model.script = lambda ask, picture: "left"
    side = [{"text": "Which lung is larger?", "options": ["left", "right"]}]
    assert consult(side).answers[0].answer == ["left"]
    assert consult(side, faults=["maybe_mirrored"]).answers[0].reason_code == "side_unknown"


def test_a_reasoner_sees_a_poor_image_and_names_no_side_of_a_mirrored_one(film, small_encoders):
    effusion = {"name": "pleural effusion", "where": "left base", "probability": 0.9}
    reasoner = Reasoner({"findings": [effusion]}, synthesis={"summary": "A left pleural effusion."})
    with mock(reasoner) as server:
        settings = {"reasoner": f"openai:r@{server.url}", "retrieval": False, "probes": {"shipped": False}}
        consultant = Consultant(settings | {"profile": "cpu"})
        referral = consultant.admit({"images": [film], "region": "chest"})
        referral.images[0].faults = ["maybe_mirrored", "blurred"]
        result = consultant.consult(referral)
    assert "pleural effusion (base of one side" in result.impression.headline
    assert "left" not in result.impression.summary + result.draft
    assert "the image is blurred" in reasoner.calls[-1][1]["image_check"][-1]


def test_repairs_and_remedies_are_shown_everywhere(consult, config):
    result = consult(repairs=["cut_out", "turned"], faults=["bases_cut_off"])
    (row,) = csv.DictReader(io.StringIO(worklist.as_csv([worklist.WorklistItem("a", result=result)])))
    page = html.consult_report([result], Consultant(config).tools.images)
    for shown in (" ".join(result.warnings), result.draft, row["image_check"], page):
        assert "cut out of its surroundings and turned upright" in shown
        assert "the lung bases are cut off. Send the whole film" in shown
    assert "the lung bases are cut off" in result.impression.summary.lower()
    assert "Send the whole film" in result.impression.next_step


def test_every_spared_finding_exists():
    assert {name for fault in FAULTS.values() for name in fault.spares} <= set(Catalog([]).get("radiology").questions)
