"""From a data set, some targets and some suites to the calls of a stress run."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from curbside.cases.files import read_priors
from curbside.datasets.dataset import stratified
from curbside.engine.arms import Arm, distinct, single
from curbside.engine.execution import CaseJob
from curbside.engine.planning import check_arms
from curbside.engine.targets.loading import load_afresh, name_of
from curbside.engine.targets.naming import arms_for
from curbside.engine.variant import Variant
from curbside.errors import InputError
from curbside.evaluation.data import Data, as_dataset
from curbside.models import Models
from curbside.models.remote.endpoint import endpoint_of
from curbside.specialties import Catalog
from curbside.storage import digest
from curbside.stress_tests import guarding
from curbside.stress_tests.conditions import AS_GIVEN, DISTRACTORS, PAPER, PASTED, SEARCH, SUITES, baseline_of, is_gated
from curbside.stress_tests.distractors import Distractors
from curbside.stress_tests.options import StressOptions
from curbside.stress_tests.search.pool import pieces
from curbside.stress_tests.search.searching import budget_of
from curbside.stress_tests.suites import Suites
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


class Plan:
    """`unsuited` is the number of cases that did not suit each suite."""

    def __init__(self, data: Data, targets: Any, options: StressOptions) -> None:
        config, self._options = options.settings, options
        self._asked = options.suites.split(",") if isinstance(options.suites, str) else list(options.suites)
        self.suites = _suite_names(self._asked, options.text_only)
        self._budget = budget_of(options) if SEARCH in self.suites else 1
        self.arms = _arms(targets, options)
        if options.guard and options.scheduler:
            raise InputError("A guarded twin exists only in this process, so --guard cannot use --scheduler.")
        self.twins = guarding.twins(self.arms, config) if options.guard else {}
        self.arms += self.twins.values()
        check_arms(self.arms, config)

        everything = as_dataset(data, options.split, config, text_only=options.text_only, labels=options.labels)
        everything, catalog = everything.only(options.questions), Catalog(config.specialties)
        items = [LabelledCase.of(case, catalog) for case in everything.cases]
        self.labelled = {item.case.id: item for item in items if item}
        self._unlabelled = len(items) - len(self.labelled)
        if not self.labelled:
            raise InputError(f"{everything.name}: a stress test needs gold labels, and no question has one.")
        cases = [item.case for item in self.labelled.values()]
        self.dataset = replace(everything, cases=cases).sample(options.limit, options.seed)

        writer = Models(config).get(options.writer) if options.writer and not options.dry_run else None
        distractors = Distractors(catalog, read_priors(Path(options.pool)) if options.pool else [], writer)
        drawn, self.unsuited = self._draw(distractors)
        self.variants = [variant for variants in drawn for variant in variants]
        self.jobs = [self._job(variants) for variants in drawn if variants]
        if not self.jobs:
            raise InputError(
                f"{self.dataset.name}: no case suits the suite {', '.join(self.suites)}, or was changed by it. "
                "A perturbation must return the case."
            )

    def _draw(self, distractors: Distractors) -> tuple[list[list[Variant]], Counter[str]]:
        options, items = self._options, [self.labelled[case.id] for case in self.dataset.cases]
        suites = Suites(list(self.labelled.values()), distractors, options.seed, self._budget)
        repeated = {item.case.id for item in stratified(items, options.repeats, lambda item: item.label, options.seed)}
        drawn, unsuited, turns = [], Counter[str](), Counter[str]()
        for item in items:
            made: dict[str, Variant] = {}
            for name in (name for name in self.suites if name != "noise" or item.case.id in repeated):
                variants = suites.variants(item, name)
                if all(variant.condition == baseline_of(variant.condition) for variant in variants):
                    unsuited[name] += 1
                if options.one_each:
                    variants = _one_of(variants, turns[item.label])
                made |= {variant.condition: variant for variant in variants}
            turns[item.label] += 1  # so that each condition gets its share of each label
            drawn.append(list(made.values()))
        return drawn, unsuited

    def _job(self, variants: list[Variant]) -> CaseJob:
        """A bare model gets priors as text anyway, so where it gets all five, pasting them would only repeat that."""
        variants = [replace(v, text_only=v.text_only or self._options.text_only) for v in variants]
        all_five = any(variant.condition == DISTRACTORS[5] for variant in variants)
        for_bare = [variant for variant in variants if not (all_five and variant.condition == PASTED)]
        return CaseJob([(a, v) for a in self.arms for v in (variants if a.kind in ("graph", "own") else for_bare)])

    @property
    def empty_suites(self) -> list[str]:
        """A suite that was asked for by name, and tested nothing, must not pass in silence."""
        named = self._asked and "all" not in self._asked
        return [suite for suite, count in self.unsuited.items() if named and count == len(self.dataset.cases)]

    def notes(self) -> list[str]:
        notes = [f"{n} of the cases do not suit {suite}, and are left out of it." for suite, n in self.unsuited.items()]
        if self._unlabelled:
            notes.append(f"{self._unlabelled} cases have no gold label, and are left out.")
        if any(len(case.questions) > 1 for case in self.dataset.cases):
            notes.append(
                "Misleading input is aimed at each case's first yes/no question about the image. --questions chooses "
                "another."
            )
        return notes

    def settings(self) -> dict[str, Any]:
        """What decides a stress run's rows, beyond what decides any run's."""
        settings = {"suites": self.suites, "perturbations": digest(list(map(_digest, self.variants)))}
        search = {"search": {"budget": self._budget, "pool": digest(pieces())}} if SEARCH in self.suites else {}
        return settings | search


def _suite_names(given: list[Any], text_only: bool) -> list[str]:
    """Built-in suites by name, and the user's own as `module:function`."""
    names: list[str] = []
    for name in given:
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


def _arms(targets: Any, options: StressOptions) -> list[Arm]:
    if not isinstance(targets, list | tuple):
        targets = targets.split(",") if isinstance(targets, str) else [targets]
    # Here `single` is the panel's first model, where in an evaluation it is each of them.
    arms = arms_for(["model" if target == "single" else target for target in targets], options)
    if any(arm.kind == "constant" for arm in arms):
        raise InputError("The constant arm reads nothing, so there is nothing to stress.")
    if options.defences:
        plain = [arm for arm in arms if arm.kind in ("likelihood", "free-text", "vote")]
        plain = plain or [single("likelihood", options.settings.panel[0].model)]
        arms += plain
        for arm in plain:
            for defence in ("prefer-image", "mismatch"):
                arms.append(arm.model_copy(update={"name": f"{arm.name} + {defence}", "defence": defence}))
    for arm in arms:
        # A server may run another model under the same name, so its answers are never taken from the cache.
        if arm.kind != "own" and endpoint_of(arm.subject, options.settings):
            arm.changes = {"cache": False}
    return distinct(arms)


def _one_of(variants: list[Variant], turn: int) -> list[Variant]:
    """Of a suite's gated conditions, only the one whose turn it is, with what it is compared with."""
    gated = [variant for variant in variants if is_gated(variant.condition)]
    if not gated:
        return variants
    chosen = gated[turn % len(gated)]
    return [*(v for v in variants if v.condition in (AS_GIVEN, baseline_of(chosen.condition))), chosen]


def _digest(variant: Variant) -> str:
    made = [image.key for image in variant.case.images if not isinstance(image, Path)]
    priors = [prior.model_dump(exclude={"image"}) for prior in variant.case.priors]
    case = variant.case.model_dump(exclude={"images", "priors"})
    return digest([variant.condition, case, priors, made, variant.pixels, variant.retorts])
