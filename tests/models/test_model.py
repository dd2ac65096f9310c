from pydantic import BaseModel

from curbside.cases.images import read_image
from curbside.models import Ask, Models, Request

ASK = Ask(question="Which?", options=("b", "c", "a"))


def test_the_order_of_options_never_reaches_the_prompt():
    assert ASK.prompt == Ask(question="Which?", options=("c", "a", "b")).prompt
    assert Ask(question="Q?", options=("no", "yes")).prompt == Ask(question="Q?", options=("Yes", "No")).prompt


def test_cache_is_keyed_on_revision_pixels_and_prompt(config, model, make_image, monkeypatch):
    first, second = (read_image(make_image(f"{seed}.png", seed)) for seed in (1, 2))

    def computed(picture, ask):
        before = len(model.calls)
        Models(config.changed(cache=True)).get("scripted:a").choose(picture, [ask])
        return len(model.calls) > before

    assert [computed(first, ASK), computed(first, ASK), computed(second, ASK)] == [True, False, True]
    assert computed(first, ASK.model_copy(update={"context": "more"}))
    monkeypatch.setattr(model, "identity", lambda: {"revision": "2"})
    assert computed(first, ASK)


def test_non_finite_scores_are_an_error_and_are_not_cached(config, model):
    boundary = Models(config.changed(cache=True)).get("scripted:a")
    model.script = lambda ask, picture: dict.fromkeys(ask.options, float("nan"))
    assert boundary.choose(None, [ASK])[0].outcome == "errored"
    model.script = lambda ask, picture: "c"
    assert boundary.choose(None, [ASK])[0].probabilities["c"] == 0.95


def test_writing_to_a_schema(config, model):
    class Form(BaseModel):
        size: int

    boundary, request = Models(config.changed(cache=False)).get("scripted:a"), Request(instruction="Size?")
    model.reply = lambda request, picture: 'Here: ```{"size": 3}```'
    assert boundary.fill(None, request, Form)[0] == Form(size=3)
    model.reply = lambda request, picture: "It is small."
    form, reply = boundary.fill(None, request, Form)
    assert (form, reply.outcome) == (None, "unparsed")
