"""The adapters, on real architectures with random weights: medical weights cannot be assumed to be at hand."""

import pytest

import curbside
from curbside.cases.demo import demo_case
from curbside.config import Specialist
from curbside.models.hub import locate
from curbside.readers.pretrained.zero_shot import ZeroShot

QUESTION = "Is there a pleural effusion?"


@pytest.fixture
def classifier(tmp_path):
    from transformers import ViTConfig, ViTForImageClassification, ViTImageProcessor

    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 16,
        "image_size": 32,
    }
    model = ViTForImageClassification(
        ViTConfig(**sizes, id2label={0: "Normal", 1: "Left Effusion", 2: "Right Effusion"})
    )
    model.classifier.weight.data.zero_()
    model.classifier.bias.data[:] = model.classifier.bias.new_tensor([1, 3, 4]).log()
    model.save_pretrained(tmp_path / "vit")
    ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path / "vit")
    return f"classifier:{tmp_path / 'vit'}"


@pytest.mark.parametrize(("multi_label", "yes"), [(None, 7 / 8), (True, 4 / 5)])
@pytest.mark.panel_only
def test_a_classifiers_labels_are_mapped_to_findings(ask, classifier, multi_label, yes):
    reader = {
        "model": classifier,
        "labels": {"left effusion": "effusion", "Right Effusion": "effusion"},
        "multi_label": multi_label,
    }
    (answer,) = ask(question=QUESTION, readers=[reader]).answers
    assert (answer.answer, answer.validated, answer.votes[0].model) == (["yes"], False, classifier)
    assert answer.probabilities["yes"] == pytest.approx(yes)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({}, "map its labels"),
        ({"Fluid": "effusion"}, "Its labels are: Normal"),
        ({"Normal": "fluid"}, "is not a finding"),
    ],
)
def test_a_wrong_map_is_refused(ask, classifier, labels, message):
    with pytest.raises(curbside.InputError, match=message):
        ask(readers=[{"model": classifier, "labels": labels}])


def test_scores_of_phrases_with_capitals_are_not_taken_from_an_earlier_cache(config, tmp_path):
    def revision(normal):
        settings = Specialist(model=f"zero-shot:{tmp_path}", labels={"an effusion": "effusion"}, normal=normal)
        return ZeroShot(settings, config).revision()

    assert revision("a normal x-ray") == locate(str(tmp_path)).revision != revision("a normal X-ray")


@pytest.mark.real
@pytest.mark.panel_only
def test_siglip_zero_shot_tells_a_chest_film_from_a_hand_and_a_puppy(ask):
    reader = {
        "model": "zero-shot:google/siglip-base-patch16-224",
        "labels": {"a chest x-ray": "effusion", "a photo of a puppy": "nodules"},
        "normal": "an x-ray of a hand",
    }
    result = ask(case={"images": demo_case().images, "questions": [QUESTION, "Any nodules?"]}, readers=[reader])
    assert result.answers[0].probabilities["yes"] > 0.9 > 0.1 > result.answers[1].probabilities["yes"]
