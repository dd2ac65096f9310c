"""Trying a model on a tiny synthetic case, so that a retired model or a wrong key is found before a patient's case."""

from PIL import Image, ImageDraw
from pydantic import BaseModel, ConfigDict

from curbside.cases.pixels import Picture
from curbside.models.interface import CHECK_THE_MODEL, Ask, Request
from curbside.models.model import Model

_COLOURS = ("red", "blue")
_ASK = Ask(question="What colour is the circle?", options=(*_COLOURS, "green"))
_TOOL = {
    "name": "look_up",
    "description": "Gives the meaning of a code.",
    "parameters": {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]},
}
_NOT_TRIED = "not tried"


class _Sum(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})

    total: int


class ModelCheck(BaseModel):
    """What works. With a `problem`, the model cannot serve in a consult."""

    model: str
    images: str = _NOT_TRIED
    logprobs: str = _NOT_TRIED
    schemas: str = _NOT_TRIED
    tools: str = _NOT_TRIED
    context: str = _NOT_TRIED
    snapshot: str = ""
    problem: str = ""


def check_model(model: Model, needs_images: bool = True) -> ModelCheck:
    check = ModelCheck(model=model.name)
    (plain,) = model.choose(None, [Ask(question="Is snow white?", options=("yes", "no"))])
    if plain.outcome == "errored":
        check.problem = (plain.error or "errored").removesuffix(CHECK_THE_MODEL).strip()
        return check
    choices = [model.choose(_circle(colour), [_ASK])[0] for colour in _COLOURS]
    seen = tuple(max(c.probabilities, key=c.probabilities.__getitem__, default="") for c in choices)
    check.images = "yes" if seen == _COLOURS else "no"
    if check.images == "no" and needs_images:
        refusal = next((choice.error for choice in choices if choice.error), None)
        check.problem = f"it did not tell a red circle from a blue one ({refusal or 'it may not be given the image'})"
    check.logprobs = _yes(any(choice.basis in ("logprobs", "likelihood") for choice in [plain, *choices]))

    form, reply = model.fill(None, Request(instruction="What is 2 + 3?", max_tokens=48), _Sum)
    check.schemas = "no" if not form else "in words only" if "schema" in reply.unsupported else "yes"
    request = Request(instruction="Use the tool to look up code K7.", tools=[_TOOL], may_call=True, max_tokens=64)
    check.tools = _yes(bool(model.write(None, [request])[0].tool_calls))
    size = model.backend.context_size()
    check.context, check.snapshot = f"{size:,} tokens" if size else "not stated", plain.snapshot
    return check


def _yes(works: bool) -> str:
    return "yes" if works else "no"


def _circle(colour: str) -> Picture:
    image = Image.new("RGB", (128, 128), "white")
    ImageDraw.Draw(image).ellipse((16, 16, 112, 112), colour)
    return Picture.of(image, "PNG")
