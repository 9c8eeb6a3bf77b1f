"""The functions and masks of `arithmetic`, `blend`, `geometric` and `size`, beside imgaug's."""

from operator import attrgetter

import numpy as np
import pytest

import peer
from peer import LIBRARIES
from support import noise, smooth

IMAGE, OTHER = smooth(36, 50, grain=5), noise(36, 50, 3)
CELLS = np.array([[2, 0], [3, 1]])
CALLS = [
    ("add_elementwise", IMAGE, OTHER / 4 - 30.1),
    ("multiply_elementwise", IMAGE, (OTHER / 128).astype(np.float32)),
    ("replace_elementwise_", IMAGE, OTHER > 200, np.arange((OTHER > 200).sum()).astype(np.uint8)),
    ("cutout", IMAGE, 3.5, -2, 20, 9.9, "constant", (1, 2, 3), True),
    ("blend_alpha", IMAGE, OTHER, 0.3),
    ("blend_alpha", IMAGE / 255, OTHER / 255, OTHER[..., 0] / 255),
    ("apply_jigsaw", IMAGE, CELLS),
    ("apply_jigsaw_to_coords", np.float32([[3, 4], [30.5, 20], [-1, 2]]), CELLS, IMAGE.shape),
    ("pad", IMAGE, 1, 2, 3, 4, "edge"),
    ("pad_to_aspect_ratio", IMAGE, 0.7, "constant", 9),
    ("pad_to_multiples_of", IMAGE, 7, None),
    *[
        (f"compute_{kind}_to_reach_{rule}", (36, 50), *numbers)
        for kind in ("paddings", "croppings")
        for rule, numbers in [
            ("aspect_ratio", [0.7]),
            ("aspect_ratio", [2.3]),
            ("multiples_of", [7, 16]),
            ("powers_of", [2, 3]),
        ]
    ],
    ("fliplr", IMAGE),
    ("flipud", IMAGE),
    ("estimate_max_number_of_channels", [IMAGE, IMAGE[..., 0]]),
    ("HorizontalLinearGradientMaskGen.generate_mask", (9, 20), 0.1, 0.8, 0.25, 0.875),
    ("VerticalLinearGradientMaskGen.generate_mask", (20, 9), 0.1, 0.8, 0.75, 0.25),
    ("RegularGridMaskGen.generate_mask", (20, 9), 3, 2, np.linspace(0, 1, 6)),
    ("CheckerboardMaskGen.generate_mask", (20, 9), 3, 2),
    ("SomeColorsMaskGen.generate_mask", IMAGE, np.float32([0, 1, 0.5, 0.2]), 3.0, 40, "RGB"),
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_a_function(call):
    ours, theirs = (
        np.asarray(
            attrgetter(call[0])(library.augmenters)(
                *(np.copy(one) if isinstance(one, np.ndarray) else one for one in call[1:])
            )
        )
        for library in LIBRARIES
    )
    assert (ours.shape, ours.dtype.kind) == (theirs.shape, theirs.dtype.kind)
    assert np.percentile(np.abs(ours.astype(float) - theirs), 99.5) <= (1 if ours.dtype == np.uint8 else 0.01)


@pytest.mark.parametrize("labels", [None, "dog", ["cat", "owl"]])
def test_blending_by_boxes(labels):
    def blended(ia):
        boxes = [ia.BoundingBox(2.7, 3, 20, 15.5, "dog"), ia.BoundingBox(30, -4, 70, 12, "cat")]
        augmenter = ia.augmenters.BlendAlphaBoundingBoxes(labels, ia.augmenters.Add(90))
        return augmenter(image=IMAGE.copy(), bounding_boxes=ia.BoundingBoxesOnImage(boxes, IMAGE.shape))[0]

    assert peer.difference(*map(blended, LIBRARIES)) == (0, 0)


def test_blending_by_class_ids():
    def blended(ia):
        ids = ia.SegmentationMapsOnImage(smooth(18, 25, grain=8)[..., 0] // 64, IMAGE.shape)
        return ia.augmenters.BlendAlphaSegMapClassIds([1, 3], ia.augmenters.Add(90))(
            image=IMAGE.copy(), segmentation_maps=ids
        )[0]

    assert peer.difference(*map(blended, LIBRARIES))[1] <= 1


@pytest.mark.parametrize("subset", ["common", "validation", "all", "noise", "blur", "weather", "digital"])
def test_the_names_of_corruptions(subset):
    ours, theirs = (library.augmenters.imgcorruptlike.get_corruption_names(subset) for library in LIBRARIES)
    assert ours[0] == theirs[0]
    assert [function.__name__ for function in ours[1]] == [function.__name__ for function in theirs[1]]


@pytest.mark.parametrize("arguments", [{}, {"keep_size": False}, {"fit_output": True, "keep_size": False, "cval": 90}])
def test_perspective_with_fixed_corners(arguments):
    def warped(ia, picture):
        augmenter = ia.augmenters.PerspectiveTransform(**arguments)
        augmenter.jitter = ia.parameters.DeterministicList([0.05, 0.1, 0.02, 0.03, 0.12, 0.01, 0.07, 0.09])
        return augmenter(image=picture.copy(), keypoints=np.float32([[[10, 20], [200.5, 130]]]))

    for picture in peer.images():
        ours, theirs = (warped(library, picture) for library in LIBRARIES)
        assert np.less_equal(peer.difference(ours[0], theirs[0]), (0.7, 5)).all()
        np.testing.assert_allclose(ours[1], theirs[1], atol=0.01)
