"""Real training with peft and TRL, on a tiny random model of SmolVLM's architecture."""

import json
import sys

import pytest
import torch
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

import curbside
from curbside.finetuning import trainer
from curbside.finetuning.examples import Collator, examples_of
from curbside.finetuning.recipe import Recipe
from curbside.models.hf.backend import TransformersBackend
from curbside.models.hub import locate
from curbside.specialties import Catalog

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    source, folder = locate("HuggingFaceTB/SmolVLM-256M-Instruct").folder, tmp_path_factory.mktemp("tiny")
    config = AutoConfig.from_pretrained(source)
    small = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config.vision_config.update(small)
    config.text_config.update(small | {"num_key_value_heads": 2, "head_dim": 16})
    torch.manual_seed(0)
    AutoModelForImageTextToText.from_config(config, dtype=torch.float32).save_pretrained(folder)
    AutoProcessor.from_pretrained(source).save_pretrained(folder)
    return folder


def test_the_loss_is_on_the_answer_alone(tiny, film):
    questions = [
        {"text": "Is it red?", "gold": "yes"},
        {"text": "Which?", "options": ["mass", "cyst"], "gold": "mass"},
        {"text": "Which ones?", "options": ["mass", "cyst", "scar"], "max_answers": 2, "gold": ["scar", "cyst"]},
    ]
    runner = TransformersBackend(str(tiny), share_prefix=False).runner
    labels = [
        Collator(runner, False)([example])["labels"]
        for example in examples_of([curbside.Case(images=[film], questions=questions)], Catalog())
    ]
    taught = [runner.prompter.tokenizer.decode(each[each >= 0]) for each in labels]
    assert taught == [f" {answer}<end_of_utterance>" for answer in ("Yes", "B", "cyst, scar")]


@pytest.mark.parametrize("full", [False, True])
def test_it_learns_resumes_and_gives_a_model_that_loads(tiny, labelled, config, monkeypatch, capsys, full):
    recipe = Recipe(full=full, batch=2, epochs=2, save_steps=2, learning_rate=0.02)
    options = {"model": str(tiny), "recipe": recipe, "config": config.changed(dtype="float32")}
    data, on_log = labelled(), trainer._Watcher.on_log

    def interrupt(self, args, state, control, **more):
        if state.global_step == 3:
            raise KeyboardInterrupt
        on_log(self, args, state, control, **more)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer._Watcher, "on_log", interrupt)
        curbside.finetune(data, "tuned", **options)
    capsys.readouterr()
    run = curbside.finetune(data, "tuned", **options)
    output, errors = capsys.readouterr()
    assert (output, "Step 2 of 6" in errors, "Step 3 of 6" in errors) == ("", False, True)
    losses, (scores,) = run.summary["losses"], run.summary["held_out"]
    assert (len(losses), losses[-1] < losses[0]) == (6, True)
    assert run.summary.get("merge_difference", 0) < 1e-5
    assert bool(run.summary["warnings"]) == (scores["after"] < scores["before"])
    assert json.loads((run.folder / "held-out-1/summary.json").read_text())["arms"]["after"]["failed"] == 0


def test_a_missing_extra_is_named_with_a_command_that_works(labelled, config, monkeypatch):
    monkeypatch.delitem(sys.modules, "curbside.finetuning.trainer")
    monkeypatch.setitem(sys.modules, "trl", None)
    with pytest.raises(curbside.InputError, match=r"trl is missing.*pip install '\.\[finetune\]'"):
        curbside.finetune(labelled(), "tuned", model="any", config=config)
