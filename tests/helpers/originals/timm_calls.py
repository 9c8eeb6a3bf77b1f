"""What timm's `create_transform` builds, whole and in parts."""

from timm.data import auto_augment, create_transform, random_erasing, transforms

from originals import EXACT, FILTER, RESAMPLED, TABLE, Case
from originals.torchvision_calls import floats, pil

_SIGNED = (
    "Rotate",
    "Shear",
    "Translate",
    "ColorInc",
    "ContrastInc",
    "BrightnessInc",
    "SharpnessInc",
    "GaussianBlurRand",
)
_TOLERANCES = {"Color": FILTER, "Desaturate": FILTER, "Sharpness": FILTER, "GaussianBlur": FILTER}
CALLS = [
    *(
        (
            f"AugmentOp({name!r}, 1, 7, dict(translate_const=20))",
            pil,
            None if name.startswith(_SIGNED) else _TOLERANCES.get(name, TABLE),
        )
        for name in auto_augment.NAME_TO_OP
    ),
    ("create_transform(64)", pil, RESAMPLED),
    (
        "create_transform(64, interpolation='bicubic', crop_pct=0.95, crop_mode='squash', normalize=False)",
        pil,
        RESAMPLED,
    ),
    ("create_transform(64, crop_mode='border', crop_border_pixels=3)", pil, RESAMPLED),
    ("create_transform((3, 48, 80), use_prefetcher=True)", pil, RESAMPLED),
    ("create_transform(64, is_training=True, no_aug=True)", pil, RESAMPLED),
    ("RandomResizedCropAndInterpolation(40, (4, 4), (1, 1), 'bicubic')", pil, RESAMPLED),
    ("ResizeKeepRatio(70, 0.5)", pil, RESAMPLED),
    ("CenterCropOrPad((120, 60), (1, 2, 3))", pil, EXACT),
    ("TrimBorder(5)", pil, EXACT),
    ("MaybeToTensor()", pil, EXACT),
    ("MaybePILToTensor()", pil, EXACT),
    ("RandomResizedCropAndInterpolation(32, interpolation='random')", pil, None),
    ("RandomCropOrPad((60, 40), padding_mode='reflect')", pil, None),
    ("ResizeKeepRatio(40, 0, 'bilinear', 0.6, (0.3, 1), True, 0.6, (0.5, 2))", pil, None),
    ("RandomErasing(0.8, mode='pixel', max_count=3, device='cpu')", floats, None),
    ("RandomErasing(1, mode='rand', device='cpu')", floats, None),
    ("rand_augment_transform('rand-m9-mstd0.5-inc1')", pil, None),
    ("rand_augment_transform('rand-n3-m12-mmax14-mstd101-p1-t3aw')", pil, None),
    ("auto_augment_transform('originalr-mstd0.5')", pil, None),
    ("auto_augment_transform('3a')", pil, None),
    ("augment_and_mix_transform('augmix-m5-w4-d2')", pil, None),
    ("augment_and_mix_transform('augmix-m9-b1')", pil, None),
    (
        "create_transform(32, True, auto_augment='rand-m9-mstd0.5-inc1', interpolation='random', re_prob=0.25, re_mode='pixel')",
        pil,
        None,
    ),
    (
        "create_transform(32, True, train_crop_mode='rkrr', vflip=0.2, color_jitter_prob=0.8, grayscale_prob=0.2, gaussian_blur_prob=0.3)",
        pil,
        None,
    ),
]
_SCOPE = vars(transforms) | vars(auto_augment) | vars(random_erasing) | {"create_transform": create_transform}
CASES = [Case(call, _SCOPE, given, tolerance) for call, given, tolerance in CALLS]
