"""Albumentations' transforms, each on the kinds of input that it takes."""

import albumentations
import cv2
import numpy as np

from originals import COLOUR, EXACT, FILTER, JPEG, NEAREST, RESAMPLED, TABLE, Case


def image(pixels):
    return (), {"image": pixels}


def grey(pixels):
    return (), {"image": np.ascontiguousarray(pixels[..., 1])}


def floats(pixels):
    return (), {"image": pixels.astype(np.float32) / 255}


def masked(pixels):
    y, x = np.indices(pixels.shape[:2])
    return (), {"image": pixels, "mask": (1 + x // 23 + 3 * (y // 29)).astype(np.uint8)}


def labelled(pixels):
    """With a mask, boxes and keypoints. The transform is put in a `Compose` that knows their formats."""
    size = pixels.shape[1::-1]
    shares = [[0.103, 0.205, 0.507, 0.61], [0.452, 0.404, 0.97, 0.903], [0.021, 0.032, 0.123, 0.104]]
    boxes = np.array(shares, np.float32) * (size * 2)
    labels = {"bboxes": boxes, "classes": [4, 5, 6], "keypoints": boxes.reshape(-1, 2).astype(np.float32)}
    return (), masked(pixels)[1] | labels


def with_labels(*transforms, **fields):
    boxes = albumentations.BboxParams("pascal_voc", label_fields=["classes"], **fields)
    return albumentations.Compose(transforms, bbox_params=boxes, keypoint_params=albumentations.KeypointParams("xy"))


SCOPE = vars(albumentations) | {"cv2": cv2, "with_labels": with_labels}
RANDOM = None
#: A call, how close it is, and its inputs.
CALLS = [
    ("HorizontalFlip(p=1)", EXACT, labelled, grey, floats),
    ("HorizontalFlip()", RANDOM, labelled),
    ("VerticalFlip(p=1)", EXACT, labelled),
    ("Transpose(p=1)", EXACT, labelled),
    ("RandomRotate90()", RANDOM, labelled),
    ("D4()", RANDOM, labelled),
    ("SquareSymmetry()", RANDOM, image),
    ("NoOp(p=1)", EXACT, labelled),
    ("Resize(64, 80)", RESAMPLED, labelled, grey, floats),
    ("Resize(200, 180, cv2.INTER_CUBIC)", RESAMPLED, masked),
    ("Resize(40, 50, cv2.INTER_NEAREST)", EXACT, masked),
    ("Resize(40, 50, area_for_downscale='image')", RESAMPLED, masked),
    ("RandomScale((0.33, 0.33), p=1)", RESAMPLED, labelled),
    ("RandomScale(0.5)", RANDOM, labelled),
    ("LongestMaxSize(77)", RESAMPLED, labelled),
    ("LongestMaxSize(max_size_hw=(70, 90))", RESAMPLED, labelled),
    ("LongestMaxSize([30, 50, 70])", RANDOM, image),
    ("SmallestMaxSize(77)", RESAMPLED, labelled),
    ("SmallestMaxSize(max_size_hw=(None, 90))", RESAMPLED, image),
    ("Pad((1, 2, 3, 4), fill=(9, 99, 199), fill_mask=7)", EXACT, labelled),
    ("Pad((5, 2), border_mode=cv2.BORDER_WRAP)", EXACT, labelled),
    ("Pad(7, border_mode=cv2.BORDER_REFLECT)", EXACT, masked),
    ("PadIfNeeded(141, 160, fill=114)", EXACT, labelled, grey, floats),
    ("PadIfNeeded(None, None, 32, 16, 'top_right', cv2.BORDER_REFLECT_101)", EXACT, masked),
    ("PadIfNeeded(80, 90, position='random')", RANDOM, labelled),
    ("CenterCrop(61, 70)", EXACT, labelled, grey),
    ("CenterCrop(120, 120, True, 'bottom_left', fill=9, fill_mask=3)", EXACT, labelled),
    ("RandomCrop(30, 40)", RANDOM, labelled),
    ("RandomCrop(60, 40, pad_if_needed=True, pad_position='random')", RANDOM, labelled),
    ("Crop(10, 20, 90, 80)", EXACT, labelled),
    ("Crop(10, 20, 140, 133, pad_if_needed=True)", EXACT, labelled),
    ("RandomSizedCrop((20, 40), (32, 36), w2h_ratio=1.3)", RANDOM, labelled),
    ("RandomResizedCrop((32, 36))", RANDOM, labelled),
    ("RandomResizedCrop((64, 72), (1, 1), (3, 3))", RESAMPLED, labelled),
    ("RandomCropFromBorders(0.1, 0.2, 0.3, 0.4)", RANDOM, labelled),
    ("BBoxSafeRandomCrop(0.4)", RANDOM, labelled),
    ("RandomSizedBBoxSafeCrop(40, 50, 0.2)", RANDOM, labelled),
    ("AtLeastOneBBoxRandomCrop(20, 24, 0.3)", RANDOM, labelled),
    ("CropAndPad(px=(-5, 7, 3, -9), keep_size=False, fill=50, fill_mask=2)", EXACT, labelled),
    ("CropAndPad(percent=-0.1)", RESAMPLED, labelled),
    ("CropAndPad(px=-70, keep_size=False)", EXACT, masked),
    ("CropAndPad(px=(-9, 9), fill=(0, 255))", RANDOM, labelled),
    ("CropAndPad(percent=(-0.2, 0.2), sample_independently=False, keep_size=False)", RANDOM, labelled),
    ("Affine(1.2, 0.1, rotate=20, shear={'x': 9, 'y': -4}, fill=90, fill_mask=9, p=1)", RESAMPLED, labelled, grey),
    ("Affine({'x': 0.8, 'y': 1.1}, translate_px=5, rotate=-33, fit_output=True, p=1)", RESAMPLED, labelled),
    ("Affine(translate_px=5, fit_output=True, p=1)", EXACT, labelled),
    ("Affine(0.7, rotate=9, interpolation=cv2.INTER_CUBIC, border_mode=cv2.BORDER_REFLECT, p=1)", RESAMPLED, masked),
    ("Affine(rotate=9, interpolation=cv2.INTER_NEAREST, border_mode=cv2.BORDER_REPLICATE, p=1)", NEAREST, masked),
    ("Affine((0.7, 1.3), (-0.2, 0.2), rotate=(-30, 30), shear=(-9, 9))", RANDOM, labelled),
    ("Affine((0.8, 2), translate_px=(-9, 3), keep_ratio=True, balanced_scale=True, p=1)", RANDOM, labelled),
    ("ShiftScaleRotate(p=1)", RANDOM, labelled),
    ("ShiftScaleRotate((0.1, 0.1), (0.2, 0.2), (15, 15), p=1)", RESAMPLED, labelled),
    ("Rotate((25, 25), p=1)", RESAMPLED, labelled, floats),
    ("Rotate((11, 11), crop_border=True, p=1)", RESAMPLED, labelled),
    ("Rotate((-50, -50), crop_border=True, p=1)", RESAMPLED, labelled),
    ("Rotate()", RANDOM, labelled),
    ("SafeRotate((25, 25), p=1)", RESAMPLED, labelled),
    ("Perspective((0, 0), p=1)", RESAMPLED, labelled),
    ("Perspective(p=1)", RANDOM, labelled),
    ("Perspective((0.1, 0.2), keep_size=False, p=1)", RANDOM, labelled),
    ("Perspective(keep_size=False, fit_output=True, fill=200, p=1)", RANDOM, labelled),
    ("ElasticTransform(200, 5, p=1)", RANDOM, masked),
    ("ElasticTransform(30, 1.5, same_dxdy=True, noise_distribution='uniform', p=1)", RANDOM, masked),
    ("ElasticTransform(100, approximate=True, p=1)", RANDOM, image),
    ("GridDistortion(distort_limit=(0.2, 0.2), normalized=False, fill=200, p=1)", RESAMPLED, masked),
    ("GridDistortion(7, (0.1, 0.1), p=1)", RESAMPLED, masked),
    ("GridDistortion(p=1)", RANDOM, masked),
    ("OpticalDistortion((0.4, 0.4), p=1)", RESAMPLED, masked),
    ("OpticalDistortion((-0.3, -0.3), mode='fisheye', p=1)", RESAMPLED, masked),
    ("Normalize()", EXACT, image, grey, floats),
    ("Normalize(0.5, 0.25, 200)", EXACT, image),
    ("ToFloat()", EXACT, image, floats),
    ("ToTensorV2()", EXACT, masked, grey),
    ("RandomBrightnessContrast((0.1, 0.1), (-0.3, -0.3), p=1)", TABLE, image, grey),
    ("RandomBrightnessContrast((0.2, 0.2), (0.3, 0.3), ensure_safe_range=True, p=1)", TABLE, image),
    ("RandomBrightnessContrast()", RANDOM, image),
    ("RandomGamma((70, 70), p=1)", TABLE, image),
    ("InvertImg(p=1)", EXACT, image),
    ("Solarize((0.4, 0.4), p=1)", EXACT, image),
    ("Posterize(3, p=1)", EXACT, image),
    ("Posterize([(2, 2), (4, 4), (7, 7)], p=1)", EXACT, image),
    ("RandomToneCurve(0, p=1)", TABLE, image),
    ("RandomToneCurve(0.3, per_channel=True, p=1)", RANDOM, image),
    ("HueSaturationValue((-12.5, -12.5), (25.5, 25.5), (-9.5, -9.5), p=1)", COLOUR, image),
    ("HueSaturationValue()", RANDOM, image),
    ("ColorJitter((1.3, 1.3), 0, 0, 0, p=1)", TABLE, image, grey),
    ("ColorJitter(0, (0.7, 0.7), 0, 0, p=1)", TABLE, image, grey),
    ("ColorJitter(0, 0, (1.4, 1.4), 0, p=1)", TABLE, image),
    ("ColorJitter(0, 0, 0, (-0.11, -0.11), p=1)", COLOUR, image),
    ("ColorJitter(p=1)", RANDOM, image),
    ("CLAHE((3, 3), (4, 6), p=1)", COLOUR, image),
    ("CLAHE((2, 2), p=1)", FILTER, grey),
    ("Equalize(p=1)", TABLE, image, grey),
    ("Equalize(by_channels=False, p=1)", COLOUR, image),
    ("ToGray(p=1)", TABLE, image),
    ("ToGray(1, p=1)", TABLE, image),
    ("ToRGB()", EXACT, grey),
    ("ToSepia(p=1)", TABLE, image, grey),
    ("ChannelShuffle(p=1)", RANDOM, image),
    ("RGBShift((9.5, 9.5), (-20, -20), (3, 3), p=1)", TABLE, image, grey),
    ("RGBShift(p=1)", RANDOM, image),
    ("Blur((5, 5), p=1)", FILTER, image, grey, floats),
    ("Blur((3, 9), p=1)", RANDOM, image),
    ("MedianBlur((5, 5), p=1)", EXACT, image),
    ("GaussianBlur(sigma_limit=(1.7, 1.7), p=1)", FILTER, image, grey),
    ("GaussianBlur((5, 5), (3, 3), p=1)", FILTER, image),
    ("GaussianBlur(7, p=1)", RANDOM, image),
    ("MotionBlur((9, 9), False, (25, 25), (0.4, 0.4), p=1)", FILTER, image),
    ("MotionBlur((3, 11), p=1)", RANDOM, image),
    ("AdvancedBlur((3, 9), (0.5, 3), p=1)", RANDOM, image),
    ("Sharpen((0.4, 0.4), (0.7, 0.7), p=1)", FILTER, image),
    ("Emboss((0.4, 0.4), (0.6, 0.6), p=1)", FILTER, image),
    ("ImageCompression(quality_range=(40, 40), p=1)", JPEG, image, grey),
    ("Downscale(p=1)", EXACT, labelled),
    ("Downscale((0.37, 0.37), {'downscale': cv2.INTER_LINEAR, 'upscale': cv2.INTER_CUBIC}, p=1)", RESAMPLED, image),
    ("GaussNoise(p=1)", RANDOM, image),
    ("GaussNoise((0.02, 0.1), (-0.1, 0.1), per_channel=False, p=1)", RANDOM, image),
    ("AdditiveNoise('uniform', 'per_pixel', {'ranges': [(-0.1, 0.2)]}, p=1)", RANDOM, image),
    ("AdditiveNoise('laplace', 'shared', {'mean_range': (0, 0.1), 'scale_range': (0, 0.2)}, p=1)", RANDOM, image),
    ("MultiplicativeNoise((0.5, 1.5), per_channel=True, p=1)", RANDOM, image),
    ("MultiplicativeNoise((0.5, 1.5), elementwise=True, p=1)", RANDOM, image),
    ("SaltAndPepper((0.05, 0.3), (0.1, 0.6), p=1)", RANDOM, image),
    ("CoarseDropout((1, 6), (0.2, 0.5), fill=(9, 99, 199), fill_mask=0, p=1)", RANDOM, labelled),
    ("CoarseDropout((2, 3), (5, 20), (10, 30), fill='random', p=1)", RANDOM, image, floats),
    ("Erasing(fill='random_uniform', p=1)", RANDOM, labelled),
    ("GridDropout(0.4, False, None, (1, 1), (3, 5), fill=7, fill_mask=2, p=1)", EXACT, labelled),
    ("GridDropout(p=1)", RANDOM, image),
    ("GridDropout(0.7, unit_size_range=(8, 20), p=1)", RANDOM, labelled),
    ("XYMasking((0, 3), (1, 2), (2, 12), (4, 9), p=1)", RANDOM, labelled),
    ("ChannelDropout((1, 2), 40, p=1)", RANDOM, image),
    ("PixelDropout(0.2, p=1)", RANDOM, masked),
    ("PixelDropout(0.1, True, 255, p=1)", RANDOM, image),
    ("Compose([Resize(64, 64), Normalize(), ToTensorV2()])", RESAMPLED, masked),
    ("Compose([VerticalFlip(p=1), InvertImg()], p=0.7)", RANDOM, masked),
    ("Sequential([CenterCrop(30, 30), InvertImg(p=1)])", RANDOM, labelled),
    ("OneOf([CenterCrop(30, 30, p=0.2), InvertImg(p=0.6), SomeOf([Transpose(p=1)], p=0.3)], p=0.8)", RANDOM, labelled),
    ("OneOrOther(CenterCrop(30, 30, p=0.1), InvertImg(p=0.1), p=0.3)", RANDOM, image),
    ("SomeOf([CenterCrop(30, 30), Resize(40, 40), InvertImg()], 2, p=0.8)", RANDOM, labelled),
    ("RandomOrder([CenterCrop(30, 30), Resize(40, 40), InvertImg()], 2)", RANDOM, image),
    ("RandomOrder([Pad(3), InvertImg(p=1)], 3, replace=True)", RANDOM, image),
]
CASES = [
    Case(f"with_labels({call})" if given is labelled else call, SCOPE, given, tolerance)
    for call, tolerance, *inputs in CALLS
    for given in inputs
]
