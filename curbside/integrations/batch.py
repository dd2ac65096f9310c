"""Consulting on a PACS's studies, one after another. Each result is kept as it is made, so a run resumes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from curbside.cases import Case, Result
from curbside.cases.files import to_case
from curbside.errors import CurbsideError, StopRun
from curbside.graph import Consultant
from curbside.integrations.dicomweb import PacsDown
from curbside.integrations.drafts import Draft
from curbside.integrations.pacs import Listed, Pacs
from curbside.reports.html import consult_report
from curbside.reports.progress import progress
from curbside.reports.worklist import WorklistItem, emergency_in, fault_of
from curbside.storage import digest, private_dir, write_atomically

# After this many studies in a row for which the PACS did not answer, it is taken to be down.
_PATIENCE = 2


class Saved(BaseModel):
    """`inputs` is a digest of the draft, the study's size and the settings. If any has changed, it is read again."""

    format_version: Literal[1] = 1
    inputs: str
    result: Result


@dataclass
class StudySelection:
    """Each study with its draft, and why each other draft has none. `doubts` and `notes` are those of the searches."""

    studies: dict[Listed, Draft | None] = field(default_factory=dict)
    unmatched: dict[Draft, str] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_studies(pacs: Pacs, query: Mapping[str, str], drafts: Sequence[Draft]) -> StudySelection:
    """With no query, the drafts' studies are sought."""
    selection, found = StudySelection(), {}
    if query:
        result = pacs.search(query)
        found = {study.uid: study for study in result.studies}
        selection.doubts, selection.notes = result.doubts, result.notes
    else:
        for draft in filter(_can_be_sought, drafts):
            result = pacs.search({"StudyInstanceUID": draft.uid} if draft.uid else {"AccessionNumber": draft.accession})
            found |= {study.uid: study for study in result.studies if _is_of(draft, study)}
            selection.doubts += [doubt for doubt in result.doubts if doubt not in selection.doubts]
    selection.studies = dict.fromkeys(found.values())
    for draft in drafts:
        own = [study for study in selection.studies if _is_of(draft, study)]
        if not own:
            selection.unmatched[draft] = "No study that was found has its number. Check leading zeros and letter case."
        elif len(own) > 1:
            selection.unmatched[draft] = f"Its accession number is that of {len(own)} studies. Give its study_uid."
        elif draft.accession and own[0].accession not in ("", draft.accession):
            selection.unmatched[draft] = "Its study_uid is that of a study with another accession number."
        elif earlier := selection.studies[own[0]]:
            selection.unmatched[draft] = f"Row {earlier.row} is of the same study."
        else:
            selection.studies[own[0]] = draft
    return selection


def _can_be_sought(draft: Draft) -> bool:
    """A wildcard, or nothing at all, would match other patients' studies."""
    return bool(draft.key) and not set("*?,\\") & set(draft.key)


def _is_of(draft: Draft, study: Listed) -> bool:
    return bool(draft.key) and draft.key == (study.uid if draft.uid else study.accession)


@dataclass(frozen=True)
class PacsBatch:
    """`export` writes a study's structured report."""

    pacs: Pacs
    consultant: Consultant
    folder: Path
    export: Callable[[Case, Result, Path], None] | None = None

    def run(self, selection: StudySelection) -> list[WorklistItem]:
        """An entry for every study and draft. One that was not read says why, and is tried again by the next run."""
        private_dir(private_dir(self.folder) / "studies")
        entries, unanswered, stopped = [], 0, ""
        for study, draft in progress(selection.studies.items(), len(selection.studies), "Studies"):
            entry = WorklistItem(study.case_id, study.uid, draft.row if draft else None)
            entries.append(entry)
            try:
                self._resume_or_consult(entry, study, draft.text if draft else None, stopped)
                unanswered = unanswered if entry.resumed else 0
            except PacsDown as error:
                entry.error, unanswered = str(error), unanswered + 1
                stopped = entry.error if unanswered >= _PATIENCE else ""
            except StopRun as error:
                entry.error = stopped = str(error)
            except CurbsideError as error:
                entry.error = str(error)
            if draft and not entry.result:
                entry.emergency = self._emergency_in(draft)
        for draft, why in selection.unmatched.items():
            entries.append(WorklistItem("", draft.uid, draft.row, error=why, emergency=self._emergency_in(draft)))
        return entries

    def _resume_or_consult(self, entry: WorklistItem, study: Listed, draft: str | None, stopped: str) -> None:
        """Once the run has `stopped`, a result can still be resumed, and nothing more is asked of the PACS."""
        file = self.folder / "studies" / f"{study.case_id}.json"
        held = None if study.instances or stopped else self.pacs.study(study)
        inputs = digest([draft, len(held.members) if held else study.instances, self.consultant.tools.identity()])
        if not self.export or file.with_suffix(".dcm").exists():
            entry.result = _saved(file, inputs)
        if entry.result:
            entry.resumed = True
            return
        if stopped:
            raise StopRun(stopped)
        record = {"id": study.case_id, "images": [held or self.pacs.study(study)], "history": draft}
        case = to_case(record, study.case_id)
        result = entry.result = self.consultant.consult(case)
        entry.error = fault_of(result)
        write_atomically(file.with_suffix(".html"), consult_report([result], self.consultant.tools.images))
        file.with_suffix(".dcm").unlink(missing_ok=True)  # it would be of an earlier draft
        if self.export:
            self.export(case, result, file.with_suffix(".dcm"))
        if not entry.error:
            write_atomically(file, Saved(inputs=inputs, result=result).model_dump_json())

    def _emergency_in(self, draft: Draft) -> str:
        return emergency_in(self.consultant.tools, draft.text, ["radiology"], "draft")


def _saved(file: Path, inputs: str) -> Result | None:
    try:
        saved = Saved.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    return saved.result if saved.inputs == inputs else None
