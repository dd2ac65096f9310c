"""`consult`, `demo` and `image`."""

import io
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from curbside.cli.consulting import (
    DetailsOption,
    Outputs,
    ReportOption,
    SrOption,
    StudyUidOption,
    consult_all,
    consult_cases,
)
from curbside.cli.shared import (
    ConfigOption,
    JsonOption,
    RemoteOption,
    TextOnlyOption,
    check_writable,
    comma_list,
    err,
    out,
    print_json,
    settings,
)
from curbside.errors import InputError

OptionsOption = Annotated[str | None, typer.Option(help="The question's options, separated by commas.")]
WindowOption = Annotated[
    str | None,
    typer.Option(
        help="For DICOM: lung, soft-tissue, brain, bone, header, or CENTRE,WIDTH. Default for CT: by its region."
    ),
]


def consult(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="CASE_FILE | FOLDER | IMAGE...",
            help="A file of cases, a folder with an image or a DICOM study for each case, or one case's images.",
        ),
    ],
    question: Annotated[
        list[str] | None, typer.Option(help="A question; may be repeated. Default: the specialty's own.")
    ] = None,
    options: OptionsOption = None,
    max_answers: Annotated[int, typer.Option(min=1, help="How many of the options may hold at once.")] = 1,
    history: Annotated[list[str] | None, typer.Option(help="The patient's history; may be repeated.")] = None,
    prior: Annotated[
        list[Path] | None, typer.Option(help="A prior report, as text or JSON, or an earlier image; may be repeated.")
    ] = None,
    specialty: Annotated[str | None, typer.Option(help="Default: inferred from the image.")] = None,
    region: Annotated[str | None, typer.Option(help="Such as chest or head. Default: inferred from the image.")] = None,
    window: WindowOption = None,
    mode: Annotated[str | None, typer.Option(help="agentic (the default), or the shorter reasoning-layer.")] = None,
    profile: Annotated[str | None, typer.Option(help="cpu, gpu or paper, in place of the settings' own.")] = None,
    reasoner: Annotated[str | None, typer.Option(help="A capable model, such as gemini:gemini-3.8-flash.")] = None,
    look_alikes: Annotated[
        int | None, typer.Option(min=0, max=20, help="Show this many of the atlas's nearest images.")
    ] = None,
    allow_remote: RemoteOption = False,
    text_only: TextOnlyOption = False,
    report: ReportOption = None,
    details: DetailsOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
    sr: SrOption = None,
    study_uid: StudyUidOption = False,
    csv: Annotated[
        Path | None, typer.Option("--csv", help="Also write a row for each case here, the most urgent first.")
    ] = None,
) -> None:
    """Give a second opinion on a case, or on a list of them."""
    from curbside.cases.files import CASE_SUFFIXES, read_cases, read_priors, to_case
    from curbside.cases.folders import read_folder
    from curbside.text.sentences import joined

    if options is not None and len(question or []) != 1:
        raise InputError("--options goes with exactly one --question. For several, write a case file.")
    given: dict[str, Any] = {
        "history": joined(history) if history else None,
        "specialty": specialty,
        "region": region,
        "window": window,
        "priors": [entry for path in prior for entry in read_priors(path)] if prior else None,
        "questions": question
        and [{"text": text, "options": comma_list(options), "max_answers": max_answers} for text in question],
    }
    given = {name: value for name, value in given.items() if value is not None}
    case_files = [path for path in files if path.suffix.lower() in CASE_SUFFIXES]
    if case_files and len(case_files) < len(files):
        raise InputError(f"{case_files[0]}: give case files or images, not both. A case file lists its own images.")
    listed = [case for path in case_files for case in read_cases(path, keep_bare=True)]
    if not listed and len(files) == 1 and os.path.isdir(files[0]):  # noqa: PTH112  # `is_dir` raises on a long name
        listed = read_folder(files[0])
    records = [dict(case) for case in listed] or [{"images": files}]
    cases = [to_case(record | given, "the command line") for record in records]
    images = [image for case in cases for image in case.images if isinstance(image, Path)]
    written = [path for path in (report, sr, csv) if path]
    if len({path.resolve() for path in written}) < len(written):
        raise InputError("--csv, --report and --sr each need a file of their own.")
    for output in written:
        check_writable(output, *files, *(prior or []), *images)
    chosen = settings(config, allow_remote, profile, mode=mode, reasoner=reasoner, look_alikes=look_alikes)
    consult_cases(cases, chosen, Outputs(report, as_json, details, sr, study_uid, csv), text_only)


def follow_up(
    trace: Annotated[str, typer.Argument(metavar="ID", help="A consult's trace id, the start of one, or 'last'.")],
    questions: Annotated[list[str], typer.Argument(metavar="QUESTION...", help="Each in its own quotes.")],
    options: OptionsOption = None,
    allow_remote: RemoteOption = False,
    report: ReportOption = None,
    details: DetailsOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Ask more of a finished consult, without reading its images again."""
    from curbside.graph import Consultant

    if options is not None and len(questions) != 1:
        raise InputError("--options goes with exactly one question.")
    if len(questions) > 2 and not any(" " in question for question in questions):
        raise InputError('Put each question in quotes, as in: curbside follow-up last "Is the heart enlarged?"')
    if report:
        check_writable(report)
    consultant = Consultant(settings(config, allow_remote))
    referral = consultant.admit_follow_up(
        trace, *({"text": text, "options": comma_list(options)} for text in questions)
    )
    consult_all(consultant, [referral], Outputs(report, as_json, details))


def demo(
    report: ReportOption = None,
    details: DetailsOption = False,
    allow_remote: RemoteOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Consult on a real chest film whose referral note is wrong."""
    from curbside.cases.demo import demo_case

    case = demo_case()
    if report:
        check_writable(report)
    if not as_json:
        out.print(f"A chest film, with this referral note: {case.history}\n", markup=False)
    consult_cases([case], settings(config, allow_remote), Outputs(report, as_json, details))


def image(
    file: Annotated[Path, typer.Argument(help="JPEG, PNG, TIFF, WebP, HEIC, or a DICOM file or study.")],
    target: Annotated[Path, typer.Option("--out", help="The PNG to write.")],
    window: WindowOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the pixels that the models get, before their own resizing."""
    from curbside.cases.files import to_case
    from curbside.cases.timeline import timeline
    from curbside.storage import write_atomically

    check_writable(target, file)
    studies = timeline(to_case({"images": [file], "window": window}, "the command line"))
    picture, buffer = studies.today[0], io.BytesIO()
    for warning in studies.warnings:
        err.print(warning, markup=False)
    if len(studies.today) > 1:
        err.print(f"This is the first of {len(studies.today)} images.", markup=False)
    picture.image.save(buffer, "PNG")
    write_atomically(target, buffer.getvalue())
    info = picture.info
    if as_json:
        print_json(info.model_dump())
    else:
        header = [info.modality, info.region, info.view, info.window]
        details = [f"from {info.format}", f"{info.width} x {info.height}", *header, *info.notes, info.unusable]
        out.print(f"{target}: {', '.join(filter(None, details))}", markup=False)
