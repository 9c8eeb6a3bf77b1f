"""Small data sets whose targets can be seen in their pixels."""

import json

import numpy as np
from PIL import Image, ImageDraw

from support import encode

#: A concave outline and a turned rectangle, in an image of `SHAPE`.
SHAPE = (90, 120)
HOOK = [(14, 12), (70, 16), (66, 34), (38, 32), (36, 72), (12, 70)]
TURNED = [(70, 44), (102, 56), (93, 80), (61, 68)]
#: The nose, the left hand and the right hand. They are red, green and blue.
JOINTS = [(60.5, 25.5), (85.5, 55.5), (30.5, 60.5)]


def write_yolo(folder, samples, suffix="png", **description):
    """`samples` holds an image and, for each instance, its points in pixels: x and y, and perhaps a visibility."""
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for number, (pixels, instances) in enumerate(samples):
        Image.fromarray(pixels).save(folder / f"images/{number:04}.{suffix}")
        units = [pixels.shape[1], pixels.shape[0], 1]
        rows = [
            [label, *(value / unit for point in points for value, unit in zip(point, units, strict=False))]
            for label, points in enumerate(instances)
        ]
        (folder / f"labels/{number:04}.txt").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    names = [f"c{label}" for label in range(max(len(instances) for _, instances in samples))]
    (folder / "data.yaml").write_text(json.dumps({"train": "images", "names": names, **description}))
    return folder


def filled(*rings):
    """Ring n is bright in channel n, on black."""
    planes = [Image.new("L", (8 * SHAPE[1], 8 * SHAPE[0])) for _ in range(3)]
    for plane, ring in zip(planes, rings, strict=False):
        ImageDraw.Draw(plane).polygon([(8 * x, 8 * y) for x, y in ring], 255)
    return np.array(Image.merge("RGB", planes).reduce(8))


def shapes(folder, count=4):
    return write_yolo(folder, [(filled(HOOK, TURNED), [HOOK, TURNED])] * count)


def poses(folder, count=4, **description):
    pixels = np.zeros((*SHAPE, 3), np.uint8)
    for channel, (x, y) in enumerate(JOINTS):
        pixels[int(y) - 4 : int(y) + 5, int(x) - 4 : int(x) + 5, channel] = 255
    # A row of a pose starts with the centre and the size of its box.
    person = [(60, 45), (90, 70), *((x, y, 2) for x, y in JOINTS)]
    return write_yolo(folder, [(pixels, [person])] * count, kpt_shape=[3, 3], **description)


def write_pairs(folder, pairs, suffix="png"):
    """`pairs` holds an image, or the bytes of its file, and its class map."""
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for number, (image, classes) in enumerate(pairs):
        content = image if isinstance(image, bytes) else encode(image, "PNG" if suffix == "png" else "JPEG")
        (folder / f"images/{number:04}.{suffix}").write_bytes(content)
        (folder / f"masks/{number:04}.png").write_bytes(encode(classes))
    return folder


def write_coco(folder, mask):
    """One image with the hook as a polygon, `mask` as run lengths, and `mask` again as a crowd."""
    from pycocotools import mask as coco

    (folder / "images").mkdir()
    (folder / "images/a.png").write_bytes(encode(np.dstack([255 * mask] * 3)))
    runs = coco.encode(np.asfortranarray(mask))
    as_runs = {"segmentation": runs | {"counts": runs["counts"].decode()}, "bbox": coco.toBbox(runs).tolist()}
    records = [
        {"segmentation": [np.ravel(HOOK).tolist()], "bbox": [12, 12, 58, 60], "category_id": 7, "area": 2000},
        as_runs | {"category_id": 3},
        as_runs | {"category_id": 3, "iscrowd": 1},
    ]
    document = {
        "images": [{"id": 42, "file_name": "a.png", "height": mask.shape[0], "width": mask.shape[1]}],
        "categories": [{"id": 3, "name": "ring"}, {"id": 7, "name": "hook"}],
        "annotations": [{"id": number, "image_id": 42} | record for number, record in enumerate(records)],
    }
    (folder / "annotations.json").write_text(json.dumps(document))
    return folder
