"""Made-up data sets with the proportions of PASCAL VOC and COCO."""

import io
import json
import random
from pathlib import Path

from PIL import Image

CLASSES = [f"class{number:02}" for number in range(20)]
WIDTH, HEIGHT = 500, 375

_VOC_FILE = """\
<annotation>
\t<folder>VOC2012</folder>
\t<filename>{name}.jpg</filename>
\t<source>
\t\t<database>The VOC2007 Database</database>
\t\t<annotation>PASCAL VOC2007</annotation>
\t\t<image>flickr</image>
\t</source>
\t<size>
\t\t<width>500</width>
\t\t<height>375</height>
\t\t<depth>3</depth>
\t</size>
\t<segmented>0</segmented>
{objects}</annotation>
"""
_VOC_OBJECT = """\
\t<object>
\t\t<name>{}</name>
\t\t<pose>Unspecified</pose>
\t\t<truncated>0</truncated>
\t\t<difficult>0</difficult>
\t\t<bndbox>
\t\t\t<xmin>{}</xmin>
\t\t\t<ymin>{}</ymin>
\t\t\t<xmax>{}</xmax>
\t\t\t<ymax>{}</ymax>
\t\t</bndbox>
\t</object>
"""


def _box(rng: random.Random) -> tuple[int, int, int, int]:
    x, y = rng.randrange(300), rng.randrange(200)
    return x, y, x + rng.randrange(10, 200), y + rng.randrange(10, 175)


def _images(folder: Path, count: int) -> list[str]:
    """Flat JPEGs, each a file of its own: a scan reads no more than their headers."""
    folder.mkdir(parents=True)
    data = io.BytesIO()
    Image.new("RGB", (WIDTH, HEIGHT)).save(data, "JPEG")
    names = [f"{index:012}" for index in range(count)]
    for name in names:
        (folder / f"{name}.jpg").write_bytes(data.getvalue())
    return names


def write_voc(root: Path, count: int) -> None:
    rng, names = random.Random(0), _images(root / "JPEGImages", count)
    for folder in ("Annotations", "ImageSets/Main"):
        (root / folder).mkdir(parents=True)
    (root / "ImageSets/Main/train.txt").write_text("\n".join(names))
    for name in names:
        objects = "".join(_VOC_OBJECT.format(rng.choice(CLASSES), *_box(rng)) for _ in range(rng.randint(1, 5)))
        (root / "Annotations" / f"{name}.xml").write_text(_VOC_FILE.format(name=name, objects=objects))


def write_yolo(root: Path, count: int) -> None:
    rng, names = random.Random(0), _images(root / "images", count)
    (root / "labels").mkdir()
    (root / "data.yaml").write_text(f"train: images\nnames: {CLASSES}\n")
    for name in names:
        rows = []
        for x1, y1, x2, y2 in (_box(rng) for _ in range(rng.randint(1, 13))):
            fractions = (x1 + x2) / 2 / WIDTH, (y1 + y2) / 2 / HEIGHT, (x2 - x1) / WIDTH, (y2 - y1) / HEIGHT
            rows.append(f"{rng.randrange(20)} {' '.join(f'{value:.6f}' for value in fractions)}\n")
        (root / "labels" / f"{name}.txt").write_text("".join(rows))


def write_coco(root: Path, megabytes: int) -> None:
    """As in COCO's own file, a megabyte holds 250 images and about 1,800 boxes, in no order of images."""
    rng, names = random.Random(0), _images(root / "images", 250 * megabytes)
    images = [
        {
            "license": 3,
            "file_name": f"{name}.jpg",
            "coco_url": f"http://images.example.org/train2017/{name}.jpg",
            "height": HEIGHT,
            "width": WIDTH,
            "date_captured": "2013-11-14 11:18:45",
            "flickr_url": f"http://farm9.example.org/8186/{name}_4e907ff6f9_z.jpg",
            "id": index,
        }
        for index, name in enumerate(names)
    ]
    outlines = [[round(rng.uniform(0, HEIGHT), 2) for _ in range(2 * rng.randint(4, 50))] for _ in range(1000)]
    compact = (",", ":")
    polygons = [json.dumps([outline], separators=compact) for outline in outlines]
    categories = [{"supercategory": "thing", "id": id, "name": name} for id, name in enumerate(CLASSES, 1)]
    with (root / "instances_train.json").open("w") as file:
        size = file.write(f'{{"images":{json.dumps(images, separators=compact)},"annotations":[')
        number = 0
        while size < megabytes * 10**6:
            x1, y1, x2, y2 = _box(rng)
            size += file.write(
                f'{"," if number else ""}{{"segmentation":{rng.choice(polygons)},"area":{rng.uniform(9, 9000)},'
                f'"iscrowd":0,"image_id":{rng.randrange(len(names))},'
                f'"bbox":[{x1}.25,{y1}.87,{x2 - x1}.31,{y2 - y1}.06],'
                f'"category_id":{rng.randint(1, 20)},"id":{number}}}'
            )
            number += 1
        file.write(f'],"categories":{json.dumps(categories)}}}')
