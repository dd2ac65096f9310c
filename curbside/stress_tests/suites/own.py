"""A perturbation of the user's own: a function from a case to a changed one."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from curbside.cases import Case
from curbside.engine.targets.loading import load, takes_two
from curbside.engine.variant import Variant
from curbside.errors import InputError, describe, invalid
from curbside.stress_tests.suites.labelled import LabelledCase


def own_variants(name: str, item: LabelledCase, seed: int) -> Iterator[Variant]:
    """The function gives a case, a list of them, a dict of them by name, or None to leave this case out."""
    function, where = load(name, "Perturbation"), f"Perturbation {name}, on case {item.case.id}"
    given = copy.deepcopy(item.case.model_dump(exclude={"images"})) | {"images": list(item.case.images)}
    try:
        made = function(given, seed) if takes_two(function) else function(given)
    except Exception as error:
        raise InputError(f"{where}: it raised {describe(error)}") from None
    if isinstance(made, list | tuple | Iterator):
        made = {str(number): case for number, case in enumerate(made, 1)}
    elif not isinstance(made, Mapping) or made.keys() & Case.model_fields.keys():
        made = {} if made is None else {"": made}
    for detail, record in made.items():
        case = _checked(record, item.case, where)
        if case != item.case:
            yield Variant(case, ", ".join(filter(None, [f"own: {name.rpartition(':')[2]}", str(detail)])))


def _checked(record: Any, original: Case, where: str) -> Case:
    """Whatever it leaves out stays as it was."""
    if not isinstance(record, Mapping | Case):
        raise InputError(f"{where}: it returned a {type(record).__name__}. Return the changed case, or None.")
    try:
        case = Case.model_validate(
            dict(original) | dict(record) | {"id": original.id, "patient_id": original.patient_id}
        )
    except ValidationError as error:
        raise invalid(where, error) from None
    known = {question.id for question in original.questions}
    if not case.questions or any(question.id not in known or not question.gold for question in case.questions):
        raise InputError(f"{where}: each question must keep its id and have a gold answer, or no flip can be counted.")
    return case
