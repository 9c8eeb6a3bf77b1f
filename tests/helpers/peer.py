"""The real imgaug 0.4.0, and measures of how far stoker is from it. Needs the environment with NumPy 1."""

import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import skimage.filters
from scipy import stats

import stoker
import stoker.imgaug
from catalogue import build
from support import SHARED, smooth

# What imgaug and imagecorruptions use of older NumPy, scikit-image and setuptools.
vars(np).update(bool=bool, complex=complex)
_gaussian = skimage.filters.gaussian
skimage.filters.gaussian = lambda *given, multichannel=False, **named: _gaussian(
    *given, **named, channel_axis=-1 if multichannel else None
)
sys.modules["pkg_resources"] = SimpleNamespace(
    resource_filename=lambda module, name: str(Path(sys.modules[module].__file__).parent / name)
)

import imgaug  # noqa: E402
import imgaug.augmenters  # noqa: E402

LIBRARIES = (stoker.imgaug, imgaug)
MODULES = [
    "arithmetic",
    "artistic",
    "blend",
    "blur",
    "collections",
    "color",
    "contrast",
    "convolutional",
    "debug",
    "edges",
    "flip",
    "geometric",
    "imgcorruptlike",
    "meta",
    "pillike",
    "pooling",
    "segmentation",
    "size",
    "weather",
]


def own_names(module):
    """What a module of imgaug defines in public."""
    return {
        name: value
        for name, value in vars(module).items()
        if name[0] != "_" and getattr(value, "__module__", "") == module.__name__
    }


def augmenter_classes():
    """(module, name, class) of each of imgaug's."""
    return [
        (module, name, value)
        for module in MODULES
        for name, value in own_names(sys.modules[f"imgaug.augmenters.{module}"]).items()
        if isinstance(value, type) and imgaug.augmenters.Augmenter in value.__mro__[1:]
    ]


@cache
def pictures():
    photos = sorted(SHARED.glob("voc100/JPEGImages/*"))[:3]
    return [smooth(301, 420, grain=9), *map(stoker.read_image, photos)]


def difference(ours, theirs):
    """The mean and the 99th percentile, in grey levels."""
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    levels = np.abs(ours.astype(np.int16) - theirs)
    return levels.mean(), np.percentile(levels, 99)


def distance(name, arguments):
    """The `difference`, and how far coordinates are apart, at their worst among the pictures."""
    boxes, found = np.array([[10, 20, 200.5, 130], [-5, 100, 90, 400]], np.float32), []
    for picture in pictures():
        ours, theirs = (
            build(library, name, arguments)(
                image=picture.copy(),
                bounding_boxes=boxes.reshape(1, 2, 4).copy(),
                keypoints=boxes.reshape(1, 4, 2).copy(),
            )
            for library in LIBRARIES
        )
        found.append(
            [*difference(ours[0], theirs[0]), max(np.abs(ours[column] - theirs[column]).max() for column in (1, 2))]
        )
    return np.max(found, axis=0)


def summaries(library, name, arguments, count):
    """For each draw: the mean and deviation of the change, its roughness, its mean by channel, and the size."""
    picture, augmenter, found = smooth(48, 64, grain=8), build(library, name, arguments, seed=count), []
    # One at a time, since imgaug shares some draws among a batch.
    for image in (augmenter(image=picture.copy()) for _ in range(count)):
        change = image - (picture * 1.0 if image.shape == picture.shape else 0.0)
        rough = [np.abs(np.diff(change, axis=axis)).mean() for axis in (0, 1)]
        found.append([change.mean(), change.std(), *rough, (change[..., 0] - change[..., -1]).mean(), *image.shape[:2]])
    return np.transpose(found)


def agreement(name, arguments, count=200):
    """The least p-value among the summaries, which are blurred by half a grey level.

    Among a thousand comparisons some are low by chance, so those are made again on five times the draws.
    """
    jitter, spread = np.random.default_rng(0).normal, 0.5
    pairs = list(zip(*(summaries(library, name, arguments, count) for library in LIBRARIES), strict=True))
    if name.endswith("Frost"):  # Ours is drawn, and has only the brightness and tint of imgaug's photographs.
        pairs, spread = [pairs[0], pairs[4]], 8
    least = min(stats.ks_2samp(jitter(own, spread), jitter(other, spread)).pvalue for own, other in pairs)
    return agreement(name, arguments, 1000) if least < 1e-3 and count < 1000 else least
