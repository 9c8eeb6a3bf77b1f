"""Compares what an augmenter draws with what imgaug 0.4.0 drew, which `tools/freeze_imgaug.py` has stored."""

import zlib
from functools import cache

import numpy as np
from scipy import special, stats

import stoker.imgaug
from catalogue import build, call_text
from support import HELPERS, noise, smooth

FROZEN = HELPERS / "catalogue" / "imgaug-statistics.npz"
#: Each statistic is stored as this many quantiles, in steps of `RESOLUTION` times its blur.
QUANTILES, RESOLUTION = 200, 0.1

#: Calls whose features show which draws are shared between axes or channels.
SHARING = [
    ("Fliplr", {"p": 0.3}),
    ("Affine", {}),
    ("Affine", {"scale": (0.5, 2), "translate_px": (-5, 5)}),
    ("Affine", {"shear": (-20, 20), "translate_percent": {"x": [0, 0.5]}}),
    ("Affine", {"translate_px": 50, "cval": (0, 255)}),
    ("Crop", {}),
    ("Crop", {"px": (0, 6), "sample_independently": False, "keep_size": False}),
    ("Pad", {"px": ((0, 3), [1, 8], 0, 2), "pad_cval": (0, 255)}),
    ("Resize", {"size": (8, 30)}),
    ("Resize", {"size": {"height": (0.5, 2.0), "width": [5, 9]}}),
    ("Add", {"per_channel": 0.5}),
    ("Multiply", {"per_channel": True}),
    ("LinearContrast", {}),
    ("GammaContrast", {"per_channel": 0.3}),
    ("AddToHueAndSaturation", {}),
    ("AddToHueAndSaturation", {"value": (-60, 60)}),
    ("GaussianBlur", {}),
    ("Dropout", {"p": (0.1, 0.9), "per_channel": 0.5}),
    ("CoarseDropout", {"p": [0.2, 0.6], "per_channel": 0.3}),
    ("MultiplyElementwise", {"per_channel": 0.5}),
]


class Changes:
    """For each draw: the mean and deviation of the change, its roughness, its tint, and the size."""

    image = smooth(48, 64, grain=8)
    imgaug_draws, draws = 400, (200, 1000)
    #: The blur keeps rounding noise from telling equal discrete distributions apart.
    blurs = np.full(7, 0.5)

    @classmethod
    def measure(cls, augmenter, count):
        found = []
        # One at a time, since imgaug shares some draws among a batch.
        for image in (augmenter(image=cls.image.copy()) for _ in range(count)):
            change = image - (cls.image * 1.0 if image.shape == cls.image.shape else 0.0)
            roughness = [np.abs(np.diff(change, axis=axis)).mean() for axis in (0, 1)]
            tint = (change[..., 0] - change[..., -1]).mean()
            found.append([change.mean(), change.std(), *roughness, tint, *image.shape[:2]])
        return np.transpose(found)


class Features:
    """For each draw: where two keypoints land and what becomes of one pixel, with differences between those."""

    image = noise(20, 20, 3)
    imgaug_draws, draws = 3000, (1500,)
    blurs = np.array([0.01] * 6 + [1.0] * 3)

    @classmethod
    def measure(cls, augmenter, count):
        pixels, points = augmenter(images=[cls.image] * count, keypoints=[np.float32([[0, 0], [20, 5]])] * count)
        x, y, other_x, other_y = np.reshape(points, (-1, 4)).T
        red, green = np.array([image[0, 0, :2] for image in pixels], float).T
        return np.array([x, y, other_x, other_y, x - y, other_x + x, red, green, red - green])


def key(kind, name, arguments):
    """The name of a call's statistics. It changes with the arguments, the input and the number of draws."""
    inputs = zlib.crc32(f"{call_text(name, arguments)} {kind.imgaug_draws}".encode() + kind.image.tobytes())
    return f"{kind.__name__}-{name}-{inputs:08x}"


def freeze(library, kind, name, arguments):
    """Quantiles as differences of whole numbers, which compress well."""
    drawn = kind.measure(build(library, name, arguments, seed=0), kind.imgaug_draws)
    quantiles = np.quantile(drawn, (np.arange(QUANTILES) + 0.5) / QUANTILES, axis=1, method="inverted_cdf").T
    return np.diff(np.rint(quantiles / (kind.blurs[:, None] * RESOLUTION)), prepend=0).astype(np.int32)


@cache
def stored():
    return np.load(FROZEN)


def agreement(kind, name, arguments):
    """The least p-value of Kolmogorov-Smirnov tests on the statistics of `kind`.

    Among a thousand comparisons some are low by chance, so a low one is made again on more draws.
    """
    if (entry := key(kind, name, arguments)) not in stored():
        raise LookupError(f"imgaug's statistics for {call_text(name, arguments)} are not stored; run `make docs`")
    theirs, blurs = stored()[entry].cumsum(axis=1) * (kind.blurs[:, None] * RESOLUTION), kind.blurs
    compared, jitter = range(len(blurs)), np.random.default_rng(0).normal
    if name.endswith("Frost"):  # Ours is drawn, and has only the brightness and tint of imgaug's photographs.
        compared, blurs = [0, 4], blurs * 16

    def p_value(drawn, quantiles, blur):
        shares = special.ndtr((np.sort(jitter(drawn, blur))[:, None] - quantiles) / blur).mean(axis=1)
        distance = np.abs(shares - (np.arange(len(drawn)) + 0.5) / len(drawn)).max() + 0.5 / len(drawn)
        return stats.kstwobign.sf(distance / np.sqrt(1 / len(drawn) + 1 / kind.imgaug_draws))

    for count in kind.draws:
        ours = kind.measure(build(stoker.imgaug, name, arguments, seed=count), count)
        if (least := min(p_value(ours[row], theirs[row], blurs[row]) for row in compared)) >= 1e-3:
            break
    return least
