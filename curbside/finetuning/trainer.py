"""Training with TRL, and merging the adapter into a model that `hf:` loads."""

import gc
import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel
from transformers import PrinterCallback, TrainerCallback
from trl import SFTConfig, SFTTrainer

from curbside.config import Config
from curbside.finetuning.examples import Collator, Example
from curbside.finetuning.recipe import Recipe
from curbside.models.cache import Cache, lending
from curbside.models.hardware import choose_device
from curbside.models.hf.backend import TransformersBackend
from curbside.models.hf.runners import PlainRunner
from curbside.storage import read_text, write_atomically

_WHOLE = "complete"


class _Watcher(TrainerCallback):
    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        if "loss" in logs:
            print(f"Step {state.global_step} of {state.max_steps}: loss {float(logs['loss']):.3f}", file=sys.stderr)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        """A checkpoint that a kill cut short lacks this mark, and is not resumed from."""
        (Path(args.output_dir) / f"checkpoint-{state.global_step}" / _WHOLE).touch()


def _load(name: str, config: Config, quantize: str = "none") -> PlainRunner:
    return TransformersBackend(name, config.device, config.dtype, share_prefix=False, quantize=quantize).runner


def _quantization(recipe: Recipe, config: Config) -> str:
    if recipe.full:
        return "none"
    if choose_device(config.device).startswith("cuda") and not find_spec("bitsandbytes"):
        print("bitsandbytes is missing, so training is unquantised. The cuda extra has it.", file=sys.stderr)
        return "none"
    return "nf4"


def train(name: str, examples: list[Example], recipe: Recipe, folder: Path, config: Config) -> dict[str, Any]:
    """Train, or go on from the last whole checkpoint, and leave the model in `folder / "model"`."""
    record = folder / "training.json"
    if record.exists() and (folder / "model").exists():
        return json.loads(read_text(record))
    runner = _load(name, config, _quantization(recipe, config))
    model, device = runner.model, runner.model.device.type
    half = model.dtype == torch.bfloat16
    decoder = set(model.get_decoder().modules())
    targets = [
        path for path, module in model.named_modules() if module in decoder and isinstance(module, torch.nn.Linear)
    ]
    lora = LoraConfig(r=recipe.rank, lora_alpha=recipe.alpha, lora_dropout=recipe.dropout, target_modules=targets)
    if recipe.full:  # small updates vanish in bfloat16 weights
        model.float()
    arguments = SFTConfig(
        output_dir=str(folder / "checkpoints"),
        per_device_train_batch_size=1,
        gradient_accumulation_steps=recipe.batch,
        num_train_epochs=recipe.epochs,
        learning_rate=recipe.learning_rate,
        optim="adamw_torch",
        save_steps=recipe.save_steps,
        save_total_limit=2,
        logging_steps=1,
        seed=recipe.seed,
        use_cpu=device == "cpu",
        bf16=half,
        activation_checkpointing=device == "cuda",
        max_length=None,
        dataset_kwargs={"skip_prepare_dataset": True},
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        disable_tqdm=True,
        report_to="none",
    )
    torch.manual_seed(recipe.seed)
    collate = Collator(runner, frozen_tower=not recipe.full)
    trainer = SFTTrainer(
        model,
        arguments,
        collate,
        Dataset.from_list(examples),
        processing_class=runner.prompter.processor,
        callbacks=[_Watcher()],
        peft_config=None if recipe.full else lora,
    )
    trainer.remove_callback(PrinterCallback)
    checkpoints = [mark.parent for mark in (folder / "checkpoints").glob(f"*/{_WHOLE}")]
    last = max(checkpoints, key=lambda path: int(path.name.partition("-")[2]), default=None)
    with lending(Cache(config.home) if config.cache else None):
        trainer.train(resume_from_checkpoint=str(last) if last else None)
    found: dict[str, Any] = {"losses": [float(entry["loss"]) for entry in trainer.state.log_history if "loss" in entry]}
    if not recipe.full:
        trainer.model.save_pretrained(folder / "adapter")
        del trainer, model, runner, collate, decoder
        gc.collect()
        runner = _load(name, config)  # 4-bit weights cannot take a merge
        model, found["merge_difference"] = _merge(runner, folder / "adapter", examples[:2])
    partial = folder / "model.partial"
    model.save_pretrained(partial)
    runner.prompter.processor.save_pretrained(partial)
    write_atomically(record, json.dumps(found))
    shutil.rmtree(folder / "model", ignore_errors=True)
    partial.rename(folder / "model")
    return found


def _merge(runner: PlainRunner, adapter: Path, examples: list[Example]) -> tuple[Any, float]:
    """The merged model, and the most that any answer token's probability moved in the merge."""
    batches = [Collator(runner, frozen_tower=True)([example]) for example in examples]

    def probabilities(model: Any) -> torch.Tensor:
        answers = []
        for batch in batches:
            with torch.no_grad():
                logits = model(**{name: value for name, value in batch.items() if name != "labels"}).logits
            answers.append(logits[0, :-1][batch["labels"][0, 1:] >= 0])
        return torch.cat(answers).float().softmax(-1)

    adapted = PeftModel.from_pretrained(runner.model, adapter).eval()
    before = probabilities(adapted)
    merged = adapted.merge_and_unload()
    return merged, float((probabilities(merged) - before).abs().max())
