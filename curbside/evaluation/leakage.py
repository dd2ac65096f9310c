"""Why a score may flatter: data that a probe has seen, copies across splits, and labels that need no image."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from curbside.cases import Case
from curbside.cases.evidence import Query
from curbside.datasets import Dataset
from curbside.datasets.identity import identity_of, overlap, remember
from curbside.engine.rows import Row
from curbside.errors import CurbsideError, InputError
from curbside.metrics.clinical import truth_of
from curbside.metrics.grouping import MOST_SUBGROUPS, by_question, subgroup_names
from curbside.probing.matching import labels_in_any_wording
from curbside.probing.probe import FITTED_ON, Probe
from curbside.specialties import Catalog
from curbside.stats.ranking import auroc, auroc_interval
from curbside.text.questions.queries import queries_of, specialty_of
from curbside.text.questions.subjects import subjects_of

_SHORTCUT, _FEWEST = 0.7, 10


def without_seen(
    dataset: Dataset, probes: Sequence[Probe], catalog: Catalog, text_only: bool = False
) -> tuple[Dataset, list[str]]:
    """The data less what any probe that reads it was fitted on, and a warning that names each overlap."""
    warnings = []
    seen: set[str] = set()
    for probe in probes:
        cases = [case for case in dataset.cases if _reads(probe, case, catalog)]
        if cases and not probe.part(FITTED_ON):
            warnings.append(
                f"Probe {probe.card.name} has no memory of its fitting data, so no overlap can be ruled out."
            )
            continue
        blind = text_only or not probe.sources(image=True)
        found = {c.id: how for c in cases if (how := overlap(identity_of(c, dataset, blind), probe.part(FITTED_ON)))}
        if found:
            kinds = ", ".join(f"{count} by {how}" for how, count in Counter(found.values()).items())
            warnings.append(
                f"Probe {probe.card.name} was fitted on {len(found)} of these {len(dataset.cases)} cases ({kinds}), "
                f"such as {', '.join(list(found)[:3])}. That overlap is left out."
            )
            seen |= found.keys()
    if len(seen) == len(dataset.cases):
        raise InputError(f"{' '.join(warnings)} Nothing is left to score: use other patients, or another --split.")
    left_out = dataset.left_out | ({"cases that a probe was fitted on": len(seen)} if seen else {})
    return replace(dataset, cases=[case for case in dataset.cases if case.id not in seen], left_out=left_out), warnings


def _reads(probe: Probe, case: Case, catalog: Catalog) -> bool:
    try:
        specialty, queries = specialty_of(case, catalog), queries_of(case, catalog)
    except CurbsideError:
        return False
    wanted = {name for query in queries for name in query.subjects}
    asked: list[Query] = [s for s in subjects_of(queries, specialty, None) if s.id in wanted]
    asked += [query.as_worded() if query.subjects else query for query in queries]
    return any(labels_in_any_wording(t, query, specialty) is not None for t in probe.card.targets for query in asked)


def across_splits(held_out: Dataset, train: Dataset) -> list[str]:
    """Images and patients that are on both sides."""
    remembered = remember([identity_of(case, train) for case in train.cases])
    found = defaultdict(list)
    for case in held_out.cases:
        if how := overlap(identity_of(case, held_out), remembered):
            found[how].append(case.id)
    return [
        f"Leakage: {len(ids)} cases of split {held_out.split} have {how} in split {train.split}, such as "
        f"{', '.join(ids[:3])}."
        for how, ids in found.items()
    ]


def shortcuts(rows: Sequence[Row]) -> list[str]:
    """Metadata columns that predict a yes/no label by themselves. A model could learn those, and not the finding."""
    warnings = []
    for name, own in by_question(rows).items():
        present = truth_of(own)
        if min(present.sum(), (~present).sum()) < _FEWEST:
            continue
        for column in sorted({column for row in own for column in row.metadata} - {"boxes"}):
            values = np.unique(subgroup_names((row.metadata for row in own), column), return_inverse=True)[1]
            if 1 < values.max() + 1 <= min(MOST_SUBGROUPS, len(own) // _FEWEST):
                area = auroc((np.bincount(values, present) / np.bincount(values))[values], present)
                if area >= _SHORTCUT and auroc_interval(area, int(present.sum()), int((~present).sum()))[0] > 0.55:
                    warnings.append(
                        f"Shortcut: the column {column!r} alone predicts {name} (AUROC {area:.2f}). Look at the scores "
                        "within each of its values."
                    )
    return warnings


def constant_predictions(rows: Sequence[Row]) -> list[str]:
    warnings = []
    for arm in dict.fromkeys(row.arm for row in rows if row.arm != "constant"):
        for name, own in by_question([row for row in rows if row.arm == arm and row.leaning]).items():
            labels, leanings = {tuple(row.gold) for row in own}, {tuple(row.leaning) for row in own}
            if len(own) >= 5 and len(labels) > 1 and len(leanings) == 1:
                warnings.append(
                    f"Constant prediction: {arm} leans to {own[0].leaning[0]!r} for {name} on all {len(own)} cases."
                )
    return warnings
