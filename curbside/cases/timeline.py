"""Telling today's images from earlier ones, so that the two are never read as one study."""

from dataclasses import dataclass
from datetime import date

from curbside.cases.case import Case, ImageSource
from curbside.cases.images import read_images
from curbside.cases.pixels import Picture
from curbside.cases.windows import Viewing, viewings
from curbside.errors import InputError


@dataclass(frozen=True)
class Timeline:
    """`earlier` holds the latest earlier study. `warnings` name what was moved there, and what was left out."""

    today: list[Picture]
    earlier: list[Picture]
    warnings: list[str]


def timeline(case: Case) -> Timeline:
    """A prior's image is earlier. So is any image of the case whose header has an older study date than another's."""
    ways = viewings(case.window, case.region, [question.text or question.id for question in case.questions])
    given = [picture for path in case.images for picture in _in_each(path, ways)]
    warnings = list(dict.fromkeys(line for picture in given for line in picture.account))
    if 0 < (localizers := sum(picture.localizer for picture in given)) < len(given):
        given = [picture for picture in given if not picture.localizer]
        warnings.append(f"Localizers that were left out: {localizers}.")
    if case.window and not any(picture.info.window for picture in given):
        warnings.append("The window was not applied. It serves only grey DICOM images that are given as files.")
    latest = max((picture.taken for picture in given if picture.taken), default=None)
    today = [picture for picture in given if picture.taken in (None, latest)]
    before: list[tuple[date | None, Picture]]
    before = [(picture.taken, picture) for picture in given if picture.taken not in (None, latest)]
    if before:
        warnings.append(f"{len(before)} of the images have an older study date, and are read as priors.")
    for number, prior in enumerate(case.priors, 1):
        for picture in _in_each(prior.image, ways) if prior.image else []:
            warnings += [f"Prior {number}: {line}" for line in picture.account]
            if latest and picture.taken and picture.taken > latest:
                raise InputError(
                    f"Case {case.id}: the image of prior {number} is later than the case's own. Swap them."
                )
            before.append((prior.date or picture.taken, picture))
    if len({picture.patient for picture in given + [picture for _, picture in before]} - {""}) > 1:
        warnings.append("The images' headers give more than one patient id. Check that they are all of this patient.")
    dates = {day for day, _ in before}
    if None in dates and len(before) > 1 and sum(prior.image is not None for prior in case.priors) + len(dates) > 2:
        raise InputError(f"Case {case.id}: give each earlier image a date, so that the latest is known.")
    last = max(filter(None, dates), default=None)
    earlier = [picture for day, picture in before if day == last]
    if len(earlier) < len(before):
        warnings.append(
            f"Only the latest earlier study is compared, so {len(before) - len(earlier)} older images were not read."
        )
    return Timeline(today, earlier, warnings)


def _in_each(image: ImageSource, ways: list[Viewing]) -> list[Picture]:
    """A CT is read once in each window that its questions need."""
    pictures = read_images(image, ways[0])
    if any(picture.info.modality == "CT" for picture in pictures):
        pictures += [picture for way in ways[1:] for picture in read_images(image, way)]
    return list({picture.info.id: picture for picture in pictures}.values()) if len(ways) > 1 else pictures
