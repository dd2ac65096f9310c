"""A folder as a list of cases."""

from collections import defaultdict
from pathlib import Path

from curbside.cases.case import MAX_IMAGES, Case, Origin
from curbside.cases.files import CASE_SUFFIXES
from curbside.cases.study import HeldStudy, files_under, on_disk, opened, study_key
from curbside.errors import InputError

# Any other file is taken for an image, so that one of an unknown kind is listed as not read.
_NO_IMAGES = CASE_SUFFIXES | {".txt", ".md", ".rtf", ".htm", ".html", ".xml", ".toml", ".log", ".inf", ".ini"}


def read_folder(folder: Path) -> list[Case]:
    """One case if the folder can be read as one patient's DICOM study, and otherwise `cases_in`."""
    try:
        with opened(folder) as (chosen, _):
            if len(chosen) <= MAX_IMAGES:
                return [Case(images=[folder], origin=Origin({"file": str(folder)}))]
    except InputError:
        pass
    return cases_in(folder)


def cases_in(folder: Path) -> list[Case]:
    """A case for each DICOM study under the folder, and for each other image."""
    groups: dict[object, list[Path]] = defaultdict(list)
    left_out = []
    for file in files_under(folder):
        special = file.exists() and not file.is_file()  # such as a pipe, which could not be read to its end
        if special or file.suffix.lower() in _NO_IMAGES or file.name.casefold() == "dicomdir":
            left_out.append(file.name)
        else:
            groups[study_key(file) or file].append(file)
    if not groups:
        raise InputError(f"{folder}: holds no image. Give a folder of images or DICOM studies, or a file of cases.")
    unread = [f"Files of the folder that are not images, and were left out: {len(left_out)}."] if left_out else []
    cases = []
    for number, files in enumerate(groups.values(), 1):
        name = files[0].relative_to(folder).as_posix() + (f" and {len(files) - 1} more" if files[1:] else "")
        image = HeldStudy(str(folder / name), list(map(on_disk, files))) if files[1:] else files[0]
        origin = Origin({"file": name}, f"case-{number}")
        cases.append(Case(id=origin.stand_in_id, images=[image], metadata={"file": name}, unread=unread, origin=origin))
    return cases
