"""A model that says which option a reply gives."""

from curbside.cases.evidence import Query
from curbside.errors import CurbsideError
from curbside.models import Ask, Model
from curbside.text.choices import without_thoughts
from curbside.text.replies import Said

_NO_ANSWER = "it gives no clear answer"


def by_judge(judge: Model, text: str, query: Query) -> Said:
    """The judge sees the question and the reply, and never the image or the label."""
    plain = without_thoughts(text)
    if not query.options:
        return Said([plain], "ok") if plain else Said()
    if exact := query.option(plain.strip(" .")):
        return Said([exact], "ok")
    context = f'Someone was asked: "{query.text}"\nThey replied: "{plain}"'
    if query.multi:
        asks = [
            Ask(question=f'Does their answer include "{o}"?', options=("yes", "no"), context=context)
            for o in query.options
        ]
    else:
        asks = [Ask(question="Which answer did they give?", options=(*query.options, _NO_ANSWER), context=context)]
    choices = judge.choose(None, asks)
    if fault := next((choice for choice in choices if choice.outcome != "ok"), None):
        raise CurbsideError(f"the judge {judge.name} gave no verdict: {fault.error or fault.outcome}")
    best = [max(choice.probabilities, key=choice.probabilities.__getitem__) for choice in choices]
    if query.multi:
        best = [option for option, verdict in zip(query.options, best, strict=True) if verdict == "yes"]
    return Said(best, "ok") if best and _NO_ANSWER not in best else Said()
