"""A history as it was given, in stretches that say what became of each."""

from itertools import groupby

from curbside.cases.results import Result

# The later of these wins where two overlap.
USES = {"fact": "used", "claim": "checked against the image", "sign": "warning sign"}


def marked(text: str, result: Result) -> list[tuple[str, str]]:
    """Each stretch, with its key in `USES`, or with "" if nothing was taken from it."""
    quotes = {
        "fact": [fact.quote for fact in result.history_form] + [q for answer in result.answers for q in answer.quotes],
        "claim": result.claims,
        "sign": [sign.quote for sign in result.red_flags + result.emergency_signs],
    }
    uses = [""] * len(text)
    for use, own in quotes.items():
        for quote in filter(None, set(own)):
            start = text.find(quote)
            while start >= 0:
                uses[start : start + len(quote)] = [use] * len(quote)
                start = text.find(quote, start + len(quote))
    stretches, start = [], 0
    for use, run in groupby(uses):
        end = start + len(list(run))
        stretches.append((text[start:end], use))
        start = end
    return stretches
