"""torchxrayvision's own loader, labels and thresholds, on weights that give a set score to every film."""

import json
import sys
from pathlib import Path

import pytest
from PIL import Image
from scipy.special import logit

from curbside import InputError, doctor
from tests.servers import mock

pytestmark = pytest.mark.panel_only

xrv = pytest.importorskip("torchxrayvision")
DENSENET, RESNET = "densenet121-res224-all", "resnet50-res512-all"
QUESTIONS = {"Pneumothorax": "Is there a pneumothorax?", "Effusion": "Is there a pleural effusion?"}


@pytest.fixture
def weights(monkeypatch, tmp_path):
    """Write a file of weights where the library looks for it. Its addresses lead only to a mock."""
    import torch
    import torchvision

    def write(name, **scores):
        card, bias = xrv.models.model_urls[name], torch.full((18,), -12.0)
        for label, score in scores.items():
            bias[card["labels"].index(label)] = logit(score)
        model = torchvision.models.resnet50(num_classes=18) if name == RESNET else xrv.models.DenseNet()
        last = model.fc if name == RESNET else model.classifier
        last.weight.data.zero_()
        last.bias.data = bias
        if name == RESNET:
            model.conv1 = torch.nn.Conv2d(1, 64, 7, 2, 3, bias=False)
        torch.save(model.state_dict() if name == RESNET else model, tmp_path / "weights.pt")
        return f"xrv:{name}"

    monkeypatch.setattr(xrv.utils, "get_cache_dir", lambda: str(tmp_path))
    monkeypatch.setattr(xrv.utils, "warning_log", {})
    with mock(lambda _: (200, b"weights", {})) as server:
        for card in xrv.models.model_urls.values():
            monkeypatch.setitem(card, "weights_url", f"{server.url}/weights.pt")
        yield write


@pytest.mark.parametrize(
    ("label", "times", "said"),
    [("Pneumothorax", 15, ["yes"]), ("Pneumothorax", 1 / 15, ["no"]), ("Effusion", 0.77, []), ("Effusion", 1.2, [])],
)
def test_a_yes_and_a_no_are_equally_far_from_the_threshold(ask, weights, label, times, said):
    card = xrv.models.model_urls[DENSENET]
    reader = weights(DENSENET, **{label: times * card["op_threshs"][card["labels"].index(label)]})
    (answer,) = ask(question=QUESTIONS[label], readers=[reader], reflection=False).answers
    assert (answer.votes[0].model, answer.answer, answer.leaning) == (reader, said, ["yes" if times > 1 else "no"])


def test_the_resnets_thresholds_are_taken_out_of_their_second_sigmoid(ask, weights):
    reader = weights(RESNET, Pneumothorax=0.3)
    assert ask(question=QUESTIONS["Pneumothorax"], readers=[reader], reflection=False).answers[0].answer == ["yes"]


def test_weights_that_lack_a_label_read_the_others(ask, weights):
    reader = weights("densenet121-res224-chex", Pneumothorax=0.5)
    case = {"questions": [QUESTIONS["Pneumothorax"], "Are there nodules in the lungs?"]}
    result = ask(case=case, readers=[reader], reflection=False)
    assert [answer.votes[0].model for answer in result.answers] == [reader, "scripted:a"]
    assert not any("declined" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("name", "label", "message"),
    [
        ("densenet121-res224-chex", "Mass", "has no label 'Mass'"),
        (RESNET, "Lung Lesion", "has no label 'Lung Lesion'"),
        ("densenet-other", "Mass", f"Use one of: {DENSENET}"),
    ],
)
def test_what_the_weights_cannot_read_is_refused_at_once(ask, weights, name, label, message):
    with pytest.raises(InputError, match=message):
        ask(readers=[{"model": f"xrv:{name}", "labels": {label: "nodules"}}])


def test_a_dark_film_gives_clean_json_and_no_percentage(cli, weights, film):
    Image.open(film).point(lambda grey: grey // 2).save("dark.png")
    with Path("curbside.toml").open("a") as settings:
        settings.write(f'readers = ["{weights(DENSENET, Pneumothorax=0.15)}"]')
    command = ["consult", "dark.png", "--region", "chest", "--question", QUESTIONS["Pneumothorax"]]
    assert json.loads(cli(*command, "--json")[1])["answers"][0]["answer"] == ["yes"]
    shown = cli(*command)[1]
    assert ("not validated" in shown, "%" in shown) == (True, False)


def test_the_doctor_fetches_the_weights_and_says_where_they_are(config, weights, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(doctor, "local_models", lambda _: [])
    config = config.changed(readers=[f"xrv:{DENSENET}"])
    states = [doctor.examine(config, download)["models"][0]["state"] for download in (False, True)]
    assert (states, capsys.readouterr().out) == (["missing: use --download", f"on this machine, in {tmp_path}"], "")


def test_the_missing_extra_is_named_as_it_is_installed(ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchxrayvision", None)
    with pytest.raises(InputError, match=r"pip install '\.\[xrv\]'"):
        ask(readers=[f"xrv:{DENSENET}"])
