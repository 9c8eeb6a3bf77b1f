"""Draws docs/gallery.jpg, one scene with its labels under many augmenters, and a row of it for the README."""

from pathlib import Path

import numpy as np
from PIL import Image

import stoker.imgaug as ia
import stoker.imgaug.augmenters as iaa

SIZE, CAPTION = (126, 188), 16
SHOWN = [
    iaa.Identity(),
    iaa.Affine(rotate=18, scale=0.9),
    iaa.PerspectiveTransform(0.12),
    iaa.PiecewiseAffine(0.05),
    iaa.ElasticTransformation(40, 5),
    iaa.WithPolarWarping(iaa.TranslateY(0.08, mode="wrap")),
    iaa.Jigsaw(3, 4, 1),
    iaa.MotionBlur(13),
    iaa.Emboss(1, 1),
    iaa.Canny(0.8),
    iaa.Cartoon(),
    iaa.Superpixels(1, 120),
    iaa.UniformVoronoi(400),
    iaa.MaxPooling(6),
    iaa.AddToHue(90),
    iaa.CLAHE(6),
    iaa.ChangeColorTemperature(2500),
    iaa.Solarize(1),
    iaa.KMeansColorQuantization(4),
    iaa.AdditiveGaussianNoise(scale=40, per_channel=True),
    iaa.CoarseDropout(0.2, size_px=12),
    iaa.BlendAlphaCheckerboard(4, 6, iaa.Grayscale()),
    iaa.RandAugment(3, 12),
    iaa.Clouds(),
    iaa.Snowflakes(0.05, flake_size=0.5),
    iaa.Rain(),
    iaa.imgcorruptlike.Frost(2),
    iaa.imgcorruptlike.Spatter(3),
    iaa.imgcorruptlike.GlassBlur(3),
    iaa.imgcorruptlike.ZoomBlur(4),
]
BANNER = ["Identity", "Affine", "PerspectiveTransform", "Cartoon", "CoarseDropout", "Snowflakes"]


def cell(augmenter: iaa.Augmenter) -> np.ndarray:
    image, points, boxes = augmenter(
        image=ia.quokka(SIZE), keypoints=ia.quokka_keypoints(SIZE), bounding_boxes=ia.quokka_bounding_boxes(SIZE)
    )
    image = points.on(SIZE).draw_on_image(
        boxes.on(SIZE).draw_on_image(ia.imresize_single_image(image, SIZE)), (255, 0, 0)
    )
    return ia.draw_text(iaa.pad(image, CAPTION, 2, 2, 2, cval=255), 2, 2, type(augmenter).__name__, (0, 0, 0), 11)


if __name__ == "__main__":
    ia.seed(3)
    cells = {type(augmenter).__name__: cell(augmenter) for augmenter in SHOWN}
    for name, chosen in {"gallery": list(cells), "banner": BANNER}.items():
        grid = ia.draw_grid([cells[augmenter] for augmenter in chosen], cols=6)
        Image.fromarray(grid).save(Path(__file__).parents[1] / f"docs/{name}.jpg", quality=85)
