"""Hypothesis strategies for images and for each kind of augmenter."""

import numpy as np
from hypothesis import strategies as st

import stoker.imgaug.augmenters as iaa
from support import noise

BORDERS = ["constant", "edge", "symmetric", "reflect", "wrap"]
PAD_MODES = [*BORDERS, "linear_ramp", "maximum", "mean", "median", "minimum"]
FILTERS = ["nearest", "linear", "area", "cubic"]

seeds = st.integers(0, 2**64 - 1)
sides = st.integers(1, 70)


def images(channels=(1, 2, 3, 3, 3, 4, 7)):
    return st.builds(noise, sides, sides, st.sampled_from(channels), seed=st.integers(0, 99))


DTYPES = [
    "bool",
    "uint16",
    "uint32",
    "uint64",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "float32",
    "float64",
    "longdouble",
]


def recast(image, dtype):
    """Spread over the whole range of an integer dtype, or over -1 to 3."""
    if np.dtype(dtype).kind not in "iu":
        return image > 127 if dtype == "bool" else (image / 64 - 1).astype(dtype)
    return image.repeat(np.dtype(dtype).itemsize, axis=-1).view(dtype)


def seeded(kind, *arguments, **named):
    def strategy(value):
        return value if isinstance(value, st.SearchStrategy) else st.just(value)

    return st.builds(kind, *map(strategy, arguments), seed=seeds, **{k: strategy(v) for k, v in named.items()})


def affines(**named):
    shift = st.sampled_from([0, 0.5, {"x": (-0.4, 0.4), "y": (-0.4, 0.4)}])
    return seeded(
        iaa.Affine,
        scale=st.sampled_from([1.0, 2.0, (0.5, 2), {"x": (0.2, 3), "y": (0.2, 3)}]),
        translate_percent=shift,
        rotate=st.sampled_from([0, 90, 180, (-10, 10), (-180, 180)]),
        shear=st.sampled_from([0, {"x": (-30, 30), "y": (-30, 30)}]),
        cval=(0, 255),
        fit_output=st.booleans(),
        **named,
    )


tones = st.one_of(
    seeded(iaa.Add, (-300, 300), st.booleans()),
    seeded(iaa.Multiply, (-0.5, 3), st.booleans()),
    seeded(iaa.LinearContrast, (-2, 3), st.booleans()),
    seeded(iaa.GammaContrast, (-0.5, 4), st.booleans()),
)
flips = seeded(iaa.Fliplr, 1) | seeded(iaa.Flipud, 1)
hue_shifts = seeded(
    iaa.AddToHueAndSaturation, (-255, 255), per_channel=True, from_colorspace=st.sampled_from(["RGB", "BGR", "HSV"])
)
warps = affines(order=[0, 1, 3], mode=BORDERS)
crops = seeded(iaa.Crop, px=(0, 20), keep_size=st.booleans())
pads = seeded(iaa.Pad, px=(0, 40), pad_mode=PAD_MODES, pad_cval=(0, 255), keep_size=st.booleans())
resizes = seeded(iaa.Resize, st.sampled_from([{"height": (1, 90), "width": (1, 90)}, (0.1, 1.0), 0.5]), FILTERS)
blurs = seeded(iaa.GaussianBlur, st.sampled_from([(0, 3), (3, 30)]))

meshes = seeded(iaa.PiecewiseAffine, (0, 0.2), (2, 6), (2, 6), order=[0, 1, 1, 3], cval=(0, 255), mode=BORDERS)
dropouts = st.one_of(
    seeded(iaa.Dropout, [0, 0.1, 0.5, 1], st.booleans()),
    seeded(iaa.CoarseDropout, (0.1, 0.9), size_px=(1, 90), per_channel=st.booleans()),
    seeded(iaa.MultiplyElementwise, (-0.5, 2), st.booleans()),
)

of_any_dtype = st.one_of(tones, flips, warps, crops, pads, resizes, blurs, meshes, dropouts)
anything = of_any_dtype | hue_shifts
