"""Subclasses of built-in augmenters that override `_draw_samples`."""

from operator import attrgetter

import numpy as np
import pytest

import stoker.imgaug.augmenters as iaa
from stoker.errors import ArgumentTypeError
from support import noise

IMAGES = noise(3, 10, 21, 3)
CORNER = {"position": (0.2, 0.9)}
SHRINK = {"children": iaa.Resize(5, "nearest")}


def subclass(kind, edit):
    class Edited(kind):
        def _draw_samples(self, *arguments):
            samples = super()._draw_samples(*arguments)
            edit(samples)
            return samples

    return Edited


@pytest.mark.parametrize(
    ("name", "arguments", "edit", "fixed"),
    [
        ("CropToFixedSize", {"width": 8, "height": 4, **CORNER}, lambda s: s[1].fill(0), {"position": (1.0, 0.9)}),
        ("CropToMultiplesOf", {"width_multiple": 8, "height_multiple": 4, **CORNER}, len, {}),
        ("CropToSquare", CORNER, len, {}),
        ("PadToPowersOf", {"width_base": 2, "height_base": 3, **CORNER}, lambda s: s[4].fill(9), {"pad_cval": 9}),
        ("PadToSquare", CORNER, lambda s: s[2].fill(0), {"position": (0.2, 0.0)}),
        ("Grayscale", {}, lambda s: s[0].fill(0), {"alpha": 0}),
        ("Invert", {"per_channel": True}, lambda s: s.p.fill(False), {"p": 0}),
        ("Solarize", {"threshold": 9}, lambda s: s.threshold.fill(99), {"threshold": 99}),
        ("TotalDropout", {"p": 0}, lambda s: s.fill(True), {"p": 1}),
        ("ElasticTransformation", {"order": 0}, lambda s: s.alphas.fill(0), {"alpha": 0}),
        ("KeepSizeByResize", SHRINK, lambda s: s[0].fill("nearest"), {"interpolation": "nearest"}),
        ("FastSnowyLandscape", {"lightness_threshold": 99}, lambda s: s[1].fill(2), {"lightness_multiplier": 2}),
        ("Posterize", {}, lambda s: s.fill(2), {"nb_bits": 2}),
        ("pillike.EnhanceColor", {}, lambda s: s.fill(2), {"factor": 2}),
        ("imgcorruptlike.Contrast", {}, lambda s: s[0].fill(5), {"severity": 5}),
    ],
)
def test_edited_samples_are_used(name, arguments, edit, fixed):
    kind, data = attrgetter(name)(iaa), {"images": IMAGES, "keypoints": [[(3.0, 4.0)]] * 3}
    ours, expected = subclass(kind, edit)(**arguments)(**data), kind(**arguments | fixed)(**data)
    np.testing.assert_array_equal(ours[0], expected[0])
    assert ours[1] == expected[1]


@pytest.mark.parametrize("kind", [iaa.PerspectiveTransform, iaa.Jigsaw, iaa.Cutout, iaa.Dropout2d])
def test_an_override_that_cannot_be_called_is_refused(kind):
    with pytest.raises(ArgumentTypeError, match=r"Edited: .* cannot call _draw_samples"):
        subclass(kind, len)()(images=IMAGES)
