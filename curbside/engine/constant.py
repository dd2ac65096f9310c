"""The best answer that looks at nothing."""

from collections import defaultdict
from collections.abc import Iterable

from curbside.cases.evidence import Query
from curbside.engine.rows import Row
from curbside.storage import digest

_ENOUGH = 20


def _keys(text: str, options: list[str]) -> list[str]:
    return [digest([text, sorted(options)]), digest(sorted(option.casefold() for option in options))]


def fit_constants(rows: Iterable[Row]) -> dict[str, list[str]]:
    """The answer of the highest score for each set of options, and for each question that is asked often."""
    groups, often = defaultdict(list), defaultdict(list)
    for row in (row for row in rows if row.gold):
        question, options = _keys(row.question, row.options)
        often[question].append(row)
        groups[options].append(row)
    groups.update({key: group for key, group in often.items() if len(group) >= _ENOUGH})
    return {key: _best(group) for key, group in groups.items()}


def _best(rows: list[Row]) -> list[str]:
    def total(answer: tuple[str, ...]) -> float:
        if rows[0].max_answers == 1:
            return sum(row.gold == list(answer) for row in rows)
        return sum(row.model_copy(update={"leaning": list(answer)}).credit for row in rows)

    return list(max(sorted({tuple(sorted(row.gold)) for row in rows}), key=total))


def constant_answer(constants: dict[str, list[str]], query: Query) -> list[str]:
    """For options never seen, the first by the alphabet."""
    known = next((constants[key] for key in _keys(query.text, query.options) if key in constants), None)
    return [query.option(label) or label for label in known] if known else sorted(query.options, key=str.casefold)[:1]
