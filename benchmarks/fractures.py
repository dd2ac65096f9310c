"""The shipped fracture reader on FracAtlas's test split, through whole consults with no flag but the image.

Usage: CURBSIDE_DATA=... python -m benchmarks.fractures
"""

from collections import defaultdict
from pathlib import Path

from benchmarks.common import DATA, area, consult, csv_rows, in_a_box, share
from curbside import load_dataset
from curbside.cases import Answer

# These numbers hold half of the set's fractures, most of them in one run.
BATCH = range(2250, 2750)


def ask(image: Path, region: str | None = None) -> Answer:
    return consult({"images": [image], "region": region, "questions": ["Is there a fracture?"]}).answers[0]


def ranking(films: list[tuple[dict[str, str], Answer]]) -> str:
    """A film with no read counts as an even chance."""
    scores = [answer.probabilities.get("yes", 0.5) for _, answer in films]
    return area(scores, [row["fractured"] == "1" for row, _ in films])


def other_images() -> list[Path]:
    scans = [case for case in load_dataset(DATA / "vqa-rad", "test").cases if case.metadata["region"] != "chest"]
    cases = [
        case for name in ("nih-cxr14", "pad-ufes-20") for case in load_dataset(DATA / name, "test").sample(30).cases
    ]
    return [case.images[0] for case in cases] + list(dict.fromkeys(case.images[0] for case in scans))[:30]


def main() -> None:
    boxes = defaultdict(list)
    for row in csv_rows("fracatlas/boxes.csv"):
        boxes[row["image_id"]].append([float(row[edge]) for edge in ("left", "top", "right", "bottom")])
    rows = [row for row in csv_rows("fracatlas/dataset.csv") if row["split"] == "test"]
    films = [(row, ask(DATA / "fracatlas" / "images" / row["image_id"])) for row in rows]
    plain = [(row, a) for row, a in films if row["hardware"] == "0" and int(row["image_id"][3:10]) not in BATCH]
    broken = [(row, answer) for row, answer in films if row["fractured"] == "1"]
    peaks = [answer.regions and in_a_box(answer.regions[0].peak, boxes[row["image_id"]]) for row, answer in broken]
    others = [ask(image, "limb") for image in other_images()]
    print(
        f"The AUROC is {ranking(films)}, and {ranking(plain)} on the {len(plain)} films without those shortcuts.",
        f"It answers {share(answer.answer for _, answer in films)},",
        f"and is right on {share((a.answer == ['yes']) == (row['fractured'] == '1') for row, a in films if a.answer)}.",
        f'Of the fractures, {share(answer.answer == ["no"] for _, answer in broken)} get a "no",',
        f"and the map's peak is in a box for {share(peaks)}.",
        f"It declines {share(not (a.answer or a.validated) for a in others)} other images that are sent as a limb's.",
        sep="\n",
    )


if __name__ == "__main__":
    main()
