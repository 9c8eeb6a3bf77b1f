"""Small data sets whose targets mark the white pixels of their images, so that a test can see if the two still fit."""

import json

import numpy as np
from PIL import Image

ALL_TARGETS = ["masks", "keypoints", "corners"]
#: The white rectangle, on the 80 x 60 pixels as they are stored.
LEFT, TOP, RIGHT, BOTTOM = 8, 12, 40, 28


def _labels():
    labels = np.zeros((60, 80), np.uint8)
    labels[TOP:BOTTOM, LEFT:RIGHT] = 1
    return labels


def _save_image(path, orientation):
    path.parent.mkdir(parents=True, exist_ok=True)
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(_labels() * 255).convert("RGB").save(path, exif=exif)


def write_instances(root, count=4):
    """In COCO's format. Every second image is turned by EXIF, and the last has no instance."""
    ring = [LEFT, TOP, RIGHT, TOP, RIGHT, BOTTOM, LEFT, BOTTOM]
    counts = np.diff(np.flatnonzero(np.diff(_labels().T.reshape(-1), prepend=0, append=2)), prepend=0).tolist()
    usual = {"category_id": 5, "bbox": [LEFT, TOP, RIGHT - LEFT, BOTTOM - TOP], "area": int(_labels().sum())}
    shapes = [
        {"segmentation": [ring], "keypoints": [LEFT + 4, TOP + 4, 2, 0, 0, 0]},
        {"segmentation": {"size": [60, 80], "counts": counts}, "iscrowd": 1},
    ]
    for number in range(count):
        _save_image(root / f"{number}.png", 6 if number % 2 else 1)
    document = {
        "images": [{"id": 10 + n, "file_name": f"{n}.png", "width": 80, "height": 60} for n in range(count)],
        "annotations": [usual | shape | {"image_id": 10 + n} for n in range(count - 1) for shape in shapes],
        "categories": [{"id": 5, "name": "card", "keypoints": ["left", "right"]}],
    }
    (root / "instances.json").write_text(json.dumps(document))
    return root


def write_class_maps(root, count=4):
    """Every second image is turned by EXIF. The last map is upright, and the others lie on the stored pixels."""
    (root / "masks").mkdir(parents=True)
    for number in range(count):
        _save_image(root / "images" / f"{number}.png", 6 if number % 2 else 1)
        labels = np.rot90(_labels(), -1) if number == count - 1 and number % 2 else _labels()
        Image.fromarray(labels).save(root / "masks" / f"{number}.png")
    (root / "classes.txt").write_text("table\ncard\n")
    return root
