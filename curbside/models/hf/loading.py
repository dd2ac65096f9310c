"""Loading a vision-language model, and choosing the runner that suits it."""

from typing import Any

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor, BitsAndBytesConfig

from curbside.errors import ModelError
from curbside.models.hardware import quieten_transformers
from curbside.models.hf.prompting import Prompter
from curbside.models.hf.runners import PlainRunner
from curbside.models.hf.shared import SharedRunner
from curbside.models.hub import locate


def load_model(name: str, device: str, dtype: str, quantize: str) -> tuple[Any, Any]:
    """The model and its processor. 4-bit weights need CUDA. Elsewhere the model is loaded whole."""
    quieten_transformers()
    folder, precision, options = locate(name).folder, getattr(torch, dtype), {}
    if quantize == "nf4" and device.startswith("cuda"):
        nf4 = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=precision)
        options = {"quantization_config": nf4, "device_map": device}
    try:
        processor = AutoProcessor.from_pretrained(folder)
        model = AutoModelForImageTextToText.from_pretrained(folder, dtype=precision, **options)
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().split("\n")[0]
        raise ModelError(f"{name} cannot be loaded as an image-text-to-text model ({cause})") from None
    return (model if options else model.to(device)).eval(), processor


def runner_for(model: Any, processor: Any, identity: str, share_prefix: bool) -> PlainRunner:
    prompter = Prompter(processor, getattr(model.config.get_text_config(), "max_position_embeddings", 4096))
    runner = SharedRunner if share_prefix and SharedRunner.suits(model, prompter) else PlainRunner
    return runner(model, prompter, identity)
