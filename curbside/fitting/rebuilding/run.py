"""Rebuilding the probes that ship with the package."""

from collections.abc import Sequence
from pathlib import Path

from curbside.checking.model import SHIPPED
from curbside.config import Config
from curbside.datasets import load_dataset
from curbside.engine.planning import Run
from curbside.errors import InputError
from curbside.fitting.extraction import Extractor
from curbside.fitting.rebuilding.check import rebuild_check
from curbside.fitting.rebuilding.chest import chest_probe
from curbside.fitting.rebuilding.fracture import fracture_probe
from curbside.fitting.rebuilding.kind import kind_probe
from curbside.fitting.rebuilding.skin import lesion_probes, on_the_atlas
from curbside.fitting.run import cards_table
from curbside.probing.store import SHIPPED as PROBES
from curbside.reports.document import Report

_PARTS = ("lesion", "kind", "chest", "fracture", "check")


def rebuild(data: Path, out: Path, config: Config, only: Sequence[str] = ()) -> Run:
    """`data` holds the folders `pad-ufes-20`, `vqa-rad`, `nih-cxr14` and `fracatlas`.

    Features and heads are cached, so it resumes.
    """
    if unknown := set(only) - set(_PARTS):
        raise InputError(f"--only {min(unknown)}: use some of {', '.join(_PARTS)}.")
    extractor, wanted, probes = Extractor(config), only or _PARTS, []
    if "lesion" in wanted:
        probes += lesion_probes(extractor, load_dataset(data / "pad-ufes-20", "train"))
        if (data / "fitzpatrick17k-sample").is_dir():
            probes[0].card.metrics["atlas"] = on_the_atlas(extractor, probes[0], data / "fitzpatrick17k-sample")
    if "kind" in wanted:
        probes.append(kind_probe(extractor, load_dataset(data / "pad-ufes-20", "train"), data))
    if "chest" in wanted:
        probes.append(chest_probe(extractor, data))
    if "fracture" in wanted:
        probes.append(fracture_probe(config, data / "fracatlas"))
    notes = [f"Saved {probe.save(out)}" for probe in probes]
    if "check" in wanted:  # it is no probe, and every file of its kind beside them would be taken for one
        folder = SHIPPED.parent if out.resolve() == PROBES.resolve() else out / "check"
        notes.append(f"Saved {rebuild_check(data, folder, config)}")
    cards = [probe.card for probe in probes]
    document = Report("Shipped probes", notes, tables=[cards_table(cards)])
    return Run({"probes": [card.model_dump() for card in cards]}, document)
