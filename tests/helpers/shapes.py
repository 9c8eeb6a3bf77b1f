"""Data sets of coloured shapes in YOLO's layout, for each of its tasks. The colour and the form tell the class."""

import json

import numpy as np
from PIL import Image, ImageDraw

COLOURS = [(230, 40, 40), (40, 220, 40), (50, 60, 240)]
#: A rectangle, a triangle and an octagon, within the square from -1 to 1.
FORMS = [
    np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]),
    np.array([(-1, 1), (0, -1), (1, 1)]),
    np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(8) * np.pi / 4]),
]
TASKS = ["detect", "segment", "pose", "obb"]


def write_shapes(folder, task, train, val=0, side=96, suffix=".png", turns=True, **description):
    """Gives the `data.yaml`. No shapes overlap. Keypoints are the middle, and points left and right of it."""
    rng = np.random.default_rng(0)
    for split, count in (("train", train), ("val", val)):
        for part in ("images", "labels") if count else ():
            (folder / part / split).mkdir(parents=True)
        for number in range(count):
            size = np.array([side, round(side * rng.uniform(0.6, 1))])[:: rng.choice([1, -1])]
            image = Image.fromarray(rng.integers(60, 100, (4, 4, 1), np.uint8).repeat(3, 2)).resize(tuple(size))
            rows = [
                _draw(ImageDraw.Draw(image), task, rng, size, cell, turns)
                for cell in rng.permutation([(0, 0), (0, 1), (1, 0), (1, 1)])[: rng.integers(1, 4)]
            ]
            image.save(folder / "images" / split / f"{number:04}{suffix}")
            (folder / "labels" / split / f"{number:04}.txt").write_text("".join(rows))
    fields = {"path": str(folder), "train": "images/train", "val": f"images/{'val' if val else 'train'}"}
    fields |= {"names": ["rectangle", "triangle", "octagon"]}
    fields |= {"kpt_shape": [3, 3], "flip_idx": [0, 2, 1]} if task == "pose" else {}
    fields = {key: value for key, value in (fields | description).items() if value is not None}
    (folder / "data.yaml").write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items()))
    return folder / "data.yaml"


def _draw(drawing, task, rng, size, cell, turns):
    label, angle = rng.integers(3), rng.uniform(-0.6, 0.6) * turns
    middle, reach = (
        (cell + rng.uniform(0.45, 0.55, 2)) * size / 2,
        min(size) / 4 * rng.uniform([0.5, 0.3], [0.65, 0.45]),
    )
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    outline, corners = (middle + (form * reach) @ turn for form in (FORMS[label], FORMS[0]))
    # Pillow counts from the middle of the first pixel.
    drawing.polygon([tuple(point) for point in np.rint(outline - 0.5)], COLOURS[label])
    box = [(outline.min(0) + outline.max(0)) / 2 / size, np.ptp(outline, axis=0) / size]
    keypoints = [[*(np.add(middle, [shift * reach[0] / 4, 0]) / size), 2] for shift in (0, -1, 1)]
    numbers = {"detect": box, "segment": outline / size, "pose": [*box, *keypoints], "obb": corners / size}[task]
    return f"{label} {' '.join(f'{value:.6f}' for value in np.concatenate(list(numbers)))}\n"
