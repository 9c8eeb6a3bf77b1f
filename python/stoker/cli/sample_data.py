"""A small VOC data set of shapes on noisy backgrounds, whose JPEGs are as large as photographs'."""

from pathlib import Path

import numpy as np

_SHAPES = ("ellipse", "rectangle")


def write_sample_data(folder: Path, count: int = 128) -> None:
    from PIL import Image, ImageDraw

    rng = np.random.default_rng(0)
    for name in ("Annotations", "JPEGImages"):
        (folder / name).mkdir(parents=True)
    for index in range(count):
        width, height = (375, 500) if index % 4 == 3 else (500, 375)
        colours = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8))
        image = colours.resize((width, height), Image.Resampling.BICUBIC)
        objects = []
        for _ in range(rng.integers(1, 6)):
            shape = _SHAPES[rng.integers(len(_SHAPES))]
            x1, y1 = int(rng.integers(width - 160)), int(rng.integers(height - 160))
            x2, y2 = x1 + int(rng.integers(30, 160)), y1 + int(rng.integers(30, 160))
            colour = tuple(rng.integers(0, 256, 3).tolist())
            getattr(ImageDraw.Draw(image), shape)((x1, y1, x2 - 1, y2 - 1), fill=colour)
            box = f"<xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax>"
            objects.append(f"<object><name>{shape}</name><bndbox>{box}</bndbox></object>")
        grainy = np.asarray(image) + rng.integers(-20, 21, (height, width, 1), np.int16)
        image = Image.fromarray(grainy.clip(0, 255).astype(np.uint8))
        image.save(folder / "JPEGImages" / f"{index:04}.jpg", quality=90)
        (folder / "Annotations" / f"{index:04}.xml").write_text(f"<annotation>{''.join(objects)}</annotation>")
