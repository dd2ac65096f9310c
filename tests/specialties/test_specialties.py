import pytest

from curbside import InputError, Question
from curbside.specialties import Catalog, Specialty
from curbside.text.questions.queries import to_query

EYE = """
name = "ophthalmology"
regions = ["eye"]
[new_regions.eye]
words = 'eyes?|retina'
[questions.disc]
text = "Is the optic disc swollen?"
"""


@pytest.mark.parametrize(
    ("question", "template", "evidence"),
    [
        ({"id": "CQID025"}, "itch", "history"),
        ({"text": "Does it itch?"}, "itch", "history"),
        ({"text": "Does it itch?", "evidence": "image"}, "itch", "image"),
        ({"text": "Could this be malignant?"}, "cancer", "image"),
        ({"text": "Is this benign?"}, None, "image"),
        ({"text": "Where is it?", "options": ["arm", "leg"]}, "site", "both"),
        ({"text": "Does the patient have a fever?"}, None, "history"),
    ],
)
def test_evidence_comes_from_the_case_then_the_specialty_then_inference(question, template, evidence):
    query = to_query(Question(**question), Catalog().get("dermatology"))
    assert (query.template, query.evidence) == (template, evidence)


def test_a_new_specialty_needs_no_code(ask, tmp_path):
    (tmp_path / "eye.toml").write_text(EYE)
    result = ask(case={"specialty": "ophthalmology", "questions": []}, specialties=[tmp_path / "eye.toml"])
    assert (result.region, result.answer_to("disc").answer) == ("eye", ["yes"])


def test_a_dangling_name_is_refused(tmp_path):
    (tmp_path / "eye.toml").write_text(EYE + 'field = "missing"')
    with pytest.raises(InputError, match=r"eye.toml.*missing is not defined"):
        Catalog([tmp_path / "eye.toml"])


@pytest.mark.parametrize("key", ["out_of_scope", "outside"])
def test_what_is_out_of_scope_may_have_its_first_name(key):
    specialty = Specialty.model_validate({"name": "eye", "regions": [], "questions": {}, key: {"a burn": "burn"}})
    assert specialty.out_of_scope["a burn"].search("An acid burn.")
