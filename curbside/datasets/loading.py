"""Telling which data set a path holds, and reading one split of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from curbside.cases.case import Case, ImageSource, reads_as_yes_no
from curbside.cases.files import CASE_SUFFIXES, read_cases
from curbside.datasets import dermavqa, mimic, nih, pad_ufes, vqa
from curbside.datasets.dataset import Dataset, Source, split_name
from curbside.datasets.labels import Labels
from curbside.datasets.labels.sources import from_rows, read_labels
from curbside.datasets.labels.table import LabelTable
from curbside.errors import InputError
from curbside.specialties import Catalog
from curbside.storage import default_home, exists
from curbside.text.questions.queries import queries_of

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Format:
    """`splits` is empty for a path that does not hold this format."""

    name: str
    splits: Callable[[Path], list[str]]
    read: Callable[[Source], Iterator[Case]]
    credit: str = ""


def _check_labels(case: Case, catalog: Catalog, path: Path) -> None:
    """A label that no answer could ever match would score 0 in silence."""
    if not any(question.gold and not question.options for question in case.questions):
        return
    try:
        queries = queries_of(case, catalog)
    except InputError:  # the run records that as the case's own failure
        return
    for question, query in zip(case.questions, queries, strict=True):
        closed = reads_as_yes_no(question.text) and query.yes_no if question.text else True
        if wrong := [label for label in question.gold if closed and not query.option(label)]:
            raise InputError(
                f"{path}, case {case.id}: the label {wrong[0]!r} is none of its question's options "
                f"({', '.join(query.options)}). Correct it, or give the options."
            )


FORMATS = [
    Format("DermaVQA-DAS", dermavqa.splits, dermavqa.read, "DermaVQA-DAS, labelled for Yim et al. 2024"),
    Format("VQA-RAD", vqa.vqa_rad_splits, vqa.vqa_rad, "VQA-RAD, Lau et al. 2018"),
    Format("SLAKE", vqa.slake_splits, vqa.slake, "SLAKE, Liu et al. 2021"),
    Format("PathVQA", vqa.path_vqa_splits, vqa.path_vqa, "PathVQA, He et al. 2020"),
    Format("Questions in Parquet", vqa.parquet_splits, vqa.path_vqa),
    Format("OmniMedVQA", vqa.omni_splits, vqa.omni, "OmniMedVQA, Hu et al. 2024"),
    Format("PAD-UFES-20", pad_ufes.splits, pad_ufes.read, "PAD-UFES-20, Pacheco et al. 2020, CC BY 4.0"),
    Format("MIMIC-CXR-JPG", mimic.splits, mimic.read, "MIMIC-CXR-JPG, Johnson et al. 2019"),
    Format(
        "NIH ChestX-ray14",
        nih.splits,
        nih.read,
        "NIH Clinical Center, Wang et al. 2017, https://nihcc.app.box.com/v/ChestXray-NIHCC",
    ),
]


def load_dataset(
    path: "Path | str | DataFrame",
    split: str | None = None,
    *,
    text_only: bool = False,
    open_ended: bool = False,
    prefer: tuple[str, ...] = ("test", "valid", "all"),
    home: Path | None = None,
    labels: Labels | None = None,
    catalog: Catalog | None = None,
) -> Dataset:
    """One split: the named one, else the first in `prefer` that has labels."""
    labels, catalog = labels or Labels(), catalog or Catalog()
    if isinstance(path, Path | str):
        path = Path(path).absolute()
        format = _format_of(path, labels, catalog)
    else:
        table = from_rows(path.rename(columns=str).to_dict("records"), "The DataFrame", Path(), labels, catalog)
        path, format = Path("DataFrame"), _as_format(table, catalog)
    splits = format.splits(path)
    if split and split_name(split) not in splits:
        raise InputError(f"{path}: has no split {split!r}. Use one of: {', '.join(splits)}.")
    for name in [split_name(split)] if split else [name for name in prefer if name in splits] or splits[:1]:
        source = Source(path, name, (home or default_home()) / "datasets", open_ended)
        cases = _read(format, source)
        if any(question.gold for case in cases for question in case.questions):
            break
    if len({case.id for case in cases}) < len(cases):
        raise InputError(f"{path}: two cases have the same id. Give each its own.")

    missing = [] if text_only else sorted({str(i) for case in cases for i in case.images if not _exists(i)})
    if missing and all(not _exists(image) for case in cases for image in case.images):
        raise InputError(f"{path}: none of its images is there, such as {missing[0]}. Add them, or use --text-only.")
    if missing and format.name:  # a partial download is a smaller data set; a user's own broken case is a failure
        whole = [case for case in cases if all(_exists(image) for image in case.images)]
        source.left_out["cases with a missing image"] += len(cases) - len(whole)
        cases = whole
    if not cases:
        raise InputError(f"{path}: split {source.split} holds no usable case.")
    name = format.name or path.stem
    return Dataset(name, source.split, splits, cases, format.credit, +source.left_out, missing, source.notes)


def _read(format: Format, source: Source) -> list[Case]:
    try:
        return list(format.read(source))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        cause = f"{type(error).__name__}: {str(error).splitlines()[0]}"
        raise InputError(f"{source.path}: looks like {format.name}, but departs from its layout ({cause}).") from None


def _format_of(path: Path, labels: Labels, catalog: Catalog) -> Format:
    if not path.exists():
        raise InputError(f"{path}: does not exist. Give a table of labels, a file of cases, or a folder of images.")
    for format in FORMATS:
        if format.splits(path):
            return format
    if table := read_labels(path, labels, catalog):
        return _as_format(table, catalog)
    if path.is_file() and path.suffix.lower() in CASE_SUFFIXES:
        return _as_format(LabelTable(read_cases(path)), catalog)
    raise InputError(
        f"{path}: is not a folder for each class, a table of labels, or a file of cases (JSON, CSV, XLSX), nor laid "
        f"out as one of {', '.join(format.name for format in FORMATS)}."
    )


def _as_format(table: LabelTable, catalog: Catalog) -> Format:
    """A user's own cases. The format has no name."""

    def split_of(case: Case) -> str:
        return split_name(case.metadata.get("split", "all"))

    def read(source: Source) -> Iterator[Case]:
        source.left_out.update(table.left_out)
        source.notes.extend(table.notes)
        for case in table.cases:
            if source.split in ("all", split_of(case)):
                _check_labels(case, catalog, source.path)
                source.notes.extend(line for line in case.unread if line not in source.notes)
                yield case

    return Format("", lambda path: sorted({"all", *map(split_of, table.cases)}), read)


def _exists(image: ImageSource) -> bool:
    return not isinstance(image, Path) or exists(image)
