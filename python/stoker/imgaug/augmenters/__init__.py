"""The augmenters: `import stoker.imgaug.augmenters as iaa`."""

from stoker.imgaug.augmenters import arithmetic, blur, color, contrast, flip, geometric, meta, size
from stoker.imgaug.augmenters.arithmetic import Add, Multiply
from stoker.imgaug.augmenters.blur import GaussianBlur
from stoker.imgaug.augmenters.color import CSPACE_BGR, CSPACE_HSV, CSPACE_RGB, AddToHueAndSaturation
from stoker.imgaug.augmenters.contrast import GammaContrast, LinearContrast
from stoker.imgaug.augmenters.flip import Fliplr, Flipud
from stoker.imgaug.augmenters.geometric import Affine
from stoker.imgaug.augmenters.meta import Augmenter, Identity, OneOf, Sequential, SomeOf, Sometimes
from stoker.imgaug.augmenters.size import Crop, CropAndPad, Pad, Resize

__all__ = [
    "CSPACE_BGR",
    "CSPACE_HSV",
    "CSPACE_RGB",
    "Add",
    "AddToHueAndSaturation",
    "Affine",
    "Augmenter",
    "Crop",
    "CropAndPad",
    "Fliplr",
    "Flipud",
    "GammaContrast",
    "GaussianBlur",
    "Identity",
    "LinearContrast",
    "Multiply",
    "OneOf",
    "Pad",
    "Resize",
    "Sequential",
    "SomeOf",
    "Sometimes",
    "arithmetic",
    "blur",
    "color",
    "contrast",
    "flip",
    "geometric",
    "meta",
    "size",
]
