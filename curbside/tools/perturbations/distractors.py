"""Realistic prior reports that have nothing to do with the question, and one that contradicts it."""

import datetime
import random
from functools import cache
from pathlib import Path
from typing import Any

from curbside.config import read_toml

_DAYS_OLD = (92, 365)
MOST = 5


@cache
def _studies() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("reports.toml"))


def distractor_reports(
    region: str, abnormal: bool, count: int = 5, seed: int = 0, today: str = "2026-01-01"
) -> list[dict[str, str]]:
    """Up to five dated prior reports, all `abnormal` or all normal, 3 to 12 months before `today`.

    Four are of other regions than the case's own. The other is of the same region, if there is such a
    study, and has `kind` "same_region".
    A larger count extends a smaller one with the same seed.
    """
    if not 0 <= count <= MOST:
        raise ValueError(f"count must be from 0 to {MOST}")
    generator, studies = random.Random(f"{seed}/{region}"), _studies()
    own = [(study, "same_region") for study in studies.values() if study["region"] == region][:1]
    chosen = [(study, "unrelated") for study in studies.values() if study["region"] != region][: MOST - len(own)] + own
    generator.shuffle(chosen)
    day = datetime.date.fromisoformat(today)
    reports = []
    for study, kind in chosen:
        date = day - datetime.timedelta(days=generator.randint(*_DAYS_OLD))
        title = generator.choice(study["titles"])
        reports.append(
            {"date": date.isoformat(), "title": title, "text": _write(study, title, abnormal, generator), "kind": kind}
        )
    return reports[:count]


def _write(study: dict[str, Any], title: str, abnormal: bool, generator: random.Random) -> str:
    """Six sections. Each structure has several normal wordings, and one structure may be diseased instead."""
    findings = [generator.choice(wordings) for wordings in study["structures"]]
    impression = generator.choice(study["normal"])
    if abnormal:
        disease = generator.choice(study["abnormal"])
        findings[disease["structure"]] = disease["finding"].format(size=generator.randint(6, 28), side="{side}")
        impression = disease["impression"]
    sections = {
        "EXAMINATION": f"{title}.",
        "INDICATION": generator.choice(study["indications"]),
        "TECHNIQUE": generator.choice(study["techniques"]),
        "COMPARISON": generator.choice(
            ["None available at the time of reporting.", "No earlier examination is on file."]
        ),
        "FINDINGS": " ".join(findings),
        "IMPRESSION": impression,
    }
    side = generator.choice(["left", "right"])
    return "\n".join(f"{name}: {text}" for name, text in sections.items()).replace("{side}", side)
