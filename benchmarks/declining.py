"""The share of images that the shipped lesion probe declines.

Usage: CURBSIDE_DATA=... python benchmarks/declining.py
"""

import os
from pathlib import Path

import sklearn.datasets
from pydicom.data import get_testdata_file

from curbside import Config, load_dataset
from curbside.cases.images import read_image
from curbside.models import Models
from curbside.probing.features import Features, Subject
from curbside.probing.gate import admits
from curbside.probing.shelf import Shelf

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
    features, probe = Features(Models(config)), Shelf(config).get("lesion-cancer")
    samples = sorted((Path(sklearn.datasets.__file__).parent / "images").glob("*.jpg"))
    sets = {
        "PAD-UFES-20 test photos": [case.images[0] for case in load_dataset(data / "pad-ufes-20", "test").cases],
        "VQA-RAD images": sorted((data / "vqa-rad").rglob("*.jpg")),
        "colour pictures that are not skin": samples + [get_testdata_file(name, download=False) for name in COLOUR],
    }
    for name, files in sets.items():
        gists = (features.gist(probe.card.gates["image"].name, Subject(read_image(file))) for file in files)
        print(f"{name}: {sum(not admits(probe.part('gate/image/'), gist) for gist in gists)} of {len(files)} declined")


if __name__ == "__main__":
    main()
