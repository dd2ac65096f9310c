"""Rebuilding the fracture reader that ships with the package, by the call that `probe fit` makes for any user."""

from pathlib import Path
from tempfile import TemporaryDirectory

from curbside.config import Config
from curbside.datasets import Labels
from curbside.fitting.run import fit_probes
from curbside.probing.probe import SUFFIX, Probe

CREDIT = "FracAtlas, Abedeen et al. 2023, doi 10.6084/m9.figshare.22363012, CC BY 4.0"
LABELS = Labels({"fractured": "fracture"}, region="limb", group="block")


def fracture_probe(config: Config, folder: Path) -> Probe:
    with TemporaryDirectory() as out:
        fit_probes(
            folder / "dataset.csv",
            labels=LABELS,
            boxes=folder / "boxes.csv",
            features=["patches"],
            framing="stretched-film",
            name="fracture",
            out=out,
            config=config,
        )
        probe = Probe.load(Path(out) / f"fracture{SUFFIX}")
    card = probe.card
    assert card.attention
    card.data, card.credit = "FracAtlas, split train", CREDIT
    card.attention.population.modalities = ["CR", "DX"]
    card.limits = (
        f"This reader was fitted on {sum(card.examples.values()):,} limb films of adults and children from one data "
        "set, and looks only for a fracture. A film cannot exclude a scaphoid or hip fracture. Nearly every film with "
        "plates or screws that it saw was fractured, so it may take metalwork for a fracture."
    )
    return probe
