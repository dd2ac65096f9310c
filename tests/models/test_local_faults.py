"""Faults of local models and machines that need no weights to show."""

from types import SimpleNamespace

import pytest

from curbside import Config
from curbside.errors import ModelError


@pytest.mark.parametrize(("gib", "bfloat16", "profile"), [(16, False, "cpu"), (16, True, "gpu"), (32, False, "gpu")])
def test_the_profile_fits_the_card(monkeypatch, gib, bfloat16, profile):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda **_: bfloat16)
    monkeypatch.setattr("torch.cuda.get_device_properties", lambda _: SimpleNamespace(total_memory=gib * 2**30))
    assert Config().profile == profile


def test_fine_tuning_goes_on_unquantised_without_bitsandbytes(monkeypatch, capsys):
    from curbside.finetuning import trainer

    monkeypatch.setattr(trainer, "find_spec", lambda name: None)
    assert trainer._quantization(trainer.Recipe(), Config(device="cuda")) == "none"
    assert "unquantised" in capsys.readouterr().err


def test_a_family_that_hides_its_vision_tower_is_refused():
    from curbside.models.hf.tower import Tower

    config = SimpleNamespace(model_type="mllama")
    tower = Tower(SimpleNamespace(config=config, base_model=SimpleNamespace(config=config)), "")
    with pytest.raises(ModelError, match="mllama model does not show its vision tower"):
        tower.encode(SimpleNamespace(info=SimpleNamespace(id="a")), {})
