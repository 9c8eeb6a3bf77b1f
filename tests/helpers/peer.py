"""The real imgaug 0.4.0, and measures of how far stoker is from it. Needs the environment with NumPy 1."""

import sys
import warnings
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import skimage.filters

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
def images():
    """A generated image, and three photographs if the shared data are here."""
    photos = sorted(SHARED.glob("voc100/JPEGImages/*"))[:3]
    if not photos:
        warnings.warn(f"there are no photographs in {SHARED}; generated images stand in for them", stacklevel=2)
    stand_ins = [smooth(375, 500, seed=1, grain=12), smooth(500, 333, seed=2, grain=20), smooth(281, 500, seed=3)]
    return [smooth(301, 420, grain=9), *(map(stoker.read_image, photos) if photos else stand_ins)]


def difference(ours, theirs):
    """The mean and the 99th percentile, in grey levels."""
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    levels = np.abs(ours.astype(np.int16) - theirs)
    return levels.mean(), np.percentile(levels, 99)


def distance(name, arguments):
    """The `difference`, and how far coordinates are apart, at their worst among the images."""
    boxes, found = np.array([[10, 20, 200.5, 130], [-5, 100, 90, 400]], np.float32), []
    for image in images():
        ours, theirs = (
            build(library, name, arguments)(
                image=image.copy(),
                bounding_boxes=boxes.reshape(1, 2, 4).copy(),
                keypoints=boxes.reshape(1, 4, 2).copy(),
            )
            for library in LIBRARIES
        )
        found.append(
            [*difference(ours[0], theirs[0]), max(np.abs(ours[column] - theirs[column]).max() for column in (1, 2))]
        )
    return np.max(found, axis=0)
