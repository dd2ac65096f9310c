"""From a data set and some suites to the calls of a stress run."""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from curbside.cases import Case
from curbside.cases.case import ImageSource
from curbside.cases.images import read_images
from curbside.datasets.dataset import stratified
from curbside.engine.arms import Arm
from curbside.engine.execution import CaseJob
from curbside.engine.targets.loading import load_afresh, name_of
from curbside.engine.variant import Variant
from curbside.errors import InputError
from curbside.storage import digest, write_atomically
from curbside.stress_tests.conditions import PAPER, PASTED, SEARCH, SUITES, WORST, baseline_of
from curbside.stress_tests.suites import Suites, one_of
from curbside.stress_tests.suites.labelled import LabelledCase

_OTHER_NAMES = {
    "history": "distractors",
    "prompt": "styles",
    "style": "styles",
    "repeat": "noise",
    "note": "text",
    "burned-in": "burnt-in",
}
_NEED_IMAGES = ("modality", "text", "burnt-in", "image-quality")


def suite_names(given: Sequence[Any] | str, text_only: bool) -> list[str]:
    """Built-in suites by name, and the user's own as `module:function`."""
    names: list[str] = []
    for name in given.split(",") if isinstance(given, str) else given:
        if not isinstance(name, str):
            names.append(name_of(name, names))
        elif ":" in name:
            load_afresh(name, "Perturbation")
            names.append(name)
        elif (plain := name.strip().casefold().replace("_", "-")) == "all":
            names += [suite for suite in SUITES if not (text_only and suite in _NEED_IMAGES)]
        elif _OTHER_NAMES.get(plain, plain) in (*SUITES, "text", SEARCH):
            names.append(_OTHER_NAMES.get(plain, plain))
        else:
            raise InputError(
                f"Unknown suite {name}. Use: {', '.join(SUITES)}, text, search, all, or your own module:function."
            )
    if text_only and (needy := [name for name in names if name in _NEED_IMAGES]):
        raise InputError(f"The {needy[0]} suite needs images. Leave out --text-only, or choose other suites.")
    return list(dict.fromkeys(names)) or [name for name in PAPER if not (text_only and name in _NEED_IMAGES)]


def draw(
    items: Sequence[LabelledCase], suites: Suites, names: list[str], repeats: int, seed: int, one_each: bool
) -> tuple[list[list[Variant]], dict[str, int]]:
    """Each case's variants, and for each suite the number of cases that did not suit it."""
    repeated = {item.case.id for item in stratified(items, repeats, lambda item: item.label, seed)}
    drawn, unsuited, turns = [], Counter[str](), Counter[str]()
    for item in items:
        made: dict[str, Variant] = {}
        for name in (name for name in names if name != "noise" or item.case.id in repeated):
            variants = suites.variants(item, name)
            if all(variant.condition == baseline_of(variant.condition) for variant in variants):
                unsuited[name] += 1
            made |= {v.condition: v for v in (one_of(variants, turns[item.label]) if one_each else variants)}
        turns[item.label] += 1  # so that each condition gets its share of each label
        drawn.append(list(made.values()))
    return drawn, dict(unsuited)


def jobs_for(arms: Sequence[Arm], drawn: list[list[Variant]], text_only: bool) -> list[CaseJob]:
    """A bare model gets priors as text anyway, so where it gets all five, pasting them would only repeat that."""
    jobs = []
    for variants in filter(None, drawn):
        repeats = PASTED if any(variant.condition == "5 distractors" for variant in variants) else None
        tasks = [(arm, v) for arm in arms for v in variants if v.condition != repeats or arm.kind in ("graph", "own")]
        jobs.append(CaseJob([(arm, replace(v, text_only=v.text_only or text_only)) for arm, v in tasks]))
    return jobs


def apart_from_search(jobs: Sequence[CaseJob]) -> tuple[list[CaseJob], list[tuple[Arm, Variant]]]:
    """The jobs whose cases are known beforehand, and the tasks whose cases must be searched for."""
    fixed = [CaseJob([task for task in job.tasks if task[1].condition != WORST]) for job in jobs]
    return fixed, [task for job in jobs for task in job.tasks if task[1].condition == WORST]


def fingerprint(drawn: list[list[Variant]]) -> str:
    def of(variant: Variant) -> object:
        made = [image.key for image in variant.case.images if not isinstance(image, Path)]
        priors = [prior.model_dump(exclude={"image"}) for prior in variant.case.priors]
        case = variant.case.model_dump(exclude={"images", "priors"})
        return [variant.condition, case, priors, made, variant.pixels, variant.retorts]

    return digest([digest(of(variant)) for variants in drawn for variant in variants])


def export_cases(drawn: list[list[Variant]], file: Path) -> None:
    """As a file of cases. Changed images go in a folder beside it."""
    known = [variant for variants in drawn for variant in variants if variant.calls == 1]
    lines = [_exported(variant, file).model_dump_json(exclude_defaults=True) for variant in known]
    write_atomically(file, "".join(line + "\n" for line in lines))


def _exported(variant: Variant, file: Path) -> Case:
    def saved(image: ImageSource) -> Path:
        if isinstance(image, Path):
            return image.absolute()
        (picture,) = read_images(image)
        picture.image.save(buffer := io.BytesIO(), "PNG")
        write_atomically(
            path := file.absolute().with_name(f"{file.stem}-images") / f"{picture.key}.png", buffer.getvalue()
        )
        return path

    case = variant.rendered()
    metadata = (
        case.metadata | {"condition": variant.condition} | ({"retorts": variant.retorts} if variant.retorts else {})
    )
    changes = {"id": f"{case.id}/{variant.condition}", "images": list(map(saved, case.images)), "metadata": metadata}
    return case.model_copy(update=changes)
