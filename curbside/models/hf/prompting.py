"""Turning text and a picture into a model's own inputs."""

import re
from collections.abc import Sequence
from typing import Any

from curbside.cases.pixels import Picture
from curbside.errors import ModelError
from curbside.models.interface import Ask, Shot, with_context

# Each family's switch for tiling. A processor gets only the ones that it has.
_ONE_TILE = {"do_image_splitting": False, "crop_to_patches": False, "do_pan_and_scan": False}
_LONGEST_EDGE = 1024
_IMAGE_ALLOWANCE = 3000


class Prompter:
    def __init__(self, processor: Any, context_length: int) -> None:
        self.processor, self.tokenizer, self.context_length = processor, processor.tokenizer, context_length
        self._one_tile = {k: v for k, v in _ONE_TILE.items() if hasattr(processor.image_processor, k)}
        reserved = {*self.tokenizer.all_special_tokens, *self.tokenizer.get_added_vocab(), "<image>"}
        markers = sorted((token for token in reserved if re.fullmatch(r"[<\[].+[>\]]", token)), key=len, reverse=True)
        self._markers = re.compile("|".join(map(re.escape, markers)))

    def render(self, context: str, instruction: str, has_image: bool, lead_in: str = "") -> tuple[str, list[str]]:
        """The chat prompt, and a warning if the context had to be cut. `lead_in` starts the model's reply."""
        context, instruction = self._defuse(context), self._defuse(instruction)
        room = self.context_length - len(self._ids(instruction)) - min(_IMAGE_ALLOWANCE, self.context_length // 2)
        if room < 0:
            raise ModelError("the question is too long for this model's context")
        warnings = []
        if context and len(ids := self._ids(context)) > room:
            context = self._defuse(self.tokenizer.decode(ids[len(ids) - room :]))
            warnings.append(f"The text was too long for a model, which saw its last {room} of {len(ids)} tokens.")
        content = [{"type": "image"}] * has_image + [{"type": "text", "text": with_context(context, instruction)}]
        prompt = self._chat([{"role": "user", "content": content}])
        if lead_in:
            prompt += lead_in if prompt[-1].isspace() else f" {lead_in}"
        return prompt, warnings

    def _chat(self, messages: list[dict[str, Any]]) -> str:
        """With thinking off. Where a template opens a thought whatever it is told, that thought is closed."""
        switch = {"enable_thinking": False} if "enable_thinking" in str(self.processor.chat_template) else {}
        prompt = self.processor.apply_chat_template(messages, add_generation_prompt=True, **switch)
        if opened := re.search(r"<(think|thinking|reasoning)>\s*$", prompt):
            prompt += f"\n</{opened[1]}>\n\n"
        return prompt

    def reply(self, answer: str, spaced: bool) -> str:
        """An answer as the model would write it, to the end of its turn."""
        turns = [
            {"role": role, "content": [{"type": "text", "text": text}]}
            for role, text in (("user", "?"), ("assistant", "@@"))
        ]
        return (
            " " * spaced + self._defuse(answer) + self.processor.apply_chat_template(turns).rpartition("@@")[2].rstrip()
        )

    def tokens(self, prompt: str) -> list[int]:
        """A prompt's tokens, with the image still a single placeholder."""
        return self.tokenizer(prompt, add_special_tokens=self._needs_start(prompt))["input_ids"]

    def inputs(self, prompt: str, picture: Picture | None) -> Any:
        special = self._needs_start(prompt)
        if picture is None:
            return self.tokenizer([prompt], add_special_tokens=special, return_tensors="pt")
        return self._with_images(prompt, [picture])

    def few_shot(self, shots: Sequence[Shot], picture: Picture, ask: Ask) -> Any:
        """A conversation in which each example, with its own image, has been answered."""
        messages: list[dict[str, Any]] = []
        for _, asked, answer in [*shots, (picture, ask, None)]:
            messages.append(
                {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": self._defuse(asked.prompt)}]}
            )
            said = [label.capitalize() for label, option in asked.labels.items() if option == answer]
            messages += [{"role": "assistant", "content": [{"type": "text", "text": label}]} for label in said]
        prompt = self._chat(messages)
        return self._with_images(prompt, [*(shot[0] for shot in shots), picture])

    def _with_images(self, prompt: str, pictures: Sequence[Picture]) -> Any:
        # Models that take any resolution have no tiles to switch off, and would spend thousands of tokens.
        images = [picture.within(_LONGEST_EDGE).convert("RGB") for picture in pictures]
        special = self._needs_start(prompt)
        return self.processor(
            text=[prompt], images=[images], add_special_tokens=special, return_tensors="pt", **self._one_tile
        )

    def label_tokens(self, label: str) -> list[int]:
        """The single tokens that spell a label, with or without a space and a capital."""
        spellings = {space + word for space in ("", " ") for word in (label, label.capitalize())}
        found = sorted({ids[0] for ids in map(self._ids, spellings) if len(ids) == 1})
        if not found:
            raise ModelError(f"this model's tokenizer has no single token for {label!r}")
        return found

    def _ids(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False)["input_ids"]

    def _needs_start(self, prompt: str) -> bool:
        return not (self.tokenizer.bos_token and prompt.startswith(self.tokenizer.bos_token))

    def _defuse(self, text: str) -> str:
        """A space inside `<image>` or a chat token keeps it plain text."""
        return self._markers.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)
