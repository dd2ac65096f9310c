"""Running consults for a command, and writing out their results."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.status import Status

from curbside.cli.shared import check_writable, err, out, print_json
from curbside.errors import InputError, needing_extra

if TYPE_CHECKING:
    from curbside.cases import Case, Result
    from curbside.config import Config
    from curbside.graph import Consultant
    from curbside.graph.state import Referral

DetailsOption = Annotated[bool, typer.Option("--details", help="Also print the evidence behind each answer.")]
ReportOption = Annotated[Path | None, typer.Option("--report", help="Also write a self-contained HTML report here.")]
SrOption = Annotated[
    Path | None, typer.Option("--sr", help="Also write a DICOM structured report here, in the image's own study.")
]
StudyUidOption = Annotated[bool, typer.Option("--study-uid", help="Put each study's UID in the output, to join on.")]


@dataclass(frozen=True)
class Outputs:
    report: Path | None = None
    as_json: bool = False
    details: bool = False
    sr: Path | None = None
    study_uid: bool = False


def consult_cases(cases: list["Case"], config: "Config", outputs: Outputs, text_only: bool = False) -> None:
    """Every file is checked before any model runs."""
    from curbside.graph import Consultant

    for path in filter(None, [outputs.report, outputs.sr]):
        check_writable(path)
    consultant = Consultant(config)
    referrals = _admit_all(consultant, cases, text_only)
    if outputs.sr:
        with needing_extra("sr"):
            from curbside.integrations.structured_report import check_sources
        if len(cases) > 1 or text_only:
            raise InputError("--sr goes with one case, whose image is read. `pacs worklist --sr` writes one for each.")
        check_sources(cases[0])
    if len(cases) > 1 and config.max_loaded and not text_only:
        from curbside.evaluation.panel import needs_prefetch, prefetch

        if needs_prefetch(config):
            prefetch(cases, config)
    consult_all(consultant, referrals, outputs, cases)


def _admit_all(consultant: "Consultant", cases: list["Case"], text_only: bool) -> list["Referral"]:
    """One error names every case that was refused, so that a file can be mended in one go."""
    referrals, refused = [], []
    for case in cases:
        try:
            referrals.append(consultant.admit(case, text_only))
        except InputError as error:
            if len(cases) == 1:
                raise
            refused.append(str(error) if str(error).startswith("Case ") else f"Case {case.id}: {error}")
    if refused:
        raise InputError(
            "\n".join([f"{len(refused)} of {len(cases)} cases cannot be read, so none was run.", *refused])
        )
    return referrals


def consult_all(
    consultant: "Consultant", referrals: list["Referral"], outputs: Outputs, cases: Sequence["Case"] = ()
) -> None:
    from curbside.models.batching import batch_size, in_batches
    from curbside.reports import NOTICE

    results = []
    with err.status("Loading models") as status:

        def consult(number: int) -> "Result":
            label = f"Case {number + 1} of {len(referrals)}"
            if not err.is_terminal:
                err.print(f"{label}: consulting")
            return consultant.consult(referrals[number], progress=partial(_announce, status, label))

        with closing(in_batches(consult, range(len(referrals)), batch_size(consultant.config))) as done:
            for number, result in enumerate(done):
                results.append(result)
                status.stop()
                _show(result, outputs, cases[number] if cases else None)
                status.start()
    if not outputs.as_json:
        out.print(NOTICE, style="dim")
    if outputs.report:
        from curbside.reports.html import consult_report
        from curbside.storage import write_atomically

        write_atomically(outputs.report, consult_report(results, consultant.tools.images))
        err.print(f"Report: {outputs.report}", markup=False)
    if outputs.sr:
        from curbside.integrations.structured_report import write_report

        write_report(cases[0], results[0], outputs.sr)
        err.print(f"Structured report: {outputs.sr}", markup=False)
    errors = dict.fromkeys(error for result in results for error in result.errors)
    for error in errors:
        err.print(f"Error: {error}", markup=False, soft_wrap=True)
    if errors or any(answer.status == "failed" for result in results for answer in result.answers):
        raise typer.Exit(1)


def _show(result: "Result", outputs: Outputs, case: "Case | None") -> None:
    joined = {}
    if outputs.study_uid and case:
        from curbside.integrations.sources import study_uids

        joined["study_uid"] = " ".join(study_uids(case, result)) or None
    if outputs.as_json:
        print_json(result.model_dump(mode="json") | joined)
        return
    from curbside.reports.terminal_result import show_result

    out.print(show_result(result, outputs.details), "")
    if joined:
        out.print(f"Study UID: {joined['study_uid'] or 'none'}", markup=False, soft_wrap=True)


def _announce(status: Status, label: str, agent: str) -> None:
    status.update(f"{label}: {agent.replace('_', ' ')} done")
