"""Consulting on a PACS's studies, one after another. Each result is kept as it is made, so a run resumes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from curbside.cases import Case, Result
from curbside.cases.files import to_case
from curbside.errors import CurbsideError, StopRun
from curbside.graph import Consultant
from curbside.integrations.drafts import Draft
from curbside.integrations.pacs import Listed, Pacs, PacsDown
from curbside.reports.html import consult_report
from curbside.reports.progress import progress
from curbside.reports.worklist import WorklistItem, emergency_in, fault_of
from curbside.storage import digest, private_dir, write_atomically

Export = Callable[[Case, Result, Path], None]
# After this many studies in a row for which the PACS did not answer, it is taken to be down.
_PATIENCE = 2


class Saved(BaseModel):
    """`inputs` is a digest of the draft, the study's size and the settings. If any has changed, it is read again."""

    format_version: Literal[1] = 1
    inputs: str
    result: Result


@dataclass(frozen=True)
class Wanted:
    study: Listed
    draft: Draft | None


def find_studies(
    pacs: Pacs, query: Mapping[str, str], drafts: Sequence[Draft]
) -> tuple[list[Wanted], dict[Draft, str]]:
    """Each study with its draft, and why each other draft has none. With no query, the drafts' studies are sought."""
    found = pacs.search(query) if query else []
    for draft in () if query else drafts:
        key = {"StudyInstanceUID": draft.uid} if draft.uid else {"AccessionNumber": draft.accession}
        if all(key.values()) and not set("*?,\\") & set(draft.uid or draft.accession):
            found += [study for study in pacs.search(key) if _matches(draft, study)]
    studies = list({study.uid: study for study in found}.values())
    paired: dict[Listed, Draft] = {}
    unmatched = {}
    for draft in drafts:
        own = [study for study in studies if _matches(draft, study)]
        if not own:
            unmatched[draft] = "No study that was found has its number. Check leading zeros and letter case."
        elif len(own) > 1:
            unmatched[draft] = f"Its accession number is that of {len(own)} studies. Give its study_uid."
        elif draft.accession and own[0].accession not in ("", draft.accession):
            unmatched[draft] = "Its study_uid is that of a study with another accession number."
        elif paired.setdefault(own[0], draft) != draft:
            unmatched[draft] = f"Row {paired[own[0]].row} is of the same study."
    return [Wanted(study, paired.get(study)) for study in studies], unmatched


def _matches(draft: Draft, study: Listed) -> bool:
    return draft.uid == study.uid if draft.uid else bool(draft.accession) and draft.accession == study.accession


def unread_drafts(consultant: Consultant, unmatched: Mapping[Draft, str]) -> list[WorklistItem]:
    return [
        WorklistItem("", draft.uid, draft.row, error=why, emergency=_emergency_in(consultant, draft))
        for draft, why in unmatched.items()
    ]


def _emergency_in(consultant: Consultant, draft: Draft | None) -> str:
    return emergency_in(consultant.tools, draft.text if draft else "", ["radiology"], "draft")


def consult_all(
    pacs: Pacs, consultant: Consultant, wanted: Sequence[Wanted], folder: Path, export: Export | None = None
) -> list[WorklistItem]:
    """An entry for every study. One that could not be read says why, and is tried again by the next run."""
    entries, silent, stopped, studies = [], 0, "", private_dir(private_dir(folder) / "studies")
    for each in progress(wanted, len(wanted), "Studies"):
        entry = WorklistItem(each.study.case_id, each.study.uid, each.draft.row if each.draft else None)
        inputs = digest([each.draft and each.draft.text, each.study.instances, consultant.tools.identity()])
        file = studies / f"{entry.case_id}.json"
        entry.result = _saved(file, inputs) if not export or file.with_suffix(".dcm").exists() else None
        entry.resumed, entry.error = bool(entry.result), "" if entry.result else stopped
        entries.append(entry)
        if entry.result or stopped:
            continue
        try:
            _consult(pacs, consultant, each, entry, file, export)
            silent = 0
        except PacsDown as error:
            entry.error, silent = str(error), silent + 1
            stopped = entry.error if silent >= _PATIENCE else ""
        except StopRun as error:
            entry.error = stopped = str(error)
        except CurbsideError as error:
            entry.error = str(error)
        if entry.result and not entry.error:
            write_atomically(file, Saved(inputs=inputs, result=entry.result).model_dump_json())
    for entry, each in zip(entries, wanted, strict=True):
        entry.emergency = "" if entry.result else _emergency_in(consultant, each.draft)
    return entries


def _consult(
    pacs: Pacs, consultant: Consultant, each: Wanted, entry: WorklistItem, file: Path, export: Export | None
) -> None:
    record = {"id": entry.case_id, "images": [pacs.study(each.study)], "history": each.draft and each.draft.text}
    case = to_case(record, entry.case_id)
    result = entry.result = consultant.consult(case)
    entry.error = fault_of(result)
    write_atomically(file.with_suffix(".html"), consult_report([result], consultant.tools.images))
    file.with_suffix(".dcm").unlink(missing_ok=True)  # it would be of an earlier draft
    if export:
        export(case, result, file.with_suffix(".dcm"))


def _saved(file: Path, inputs: str) -> Result | None:
    try:
        saved = Saved.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    return saved.result if saved.inputs == inputs else None
