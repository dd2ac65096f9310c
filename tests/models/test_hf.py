"""The transformers back end, on tiny random models of three families."""

import pytest
import torch
import transformers as hf

from curbside.cases.images import read_image
from curbside.models import Ask, Request
from curbside.models.batching import in_batches
from curbside.models.hf.backend import TransformersBackend
from curbside.models.hf.runners import PlainRunner
from curbside.models.hf.shared import SharedRunner
from curbside.models.hub import locate

pytestmark = pytest.mark.real
SMOL = "HuggingFaceTB/SmolVLM-256M-Instruct"
ASKS = [
    Ask(question="Is there a mass?", options=("yes", "no")),
    Ask(question="Is there a rash?", options=("yes", "no"), context="{x} <image><end_of_utterance> <|image_pad|>"),
    Ask(question="Which organ?", options=("lung", "liver", "brain")),
    Ask(question="Is there a mass?", options=("yes", "no"), context="A long history. " * 220),
]
TEXT = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "initializer_range": 0.3,
    "max_position_embeddings": 4096,
}
VISION = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def template(image):
    parts = "{% for p in m['content'] %}{{ '" + image + "' if p['type'] == 'image' else p['text'] }}{% endfor %}"
    return "{% for m in messages %}User: " + parts + "\n{% endfor %}Assistant:"


def tokenizer(**tokens):
    return hf.AutoTokenizer.from_pretrained(locate(SMOL).folder, extra_special_tokens=tokens)


def idefics():
    processor = hf.AutoProcessor.from_pretrained(locate(SMOL).folder)
    text = {"model_type": "llama", "vocab_size": len(processor.tokenizer), "pad_token_id": 2, **TEXT}
    vision = VISION | {"image_size": 512, "patch_size": 16}
    return processor, hf.Idefics3Config(
        text_config=text, vision_config=vision, scale_factor=4, image_token_id=49190, pad_token_id=2
    )


def qwen():
    words = tokenizer(
        image_token="<|image_pad|>",
        video_token="<|video_pad|>",
        vision_start_token="<|vision_start|>",
        vision_end_token="<|vision_end|>",
    )
    processor = hf.Qwen3VLProcessor(
        hf.Qwen2VLImageProcessor(patch_size=16),
        words,
        hf.Qwen3VLVideoProcessor(),
        chat_template=template("<|vision_start|><|image_pad|><|vision_end|>"),
    )
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    vision = {
        "depth": 2,
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_heads": 2,
        "out_hidden_size": 32,
        "deepstack_visual_indexes": [0],
    }
    ids = {
        f"{name}_token_id": getattr(words, f"{name}_token_id")
        for name in ("image", "video", "vision_start", "vision_end")
    }
    return processor, hf.Qwen3VLConfig(
        text_config=TEXT | {"vocab_size": len(words), "rope_parameters": rope}, vision_config=vision, **ids
    )


def gemma():
    words = tokenizer(image_token="<image_soft_token>", boi_token="<start_of_image>", eoi_token="<end_of_image>")
    images = hf.Gemma3ImageProcessor(size={"height": 32, "width": 32})
    processor = hf.Gemma3Processor(images, words, chat_template=template("<start_of_image>"), image_seq_length=4)
    return processor, hf.Gemma3Config(
        text_config=TEXT | {"vocab_size": len(words)},
        vision_config=VISION | {"image_size": 32, "patch_size": 8},
        mm_tokens_per_image=4,
        image_token_index=words.image_token_id,
    )


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folders = {}
    for family in (idefics, qwen, gemma):
        torch.manual_seed(0)
        folders[family] = folder = tmp_path_factory.mktemp(family.__name__)
        processor, config = family()
        processor.save_pretrained(folder)
        hf.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    return lambda family, **options: TransformersBackend(str(folders[family]), "cpu", "float32", **options)


@pytest.mark.parametrize("family", [idefics, qwen])
def test_the_shared_path_matches_the_plain_one(tiny, film, family):
    shared, plain = tiny(family), tiny(family, share_prefix=False)
    assert (type(shared.runner), type(plain.runner)) == (SharedRunner, PlainRunner)
    request = [Request(instruction="Describe it.", max_tokens=4)]
    for picture in (read_image(film), None):
        for fast, slow in zip(shared.choose(picture, ASKS), plain.choose(picture, ASKS), strict=True):
            assert fast.probabilities == pytest.approx(slow.probabilities, abs=1e-4)
            assert fast.input_tokens == slow.input_tokens
        assert shared.write(picture, request) == plain.write(picture, request)


def test_another_family_takes_the_plain_path(tiny, film):
    backend = tiny(gemma)
    assert type(backend.runner) is PlainRunner
    with_image, without = (backend.choose(picture, ASKS[:3]) for picture in (read_image(film), None))
    assert sum(with_image[2].probabilities.values()) == pytest.approx(1)
    assert with_image[0].probabilities != without[0].probabilities


def test_worked_examples_are_scored_on_the_cpu(tiny, film):
    class OnMps(torch.Tensor):
        """It has no float64 until it is moved."""

        def cpu(self):
            return self.as_subclass(torch.Tensor)

        def double(self):
            raise TypeError("MPS has no float64")

    def move(_, __, output):
        output.logits = output.logits.as_subclass(OnMps)

    backend, picture = tiny(idefics), read_image(film)
    backend.runner.model.register_forward_hook(move)
    choice = backend.choose_after([(picture, ASKS[0], "yes")], picture, ASKS[0])
    assert sum(choice.probabilities.values()) == pytest.approx(1)


def test_past_max_loaded_the_model_unused_for_longest_is_let_go(tiny):
    first, second, third = (tiny(idefics, max_loaded=2) for _ in range(3))
    kept, dropped = first.runner, second.runner
    assert first.runner is kept
    assert third.runner is not kept
    assert first.runner is kept
    assert second.runner is not dropped


def test_an_image_is_encoded_once_as_one_tile(tiny, film):
    backend, passes = tiny(idefics), []
    backend.runner.model.model.vision_model.register_forward_hook(lambda *call: passes.append(len(call[2][0])))
    backend.choose(read_image(film), ASKS[:2])
    backend.choose(read_image(film), ASKS[2:3])
    backend.write(read_image(film), [Request(instruction="Describe it.", max_tokens=2)])
    assert passes == [1]


def test_a_long_history_is_cut_with_a_warning_and_the_question_is_not(tiny):
    prompt, warnings = tiny(idefics).runner.prompter.render("word " * 9000, "Is there a mass?", True)
    assert "Is there a mass?" in prompt
    assert prompt.count("word") < 4096
    assert "too long" in warnings[0]


def test_a_thought_is_closed_and_labels_that_the_model_would_not_write_are_no_vote():
    backend = TransformersBackend(SMOL, dtype="float32")
    processor, ask = backend.runner.prompter.processor, Ask(question="Is snow white?", options=("yes", "no"))
    assert backend.choose(None, [ask])[0].outcome == "ok"
    usual = processor.chat_template
    processor.chat_template = usual + "<think>"
    assert backend.runner.prompter.render("", "?", False)[0].endswith("<think>\n</think>\n\n")
    processor.chat_template = usual + " The capital of the United States of"
    (choice,) = backend.choose(None, [ask])
    assert (choice.outcome, choice.probabilities) == ("unparsed", {})


@pytest.mark.parametrize("family", [idefics, qwen])
@pytest.mark.parametrize("many", [False, True])
def test_images_share_a_pass_and_do_not_depend_on_their_neighbours(tiny, make_image, family, many):
    backend, passes = tiny(family), []
    pictures = [read_image(make_image(f"{n}.png", n)) for n in range(4)]
    if not many:
        pictures[0] = pictures[0].derive(pictures[0].image.resize((200, 130)))
    jobs = list(zip(pictures, [ASKS, ASKS[:2], ASKS[1:3], ASKS[::-1]] if many else [[a] for a in ASKS], strict=True))
    backend.runner.model.base_model.register_forward_hook(lambda *_: passes.append(1))
    batched = list(in_batches(lambda job: backend.states(*job), jobs, 4))
    assert len(passes) <= (3 if many else 1)
    backend.forget()
    for job, together in zip(jobs, batched, strict=True):
        for (alone, own), (choice, states) in zip(backend.states(*job), together, strict=True):
            assert choice.probabilities == pytest.approx(alone.probabilities, abs=1e-4)
            assert (choice.input_tokens, abs(states - own).max() < 1e-3) == (alone.input_tokens, True)
