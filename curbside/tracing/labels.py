"""Whether a reviewer's verdict is a valid label, and whether it agrees with the others on the same case."""

import re
from collections.abc import Sequence

from curbside.cases import Question
from curbside.cases.case import NOT_MENTIONED, is_yes_no
from curbside.cases.evidence import Query
from curbside.errors import InputError
from curbside.specialties import Catalog


def valid_labels(question: Question | Query, answer: Sequence[str]) -> list[str]:
    """Several answers to an open question may be typed as one list."""
    if not question.options and question.max_answers > 1:
        answer = [part for text in answer for part in re.split(r"[,;\n]", text)]
    spelt = {option.casefold(): option for option in question.options}
    labels = list(dict.fromkeys(spelt.get(text.strip().casefold(), text.strip()) for text in answer if text.strip()))
    most = 1 if is_yes_no(question.options) else question.max_answers
    if question.options and set(labels) - set(question.options):
        raise InputError(f"The answer must be among the question's options: {', '.join(question.options)}.")
    if not 1 <= len(labels) <= most:
        raise InputError("Give one answer." if most == 1 else f"Give from 1 to {most} answers.")
    said = {label.casefold() for label in labels}
    if len(labels) > 1 and (NOT_MENTIONED in said or {"yes", "no"} <= said):
        raise InputError("These answers cannot all be right at once. Choose among them.")
    return labels


class Settled:
    """What one case's verdicts have settled so far. They are offered newest first, so the latest wins."""

    def __init__(self, catalog: Catalog, specialty: str) -> None:
        known = catalog.specialties.get(specialty)
        self._templates = known.questions if known else {}
        self._accepted: list[tuple[Query, dict[str, set[str]]]] = []

    def accepts(self, query: Query, labels: list[str]) -> bool:
        if self.overruled_by(query, labels) is not None:
            return False
        self._accepted.append((query, self._implied(query, labels)))
        return True

    def overruled_by(self, query: Query, labels: list[str]) -> int | None:
        """The place, among the accepted verdicts, of one on the same question or one that rules this out."""
        left = self._implied(query, labels)
        for place, (other, implied) in enumerate(self._accepted):
            left = {name: own & implied.get(name, own) for name, own in left.items()}
            same = (other.text.casefold(), set(other.options)) == (query.text.casefold(), set(query.options))
            if same or not all(left.values()):
                return place
        return None

    def _implied(self, query: Query, labels: list[str]) -> dict[str, set[str]]:
        """In the specialty's own terms: "not benign" is a cancer, and an effusion is an abnormality."""
        if len(query.subjects) != 1 or query.doubt:
            return {}
        name = query.subjects[0].partition(":")[2]
        meant, template = {own for label in labels for own in query.meaning.get(label, [])}, self._templates.get(name)
        worrying = template is not None and meant <= set(template.worrying)
        if not template or not meant or (query.detail and not worrying):  # "not on the left" leaves the right open
            return {}
        if query.extra_words and worrying:  # the "yes" may be for the other thing
            return {}
        implied = {name: meant}
        if template.part_of and worrying:
            implied[template.part_of] = {"yes"}
        elif template.part_of and not template.finding and not meant & set(template.worrying):
            implied[template.part_of] = {"no"}
        return implied
