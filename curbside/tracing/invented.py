"""Invented test cases, which a stress test makes by changing a real case, and the marks that they carry."""

from curbside.tracing.runs import Run, referral_of, result_of

NAME = "Invented test case"
WARNING = f"{NAME}: a stress test changed this case, so its text and images are no record of a patient."
# Under any other condition something may be invented. Even `original` gives a case with no text a synthetic note.
_AS_GIVEN = ("", "as given", "0 distractors", "repeat")


def is_invented(root: Run) -> bool:
    """A follow-up of a test case has no condition, and inherits the warning."""
    metadata = root["extra"]["metadata"]
    changed = metadata.get("condition", "") not in _AS_GIVEN
    return changed or bool(metadata.get("invented")) or WARNING in referral_of(root).get("warnings", [])


def mark(run: Run) -> None:
    """Every run says so in its metadata. The result gets the warning, as does the referral that a follow-up reopens."""
    run["extra"]["metadata"]["invented"] = True
    result = {} if run["parent_run_id"] else result_of(run)
    referral = referral_of(run) if run["name"] == "report" else {}
    for part in filter(None, [result, referral]):
        part["warnings"] = list(dict.fromkeys([*part.get("warnings", []), WARNING]))
