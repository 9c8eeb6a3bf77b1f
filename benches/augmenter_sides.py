"""The same work for each library. Every call takes an image of 512 x 512 x 3 and gives one."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

Calls = dict[str, Callable[[Any], Any]]

PIPELINE = "pipeline"
BOXES = np.array([[30 + 25 * step, 200 - 20 * step, 180 + 35 * step, 330 + 15 * step] for step in range(8)], np.float32)
TURN, SCALE, GAIN = (-15, 15), (0.8, 1.2), (0.8, 1.2)


def imgaug_calls(side: str) -> Calls:
    if side == "imgaug":
        vars(np).update(bool=bool, complex=complex)
    ia = importlib.import_module("imgaug" if side == "imgaug" else "stoker.imgaug")
    iaa = ia.augmenters
    augmenters = {
        "Fliplr": iaa.Fliplr(1),
        "Rot90": iaa.Rot90(1),
        "Affine": iaa.Affine(rotate=TURN, scale=SCALE),
        "PerspectiveTransform": iaa.PerspectiveTransform((0.05, 0.1)),
        "ElasticTransformation": iaa.ElasticTransformation(40, 6, order=1),
        "PiecewiseAffine": iaa.PiecewiseAffine(0.03),
        "Resize(224)": iaa.Resize(224, "linear"),
        "Resize(640)": iaa.Resize(640),
        "Crop": iaa.Crop(percent=(0.05, 0.1)),
        "PadToFixedSize": iaa.PadToFixedSize(640, 640),
        "GaussianBlur": iaa.GaussianBlur(2),
        "AverageBlur": iaa.AverageBlur(5),
        "MedianBlur": iaa.MedianBlur(5),
        "MotionBlur": iaa.MotionBlur(7),
        "Sharpen": iaa.Sharpen((0.2, 0.5), (0.8, 1.2)),
        "Add": iaa.Add((10, 40)),
        "Multiply": iaa.Multiply(GAIN),
        "GammaContrast": iaa.GammaContrast((0.7, 1.5)),
        "AddToHueAndSaturation": iaa.AddToHueAndSaturation((-30, 30), per_channel=True),
        "Grayscale": iaa.Grayscale(1),
        "CLAHE": iaa.CLAHE((1, 4), 8),
        "AdditiveGaussianNoise": iaa.AdditiveGaussianNoise(scale=(5, 15), per_channel=True),
        "Dropout": iaa.Dropout(0.1),
        "CoarseDropout": iaa.CoarseDropout(0.1, size_px=16),
    }
    pipeline = iaa.Sequential(
        [
            iaa.Fliplr(0.5),
            iaa.Affine(rotate=TURN, scale=SCALE, translate_percent=(-0.1, 0.1)),
            augmenters["Multiply"],
            augmenters["AddToHueAndSaturation"],
            iaa.GaussianBlur((0.5, 1.5)),
            iaa.Resize(416, "linear"),
        ]
    )
    calls: Calls = {name: lambda image, own=own: own(image=image) for name, own in augmenters.items()}
    return calls | {PIPELINE: lambda image: pipeline(image=image, bounding_boxes=BOXES[None])[0]}


def albumentations_calls() -> Calls:
    """Each transform on its own, which is quicker than in a `Compose`."""
    import albumentations as A
    import cv2

    transforms = {
        "Fliplr": A.HorizontalFlip(p=1),
        "Rot90": A.RandomRotate90(group_element="r270", p=1),
        "Affine": A.Affine(rotate=TURN, scale=SCALE, p=1),
        "PerspectiveTransform": A.Perspective((0.05, 0.1), p=1),
        # A spline through 7 x 7 points, which is less work than blurred noise, and the nearest that it has.
        "ElasticTransformation": A.ElasticTransform(p=1),
        "PiecewiseAffine": A.PiecewiseAffine((0.03, 0.03), p=1),
        "Resize(224)": A.Resize(224, 224),
        "Resize(640)": A.Resize(640, 640, interpolation=cv2.INTER_CUBIC),
        "Crop": A.CropAndPad(percent=(-0.1, -0.05), p=1),
        "PadToFixedSize": A.PadIfNeeded(640, 640, position="random"),
        "GaussianBlur": A.GaussianBlur((7, 7), (2, 2), p=1),
        "AverageBlur": A.Blur((5, 5), p=1),
        "MedianBlur": A.MedianBlur((5, 5), p=1),
        "MotionBlur": A.MotionBlur((7, 7), p=1),
        "Sharpen": A.Sharpen((0.2, 0.5), (0.8, 1.2), p=1),
        "Add": A.RandomBrightnessContrast((10 / 255, 40 / 255), (0, 0), brightness_by_max=True, p=1),
        "Multiply": A.RandomBrightnessContrast((0, 0), (-0.2, 0.2), brightness_by_max=True, p=1),
        "GammaContrast": A.RandomGamma((70, 150), p=1),
        "AddToHueAndSaturation": A.HueSaturationValue((-21, 21), (-30, 30), (0, 0), p=1),
        "Grayscale": A.ToGray(p=1),
        "CLAHE": A.CLAHE((1, 4), (8, 8), p=1),
        "AdditiveGaussianNoise": A.GaussNoise((5 / 255, 15 / 255), per_channel=True, p=1),
        "Dropout": A.PixelDropout(0.1, p=1),
        "CoarseDropout": A.CoarseDropout((26, 26), (1 / 16, 1 / 16), (1 / 16, 1 / 16), p=1),
    }
    pipeline = A.Compose(
        [
            A.HorizontalFlip(p=0.5),
            A.Affine(rotate=TURN, scale=SCALE, translate_percent=(-0.1, 0.1), p=1),
            transforms["Multiply"],
            transforms["AddToHueAndSaturation"],
            A.GaussianBlur((5, 5), (0.5, 1.5), p=1),
            A.Resize(416, 416),
        ],
        A.BboxParams("pascal_voc"),
    )
    calls: Calls = {name: lambda image, own=own: own(image=image)["image"] for name, own in transforms.items()}
    return calls | {PIPELINE: lambda image: pipeline(image=image, bboxes=BOXES)["image"]}
