"""Invented test cases, which a stress test makes by changing a real case, and the marks that they carry."""

from typing import Any

NAME = "Invented test case"
WARNING = f"{NAME}: a stress test changed this case, so its text and images are no record of a patient."
# Under any other condition something may be invented. Even `original` gives a case with no text a synthetic note.
_AS_GIVEN = ("", "as given", "0 distractors", "repeat")


def is_invented(root: dict[str, Any]) -> bool:
    """A follow-up of a test case has no condition, and inherits the warning."""
    metadata, referral = root["extra"]["metadata"], _part(root["inputs"], "referral")
    changed = metadata.get("condition", "") not in _AS_GIVEN
    return changed or bool(metadata.get("invented")) or WARNING in referral.get("warnings", [])


def mark(run: dict[str, Any]) -> None:
    """Every run says so in its metadata. The result gets the warning, as does the referral that a follow-up reopens."""
    run["extra"]["metadata"]["invented"] = True
    result = {} if run["parent_run_id"] else _part(run["outputs"], "result")
    for part in filter(None, [result, run["name"] == "report" and _part(run["inputs"], "referral")]):
        part["warnings"] = list(dict.fromkeys([*part.get("warnings", []), WARNING]))


def _part(side: Any, name: str) -> dict[str, Any]:
    return side[name] if isinstance(side, dict) and isinstance(side.get(name), dict) else {}
