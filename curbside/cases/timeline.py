"""Telling today's images from earlier ones, so that the two are never read as one study."""

import datetime
from dataclasses import dataclass

from curbside.cases.case import Case
from curbside.cases.images import read_images
from curbside.cases.pixels import Picture
from curbside.errors import InputError

Dated = tuple[datetime.date | None, Picture]


@dataclass(frozen=True)
class Timeline:
    """`earlier` holds the latest earlier study. `warnings` name what was moved there, and what was left out."""

    today: list[Picture]
    earlier: list[Picture]
    warnings: list[str]


def timeline(case: Case) -> Timeline:
    """A prior's image is earlier. So is any image of the case whose header has an older study date than another's."""
    given = [picture for path in case.images for picture in read_images(path)]
    latest = max((picture.taken for picture in given if picture.taken), default=None)
    today = [picture for picture in given if picture.taken in (None, latest)]
    before: list[Dated] = [(picture.taken, picture) for picture in given if picture.taken not in (None, latest)]
    warnings = [f"{len(before)} of the images have an older study date, and are read as priors."] if before else []
    for number, prior in enumerate(case.priors, 1):
        for picture in read_images(prior.image) if prior.image else []:
            if latest and picture.taken and picture.taken > latest:
                raise InputError(
                    f"Case {case.id}: the image of prior {number} is later than the case's own. Swap them."
                )
            before.append((prior.date or picture.taken, picture))
    dates = {date for date, _ in before}
    if None in dates and len(before) > 1 and sum(prior.image is not None for prior in case.priors) + len(dates) > 2:
        raise InputError(f"Case {case.id}: give each earlier image a date, so that the latest can be told.")
    last = max(filter(None, dates), default=None)
    earlier = [picture for date, picture in before if date == last]
    if len(earlier) < len(before):
        warnings.append(
            f"Only the latest earlier study is compared, so {len(before) - len(earlier)} older images were not read."
        )
    return Timeline(today, earlier, warnings)
