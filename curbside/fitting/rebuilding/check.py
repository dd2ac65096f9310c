"""Rebuilding the image check that ships with the package, from train images and synthetic changes of them."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors.numpy import save
from torch import nn

from curbside.cases.images import read_image
from curbside.cases.tables import read_table
from curbside.checking.features import ENCODER, JUDGED, SEARCHED, cells_of, sketch_of, statistics_of, tokens_of
from curbside.checking.model import ASKED, CUT_OFF, KINDS, OUTPUTS, SHIPPED, Arrays
from curbside.config import Config
from curbside.datasets import load_dataset
from curbside.fitting.rebuilding import synthetic
from curbside.fitting.rebuilding.check_examples import CheckLabels, as_sound, changed, photographed
from curbside.models import Models
from curbside.reports.progress import progress
from curbside.storage import digest, write_atomically

# How many images of each kind are shown as they are, and how many changed ones are made.
_COUNTS = {"skin": (723, 2400), "limb": (400, 600), "scan": (77, 300), "chest": (1800, 3800)}
_PAGES = {"skin": 180, "chest": 120, "limb": 50}
_SCENES, _FOLDS, _EPOCHS = 480, 4, 20
# The share of held-out sound images that may get each fault. A hospital's own films are now and then cut off.
_MISTAKEN = {"apices_cut_off": 0.006, "maybe_mirrored": 0.005, "blurred": 0.003, "bright": 0.003}
_OTHERWISE = 0.0025
# No threshold is below these log-odds. Other hospitals' images lie nearer to them than the held-out ones do.
_LEAST = dict.fromkeys([*CUT_OFF, "blurred", "bright", "distant", "no_lesion"], -1.5) | {"negative": 3}
Sources = dict[str, list[tuple[Path, str]]]


class CheckExample(NamedTuple):
    image: Image.Image
    labels: CheckLabels
    patient: str
    sound: bool


def rebuild_check(data: Path, out: Path, config: Config) -> Path:
    """The tokens are cached, so it resumes."""
    sources, cache = _sources(data), Models(config).cache

    def tokens(sketch: Image.Image, size: int) -> np.ndarray:
        key = digest([ENCODER, size, hashlib.sha256(sketch.tobytes()).hexdigest()])
        compute = partial(tokens_of, sketch, size, config.device)
        return cache.array(key[:32], key, compute) if cache else compute()

    rows, total = [], sum(map(sum, _COUNTS.values())) + sum(_PAGES.values())
    for image, labels, patient, sound in progress(_examples(sources), total, "Changed images"):
        sketch, shape = sketch_of(image), image.width / image.height
        rows.append((cells_of(tokens(sketch, JUDGED)), statistics_of(sketch, shape), labels, patient, sound))
    scenes = [
        (tokens(sketch_of(image), SEARCHED), np.asarray(mask.resize((SEARCHED // 14,) * 2, Image.Resampling.BOX)))
        for image, mask in progress(_scenes(sources), _SCENES, "Screens")
    ]
    weights = fit_judge(*map(np.array, zip(*rows, strict=True)))
    weights |= fit_finder(*map(np.array, zip(*scenes, strict=True)))
    halved = {name: np.ascontiguousarray(array, np.float16) for name, array in weights.items()}
    write_atomically(out / SHIPPED.name, save(halved))
    return out / SHIPPED.name


def fit_judge(
    cells: np.ndarray, statistics: np.ndarray, labels: np.ndarray, patients: np.ndarray, sound: np.ndarray
) -> Arrays:
    """A network for each fold of patients, with thresholds from the held-out logits of the sound images."""
    torch.manual_seed(0)
    mean, scale = statistics.mean(0), statistics.std(0) + 1e-3
    tokens, standard = torch.tensor(cells), torch.tensor(np.clip((statistics - mean) / scale, -5, 5)).float()
    truth = np.array([[row.get(name, np.nan) for name in OUTPUTS] for row in labels], np.float32)
    folds = np.array([int(digest(str(patient))[:8], 16) % _FOLDS for patient in patients])
    held_out, members = np.zeros_like(truth), []

    def forward(net: Any, rows: np.ndarray) -> Any:
        seen = net.cell(tokens[rows].float()).relu().flatten(1)
        joined = torch.cat([nn.functional.dropout(seen, 0.2, net.training), standard[rows]], 1)
        return net.out(net.hidden(joined).relu())

    for fold in range(_FOLDS):
        hidden = nn.Linear(32 * cells.shape[1] + len(mean), 128)
        cell, out = nn.Linear(cells.shape[2], 32), nn.Linear(128, len(OUTPUTS))
        net = nn.ModuleDict({"cell": cell, "hidden": hidden, "out": out})
        members.append(_train(net, forward, truth, np.flatnonzero(folds != fold), _EPOCHS, 64))
        held_out[folds == fold] = forward(net, np.flatnonzero(folds == fold)).detach().numpy()
    weights = {name: np.stack([member[name] for member in members]) for name in members[0]}
    return weights | {"mean": mean, "scale": scale, "thresholds": _thresholds(held_out[sound], truth[sound])}


def _thresholds(held_out: np.ndarray, truth: np.ndarray) -> np.ndarray:
    thresholds = np.zeros((len(KINDS), len(OUTPUTS)))
    for number, kind in enumerate(KINDS):
        for name in ASKED[kind]:
            own = held_out[truth[:, number] == 1, OUTPUTS.index(name)]
            least = _LEAST.get(name, 0)
            thresholds[number, OUTPUTS.index(name)] = max(least, np.quantile(own, 1 - _MISTAKEN.get(name, _OTHERWISE)))
    return thresholds


def fit_finder(tokens: np.ndarray, masks: np.ndarray) -> Arrays:
    """From each patch's token, the share of it that is the picture."""
    torch.manual_seed(0)
    patches, shares = torch.tensor(tokens[:, 1:]).flatten(0, 1), masks.reshape(-1, 1).astype(np.float32) / 255
    net = nn.ModuleDict({"patch": nn.Linear(tokens.shape[2], 48), "share": nn.Linear(48, 1)})

    def forward(net: Any, rows: np.ndarray) -> Any:
        return net.share(net.patch(patches[rows].float()).relu())

    return _train(net, forward, shares, np.arange(len(shares)), epochs=12, batch=512)


def _train(
    net: Any, forward: Callable[[Any, np.ndarray], Any], truth: np.ndarray, rows: np.ndarray, epochs: int, batch: int
) -> Arrays:
    """A label that is NaN is not known, and teaches nothing."""
    rng, batches = np.random.default_rng(0), len(rows) // batch
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=epochs * batches)
    for _ in range(epochs):
        for chosen in np.array_split(rng.permutation(rows), batches):
            wanted = torch.tensor(truth[chosen])
            known = ~wanted.isnan()
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(forward(net, chosen)[known], wanted[known]).backward()
            optimiser.step()
            schedule.step()
    net.eval()
    return {
        name.replace(".", "/"): np.atleast_2d(value.numpy().T if value.ndim == 2 else value.numpy())
        for name, value in net.state_dict().items()
    }


def _sources(data: Path) -> Sources:
    """Each kind's train images, with their patients. VQA-RAD's chests are left out, as it mixes films with CT."""
    found = {
        kind: [(Path(str(case.images[0])), str(case.patient_id)) for case in load_dataset(data / name, "train").cases]
        for kind, name in (("chest", "nih-cxr14"), ("skin", "pad-ufes-20"))
    }
    rows = [row for row in read_table(data / "fracatlas/dataset.csv").records() if row["split"] == "train"]
    found["limb"] = [(data / "fracatlas/images" / row["image_id"], row["block"]) for row in rows]
    train, test = (
        {
            Path(str(case.images[0]))
            for opened in (False, True)
            for case in load_dataset(data / "vqa-rad", split, open_ended=opened).cases
            if case.metadata["region"] != "chest"
        }
        for split in ("train", "test")
    )
    found["scan"] = [(path, path.name) for path in train - test]
    return {kind: Random(kind).sample(sorted(files), len(files)) for kind, files in found.items()}


def _open(path: Path, kind: str) -> Image.Image:
    return ImageOps.contain(read_image(path).image.convert("RGB" if kind == "skin" else "L"), (300, 300))


def _examples(sources: Sources) -> Iterator[CheckExample]:
    for kind, (sound, made) in _COUNTS.items():
        files = sources[kind]
        for path, patient in files[:sound]:
            yield CheckExample(read_image(path).image, as_sound(kind), patient, True)
        for number in range(made):
            (path, patient), other = files[-number % len(files)], files[(7 * number + 1) % len(files)][0]
            image, labels = changed(_open(path, kind), _open(other, kind), kind, Random(f"{kind}/{number}"))
            yield CheckExample(image, labels, patient, False)
    for kind, count in _PAGES.items():
        labels = {name: name == kind for name in KINDS} | {"framed": True, "photographed": False, "pair": False}
        for number, (path, patient) in enumerate(sources[kind][:count]):
            page = synthetic.on_a_page(_open(path, kind), Random(f"{kind}/page/{number}"))
            yield CheckExample(page, labels, patient, False)


def _scenes(sources: Sources) -> Iterator[synthetic.Scene]:
    for number in range(_SCENES):
        rng = Random(f"scene/{number}")
        kind = rng.choice(["chest", "chest", "chest", "skin", "skin", "limb"])
        image, other = (_open(path, kind) for path, _ in rng.sample(sources[kind], 2))
        if kind != "skin" and rng.random() < 0.12:
            image = ImageOps.invert(image)
        if rng.random() < 0.1:
            image = synthetic.paired(image, other, rng)
        image = synthetic.stretched(image.rotate(rng.choice([0, 0, 0, 0, 90, 180, 270]), expand=True), 1.25, rng)
        yield synthetic.screenshot(image, rng) if rng.random() < 0.55 else photographed(image, rng)
