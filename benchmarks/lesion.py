"""The shipped lesion probe: what it declines, its shuffled-label control, and the cancers that a consult answered "no".

Usage: CURBSIDE_DATA=... python benchmarks/lesion.py RUN
RUN is the folder of an evaluation on PAD-UFES-20 with the graph arm.
"""

import os
import sys
from pathlib import Path

import numpy as np
import sklearn.datasets
from pydicom.data import get_testdata_file
from sklearn.metrics import roc_auc_score

from curbside import Config, LinearProbe, load_dataset
from curbside.cases.images import read_image
from curbside.evaluation.run_folder import RunFolder
from curbside.fitting.extraction import Extractor
from curbside.fitting.linear import tasks_in
from curbside.models import Models
from curbside.probing.features import Features, Subject
from curbside.probing.gate import admits
from curbside.probing.store import ProbeStore

COLOUR = [
    "SC_rgb.dcm",
    "US1_UNCR.dcm",
    "color-pl.dcm",
    "OBXXXX1A.dcm",
    "color3d_jpeg_baseline.dcm",
    "examples_palette.dcm",
    "examples_ybr_color.dcm",
    "gdcm-US-ALOKA-16.dcm",
]


def main() -> None:
    data, config = Path(os.environ["CURBSIDE_DATA"]), Config()
    features, probe = Features(Models(config)), ProbeStore(config).get("lesion-cancer")
    samples = sorted((Path(sklearn.datasets.__file__).parent / "images").glob("*.jpg"))
    sets = {
        "PAD-UFES-20 test photos": [case.images[0] for case in load_dataset(data / "pad-ufes-20", "test").cases],
        "VQA-RAD images": sorted((data / "vqa-rad").rglob("*.jpg")),
        "colour pictures that are not skin": samples + [get_testdata_file(name, download=False) for name in COLOUR],
    }
    for name, files in sets.items():
        gists = (features.gist(probe.card.gates["image"].name, Subject(read_image(file))) for file in files)
        print(f"{name}: {sum(not admits(probe.part('gate/image/'), gist) for gist in gists)} of {len(files)} declined")

    extractor, sources = Extractor(config), probe.sources(image=True)
    train, test = (
        tasks_in(load_dataset(data / "pad-ufes-20", split).only(["cancer"]), extractor)[0]
        for split in ("train", "test")
    )
    x, x_test = (
        np.hstack([a[:, -1] for a in extractor.extract(task.examples, sources).values()]) for task in (train, test)
    )
    shuffled = (np.random.default_rng(seed).permutation(train.heads[0]) for seed in range(20))
    areas = [
        roc_auc_score(test.heads[0], LinearProbe().fit(x, y, train.groups).predict_proba(x_test)[:, 1])
        for y in shuffled
    ]
    print(f"AUROC with shuffled labels, over 20 shuffles: {np.mean(areas):.2f}, standard deviation {np.std(areas):.2f}")

    rows = [row for record in RunFolder(Path(sys.argv[1])).records() if record.arm == "graph" for row in record.answers]
    cancers = [row for row in rows if row.question_id == "cancer" and row.gold == ["yes"]]
    print(
        f"Cancers answered no: {sum(row.status == 'answered' and not row.correct for row in cancers)} of {len(cancers)}"
    )


if __name__ == "__main__":
    main()
